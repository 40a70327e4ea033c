#include "common/api/wanted_pods.h"

#include "common/api/names.h"
#include "common/api/stored_data.h"

namespace kferry {

std::optional<PodCounts> wanted_pods_in(const Conditions& conditions) {
  const Json data = versioned_in(conditions, condition::kWantedPods);
  if (data.is_null()) return {};
  PodCounts counts;
  for (const auto& [name, count] : data["counts"].members())
    counts[name] = std::clamp<int64_t>(count.integer(), 0, INT32_MAX);
  return counts;
}

void store_wanted_pods(Conditions& conditions, const PodCounts& counts, WallTime now) {
  Json data = new_versioned();
  for (const auto& [name, count] : counts) data.edit("counts").edit(name) = count;
  conditions.set_data(condition::kWantedPods, data.dump(), now);
}

}  // namespace kferry
