#include "common/jobs/ray_children.h"
#include <algorithm>

#include "common/jobs/pod_set_paths.h"

namespace kferry::jobs {

RayChild RayChild::decode(const Json& object) {
  RayChild child{.meta = decode_meta(object)};
  const auto described = std::ranges::find(shipped_kinds(), kKind.name, &KindDescription::name);
  for (const PodSetPath& each :
       find_paths(described->pod_sets, object).value_or(std::vector<PodSetPath>()))
    child.counts[each.name] = std::min<int64_t>(each.count(), INT32_MAX);
  return child;
}

void take_counts_from_children(Job& job, std::span<const RayChild* const> in_its_namespace) {
  PodCounts sum;
  for (const RayChild* child : in_its_namespace) {
    const Meta& meta = child->meta;
    if (meta.deleting || !meta.controller || meta.controller->uid != job.meta.uid) continue;
    for (const auto& [name, count] : child->counts) sum[name] += count;
  }
  for (PodSet& each : job.pod_sets) {
    if (sum.contains(each.name)) each.count = std::min<int64_t>(sum.at(each.name), INT32_MAX);
  }
}

}  // namespace kferry::jobs
