// Finds the pod templates of a custom object, and how many Pods each makes.
#pragma once

#include <span>

#include "common/config/kind_description.h"
#include "common/jobs/job.h"

namespace kferry::jobs {

struct PodSetPath {
  std::string name;
  std::string path;  // Of its template in the object, which may leave it to a default.
  Json pod;
  int64_t replicas = 1;
  int64_t pods_per_replica = 1;
  const PodSetDescription* description = nullptr;  // May be null.

  int64_t count() const { return replicas * pods_per_replica; }
  // As it is charged: with the containers that the kind's controller adds.
  Json whole_pod(const Json& object) const;
};

using PodSetPaths = Result<std::vector<PodSetPath>>;

// Errors name the field. `prefix` is the path at which the described object is, and ends in a dot.
PodSetPaths find_paths(std::span<const PodSetDescription> pod_sets, const Json& object,
                       const std::string& prefix = "");

// A number of Pods, which is 1 if it is missing.
Result<int64_t> count_at(const Json& object, const std::string& path);
Result<Json> template_at(const Json& object, const std::string& path);

// Gives each template in the object its placement's node selector and tolerations.
void constrain_paths(Json& object, std::span<const PodSetPath> paths,
                     std::span<const Placement> placements);
// Whether a Workload could hold them.
Result<void> check_paths(std::span<const PodSetPath> paths);

}  // namespace kferry::jobs
