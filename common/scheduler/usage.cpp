#include "common/scheduler/usage.h"

#include <algorithm>
#include <set>

namespace kferry::scheduler {

FlavorResource::FlavorResource(std::string_view flavor, std::string_view resource) {
  using Names = std::pair<std::string, std::string>;
  using Views = std::pair<std::string_view, std::string_view>;
  struct ByViews {
    using is_transparent = void;
    bool operator()(const Views& a, const Views& b) const { return a < b; }
  };
  thread_local std::set<Names, ByViews> all;
  const auto known = all.find(Views(flavor, resource));
  names_ = &*(known != all.end() ? known : all.emplace(flavor, resource).first);
}

Quantity amount_in(const Usage& usage, const FlavorResource& key) {
  const auto found = usage.find(key);
  return found != usage.end() ? found->second : Quantity{};
}

bool uses_any(const Usage& usage, const Usage& wanted) {
  return std::ranges::any_of(
      wanted, [&](const auto& each) { return amount_in(usage, each.first).positive(); });
}

bool covers(const Usage& room, const Usage& usage) {
  return std::ranges::all_of(usage, [&](const auto& each) {
    return !each.second.positive() || each.second <= amount_in(room, each.first);
  });
}

void add(Usage& sum, const Usage& more, int sign) {
  for (const auto& [key, amount] : more) sum[key] += sign > 0 ? amount : Quantity{} - amount;
}

Usage usage_of(const Admission& admission, const Workload& workload) {
  Usage usage;
  for (const PodSetAssignment& assignment : admission.pod_sets) {
    int64_t charged = assignment.count;
    const auto reclaimable = workload.status.reclaimable_pods.find(assignment.name);
    const auto asked = std::ranges::find(workload.spec.pod_sets, assignment.name, &PodSet::name);
    if (reclaimable != workload.status.reclaimable_pods.end() &&
        asked != workload.spec.pod_sets.end()) {
      charged = std::min(charged, asked->count - reclaimable->second);
    }
    for (const auto& [resource, total] : assignment.usage) {
      const auto flavor = assignment.flavors.find(resource);
      if (flavor == assignment.flavors.end()) continue;
      usage[{flavor->second, resource}] += charged >= assignment.count || assignment.count <= 0
                                               ? total
                                               : total.divided_by(assignment.count).times(charged);
    }
  }
  return usage;
}

}  // namespace kferry::scheduler
