#include "common/scheduler/growth.h"

#include "common/api/names.h"

namespace kferry::scheduler {
namespace {

constexpr std::string_view kGrowthSuffix = "/growth";

void add_domains(TopologyAssignment& sum, const TopologyAssignment& more) {
  for (const TopologyAssignment::Domain& domain : more.domains) {
    const auto same =
        std::ranges::find(sum.domains, domain.values, &TopologyAssignment::Domain::values);
    if (same == sum.domains.end()) {
      sum.domains.push_back(domain);
    } else {
      same->count += domain.count;
    }
  }
}

}  // namespace

Key growth_key_of(const Key& workload) {
  return {workload.ns, fmt::format("{}{}", workload.name, kGrowthSuffix)};
}

Key without_growth(Key key) {
  if (key.name.ends_with(kGrowthSuffix)) key.name.resize(key.name.size() - kGrowthSuffix.size());
  return key;
}

std::shared_ptr<const Workload> growth_of(const Workload& workload) {
  const WorkloadStatus& status = workload.status;
  if (!workload.is_elastic() || !status.reserved() || status.evicted()) return nullptr;
  const Condition* pending = status.conditions.if_true(condition::kResizePending);
  if (pending == nullptr || !workload.outgrows(*status.admission)) return nullptr;
  auto growth = std::make_shared<Workload>(Workload{.meta = workload.meta, .spec = workload.spec});
  growth->meta.created = pending->since;
  growth->meta.annotations[std::string(annotation::kReplacementFor)] = workload.meta.key.text();
  growth->meta.annotations.erase(std::string(annotation::kFallbackFrom));
  growth->meta.annotations.erase(std::string(annotation::kHoldUntil));
  growth->status.cluster_name = status.cluster_name;
  // A hub's gate only kept several workers from preempting for one job.
  growth->preemption_gated = workload.preemption_gated && !workload.is_copy();
  return growth;
}

void subtract(Demand& demand, const Admission& held) {
  for (PodSetDemand& pod_set : demand.pod_sets) {
    const PodSetAssignment* has = held.find(pod_set.name);
    if (has == nullptr) continue;
    pod_set.min_count = pod_set.count = std::max<int64_t>(pod_set.count - has->count, 0);
    pod_set.held_flavors = has->flavors;
  }
}

Admission combined(Admission held, const Admission& more) {
  for (const PodSetAssignment& added : more.pod_sets) {
    const auto has = std::ranges::find(held.pod_sets, added.name, &PodSetAssignment::name);
    if (has == held.pod_sets.end()) {
      held.pod_sets.push_back(added);
      continue;
    }
    has->count += added.count;
    has->flavors.insert(added.flavors.begin(), added.flavors.end());
    add(has->usage, added.usage);
    if (has->topology && added.topology) add_domains(*has->topology, *added.topology);
    if (!has->topology) has->topology = added.topology;
  }
  return held;
}

}  // namespace kferry::scheduler
