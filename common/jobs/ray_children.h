// The RayClusters of a RayJob or a RayService. It is in those that Ray's autoscaler sets the size.
#pragma once

#include "common/jobs/job.h"

namespace kferry::jobs {

struct RayChild {
  static constexpr Kind kKind{"ray.io", "v1", "RayCluster", "rayclusters"};
  Meta meta;
  PodCounts counts;

  static RayChild decode(const Json& object);
};

// A RayService has two while it is upgraded. With none, the job keeps its own counts.
void take_counts_from_children(Job& job, std::span<const RayChild* const> in_its_namespace);

}  // namespace kferry::jobs
