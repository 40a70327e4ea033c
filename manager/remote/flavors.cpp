#include "manager/remote/flavors.h"

#include <algorithm>
#include <ranges>

#include "common/scheduler/demand.h"
#include "common/scheduler/flavor_match.h"

namespace kferry::remote {
namespace {

// The queue's other flavors for the resource.
std::vector<std::string> flavors_beside(const std::string& flavor, const std::string& resource,
                                        const ClusterQueue* queue) {
  std::vector<std::string> others;
  if (queue == nullptr) return others;
  for (const ResourceGroup& group : queue->spec.groups) {
    if (std::ranges::count(group.covered, resource) == 0) continue;
    for (const FlavorQuotas& each : group.flavors) {
      if (each.flavor != flavor) others.push_back(each.flavor);
    }
  }
  return others;
}

// Empty if the pod set has no resource of the group.
std::string flavor_in(const ResourceGroup& group, const PodSetAssignment& assignment) {
  for (const std::string& resource : group.covered) {
    if (assignment.flavors.contains(resource)) return assignment.flavors.at(resource);
  }
  return "";
}

// Whether it has the quota is for the scheduler to say.
bool has_untried_flavor(const scheduler::PodSetDemand& pod_set, const ResourceGroup& group,
                        const std::string& current, const scheduler::Listers& listers) {
  return std::ranges::any_of(group.flavors, [&](const FlavorQuotas& each) {
    const ResourceFlavor* flavor = listers.flavors.named(each.flavor);
    return each.flavor != current && !pod_set.rejected_flavors.contains(each.flavor) &&
           flavor != nullptr && !scheduler::flavor_mismatch(pod_set, *flavor);
  });
}

}  // namespace

std::optional<FlavorConstraints> constraints_of(const Workload& workload,
                                                const Admission& admission,
                                                const scheduler::Listers& listers) {
  const ClusterQueue* queue = listers.cluster_queues.named(admission.cluster_queue);
  FlavorConstraints constraints;
  bool adds_something = false;
  for (const PodSet& pod_set : workload.spec.pod_sets) {
    jobs::Placement& placement = constraints.placements.emplace_back();
    const auto assigned =
        std::ranges::find(admission.pod_sets, pod_set.name, &PodSetAssignment::name);
    if (assigned == admission.pod_sets.end()) continue;
    for (const auto& [resource, name] : assigned->flavors) {
      const ResourceFlavor* flavor = listers.flavors.named(name);
      if (flavor == nullptr) return {};
      placement.node_selector.insert(flavor->node_labels.begin(), flavor->node_labels.end());
      std::ranges::copy(flavor->tolerations.items(), std::back_inserter(placement.tolerations));
      ChargedFlavor charged{name, flavors_beside(name, resource, queue)};
      // A lone flavor without labels stands for any node.
      if (!charged.others.empty() || !flavor->node_labels.empty())
        constraints.charged.by_pod_set[pod_set.name][resource] = std::move(charged);
    }
    adds_something =
        adds_something || !placement.node_selector.empty() || !placement.tolerations.empty();
  }
  if (!adds_something) constraints.placements.clear();
  return constraints;
}

// Counts through the combinations, with the last resource group changing fastest. The pod sets that
// share a flavor move on together, or eighteen of them would take thousands of tries. Those in the
// earliest flavor go first, so that all come to share one.
std::optional<FlavorsByPodSet> flavors_to_skip_next(const Workload& workload,
                                                    const Admission& admission,
                                                    FlavorsByPodSet skipped,
                                                    const scheduler::Listers& listers) {
  const ClusterQueue* queue = listers.cluster_queues.named(admission.cluster_queue);
  const Result<scheduler::Demand> demand = scheduler::demand_of(workload, listers, {});
  if (queue == nullptr || !demand) return {};
  for (const ResourceGroup& group : std::views::reverse(queue->spec.groups)) {
    for (const FlavorQuotas& left : group.flavors) {
      bool moved_on = false;
      for (const PodSetAssignment& assignment : admission.pod_sets) {
        const auto pod_set =
            std::ranges::find(demand->pod_sets, assignment.name, &scheduler::PodSetDemand::name);
        if (pod_set == demand->pod_sets.end() || flavor_in(group, assignment) != left.flavor ||
            !has_untried_flavor(*pod_set, group, left.flavor, listers))
          continue;
        skipped[assignment.name].insert(left.flavor);
        moved_on = true;
      }
      if (moved_on) return skipped;
    }
    for (auto& [name, flavors] : skipped) {
      for (const FlavorQuotas& each : group.flavors) flavors.erase(each.flavor);
    }
  }
  return {};
}

bool mixes_flavors(const Admission& admission) {
  std::map<std::string_view, std::string_view> first;
  for (const PodSetAssignment& assignment : admission.pod_sets) {
    for (const auto& [resource, flavor] : assignment.flavors) {
      if (first.try_emplace(resource, flavor).first->second != flavor) return true;
    }
  }
  return false;
}

bool matches_flavor(const Workload& workload, const std::string& name,
                    const scheduler::Listers& listers) {
  const ResourceFlavor* flavor = listers.flavors.named(name);
  const Result<scheduler::Demand> demand = scheduler::demand_of(workload, listers, {});
  return flavor != nullptr && demand &&
         std::ranges::none_of(demand->pod_sets, [&](const scheduler::PodSetDemand& pod_set) {
           return scheduler::flavor_mismatch(pod_set, *flavor).has_value();
         });
}

std::vector<std::string> flavor_names(const Admission& admission) {
  std::set<std::string> names;
  for (const PodSetAssignment& assignment : admission.pod_sets) {
    for (const auto& [resource, flavor] : assignment.flavors) names.insert(flavor);
  }
  return {names.begin(), names.end()};
}

}  // namespace kferry::remote
