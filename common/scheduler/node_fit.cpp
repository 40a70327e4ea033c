#include "common/scheduler/node_fit.h"

#include <algorithm>

#include "common/fit/check.h"
#include "common/fit/topology/placement.h"
#include "common/scheduler/flavor_match.h"
#include "common/scheduler/pod_set_constraints.h"
#include "common/scheduler/tas_assigner.h"

namespace kferry::scheduler {
namespace {

using fit::ExistingPods;

// Many clusters give a Pod that requests a device the toleration for that device's nodes.
fit::PodConstraints with_likely_tolerations(fit::PodConstraints constraints) {
  for (const auto& [name, amount] : constraints.requests) {
    if (name.contains('/') && amount.positive()) {
      constraints.tolerations.push_back({.key = name, .any_value = true, .effect = "NoSchedule"});
    }
  }
  return constraints;
}

bool is_made_on_demand(const ResourceFlavor& flavor, const ClusterQueueSpec& queue,
                       const Listers& listers) {
  return flavor.is_autoscaled(listers.adds_nodes) ||
         listers.is_provisioned(flavor.meta.key.name, queue);
}

// Adds the tolerations of every flavor that the pod set might get, outside of `except`. Returns
// false if one of them is autoscaled.
bool add_any_flavor(fit::PodConstraints& constraints, const PodSetDemand& pod_set,
                    const ClusterQueueSpec& queue, const Listers& listers,
                    const ResourceGroup* except = nullptr) {
  for (const ResourceGroup& group : queue.groups) {
    if (&group == except || !pod_set.draws_on(group)) continue;
    for (const FlavorQuotas& each : group.flavors) {
      const ResourceFlavor& flavor = *listers.flavors.named(each.flavor);
      if (is_made_on_demand(flavor, queue, listers)) return false;
      std::ranges::move(decode_tolerations(flavor.tolerations),
                        std::back_inserter(constraints.tolerations));
    }
  }
  return true;
}

enum class Flavors { AsAssigned, Any };

std::optional<std::string> why_no_fit(const Demand& demand, const Admission& admission,
                                      Flavors flavors, const ClusterQueueSpec& queue,
                                      const Listers& listers) {
  std::vector<fit::PodConstraints> all_constraints;
  std::vector<fit::GangMember> gang;
  all_constraints.reserve(demand.pod_sets.size());
  for (const PodSetDemand& pod_set : demand.pod_sets) {
    const PodSetAssignment& assignment = admission.pod_sets[all_constraints.size()];
    fit::PodConstraints& constraints =
        all_constraints.emplace_back(with_likely_tolerations(*pod_set.constraints));
    if (flavors == Flavors::AsAssigned) add_flavors(constraints, assignment, listers);
    if (flavors == Flavors::AsAssigned
            ? !listers.is_autoscaled(assignment) && !listers.is_provisioned(assignment, queue)
            : add_any_flavor(constraints, pod_set, queue, listers)) {
      gang.push_back({&constraints, assignment.count});
    }
  }
  return fit::why_no_fit(listers.nodes, gang, ExistingPods::DaemonSetOnly);
}

// Each pod set has been found to fit by itself.
std::optional<std::string> why_no_domains(const Demand& demand, const Admission& admission,
                                          const ClusterQueueSpec& queue, const Listers& listers) {
  const auto gets_new_nodes = [&](const PodSetAssignment& each) {
    return listers.is_autoscaled(each) || listers.is_provisioned(each, queue);
  };
  if (admission.pod_sets.size() == 1 || std::ranges::any_of(admission.pod_sets, gets_new_nodes))
    return {};
  const TasAssigner tas(demand, admission, listers, ExistingPods::DaemonSetOnly);
  if (tas.empty() || tas.fits({})) return {};
  return "the topology has room for each pod set, but not for all of them together";
}

}  // namespace

std::string remedy_for_missing_nodes(const Listers& listers) {
  return listers.adds_nodes ? "" : ". If nodes are added on demand, set kferry.nodeFit.autoscaled";
}

std::optional<std::string> why_no_node(const PodSetDemand& pod_set, int64_t count,
                                       const ResourceFlavor& flavor, const ResourceGroup& group,
                                       const ClusterQueueSpec& queue, const Listers& listers) {
  // Placement by topology cannot count on a toleration that the Pod may not get.
  fit::PodConstraints constraints = flavor.topology.empty()
                                        ? with_likely_tolerations(*pod_set.constraints)
                                        : *pod_set.constraints;
  add_flavor(constraints, flavor);
  if (count == 0 || is_made_on_demand(flavor, queue, listers) ||
      !add_any_flavor(constraints, pod_set, queue, listers, &group))
    return {};
  const fit::GangMember member{&constraints, count};
  std::optional<std::string> why =
      fit::why_no_fit(listers.nodes, {&member, 1}, ExistingPods::DaemonSetOnly);
  if (const Topology* topology = listers.topologies.named(flavor.topology);
      topology != nullptr && !why) {
    const fit::TopologyTree tree(listers.nodes, *topology, constraints,
                                 ExistingPods::DaemonSetOnly);
    const fit::PodSetRequest request{&tree, &pod_set.topology, count};
    if (const auto placed = fit::place({&request, 1}, {}); !placed) why = placed.error().why;
  }
  if (!why) return {};
  return fmt::format("no node fits in flavor {}: {}", flavor.meta.key.name, *why);
}

std::optional<Explanation> why_no_nodes(const Demand& demand, const Admission& admission,
                                        const ClusterQueueSpec& queue, const Listers& listers) {
  std::optional<std::string> why =
      why_no_fit(demand, admission, Flavors::AsAssigned, queue, listers);
  if (!why) why = why_no_domains(demand, admission, queue, listers);
  if (!why) return {};
  const auto has_choice_in = [&](const ResourceGroup& group) {
    return std::ranges::any_of(demand.pod_sets, [&](const PodSetDemand& pod_set) {
      return std::ranges::count_if(group.flavors, [&](const FlavorQuotas& each) {
               return !dispatch_mismatch(pod_set, each.flavor, group, listers);
             }) > 1;
    });
  };
  const bool has_choice = std::ranges::any_of(queue.groups, has_choice_in);
  if (has_choice && !why_no_fit(demand, admission, Flavors::Any, queue, listers)) {
    return Explanation{"WaitingForQuota", "no node fits in the flavors that have quota: " + *why};
  }
  return Explanation{"NoNodeFits", "no node fits: " + *why + remedy_for_missing_nodes(listers)};
}

}  // namespace kferry::scheduler
