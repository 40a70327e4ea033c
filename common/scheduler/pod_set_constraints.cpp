#include "common/scheduler/pod_set_constraints.h"

#include <algorithm>

#include "common/api/names.h"

namespace kferry::scheduler {
namespace {

// A Job's Pods usually keep away from each other by these.
StringMap generated_labels(const Workload& workload) {
  const std::optional<Owner>& owner = workload.meta.controller;
  const std::string name(owner && owner->is(kinds::kJob)
                             ? owner->name
                             : workload.meta.annotation(annotation::kJobName));
  if (name.empty()) return {};
  // Nobody can have written the UID into a selector, so any value does.
  const std::string& uid = workload.meta.uid;
  return {{"job-name", name},
          {"batch.kubernetes.io/job-name", name},
          {"controller-uid", uid},
          {"batch.kubernetes.io/controller-uid", uid}};
}

void add_tolerations(fit::PodConstraints& constraints, const Json& list) {
  std::ranges::move(decode_tolerations(list), std::back_inserter(constraints.tolerations));
}

// For a pod set whose claim template is gone. Its admission tells how many devices it has, though
// not of which of the classes that are charged alike.
Resources devices_charged(const PodSetAssignment& assignment, const Listers& listers) {
  Resources requests;
  for (const auto& [name, resource] : listers.device_resources.value_or(StringMap{})) {
    const int64_t all = amount_of(assignment.usage, resource).holds(Quantity::units(1));
    if (all == 0 || assignment.count == 0) continue;
    for (const auto& [key, amount] :
         listers.nodes.devices().requests_for({{name, all / assignment.count}}))
      requests[key] = std::max(requests[key], amount);
  }
  return requests;
}

}  // namespace

fit::PodConstraints constraints_of(const Json& pod_set, const Workload& workload,
                                   const Listers& listers) {
  const Json& pod = pod_set["template"];
  const std::string& ns = workload.meta.key.ns;
  const StringMap labels = generated_labels(workload);
  Result<fit::PodConstraints> made =
      fit::PodConstraints::of_template(pod, ns, listers.defaults_for(pod["spec"], ns), labels);
  // A LimitRange that came after the admission does not free what the Pods use.
  fit::PodConstraints constraints =
      made ? std::move(*made)
           : fit::PodConstraints::of_template(pod, ns, {}, labels).value_or(fit::PodConstraints{});
  if (const auto claimed = claimed_devices(pod["spec"], listers.templates_of(workload)))
    add(constraints.requests, listers.nodes.devices().requests_for(*claimed));
  if (const PriorityClass* priority =
          listers.pod_priority_classes.named(pod.at("spec.priorityClassName").str())) {
    constraints.priority = priority->value;
  }
  // They would keep Workloads that are otherwise alike out of one equivalence class.
  if (constraints.anti_affinity_terms.empty()) constraints.labels.clear();
  return constraints;
}

void add_flavor(fit::PodConstraints& constraints, const ResourceFlavor& flavor) {
  constraints.node_selector.insert(flavor.node_labels.begin(), flavor.node_labels.end());
  add_tolerations(constraints, flavor.tolerations);
}

void add_flavors(fit::PodConstraints& constraints, const PodSetAssignment& assignment,
                 const Listers& listers) {
  for (const auto& [resource, name] : assignment.flavors) {
    if (const ResourceFlavor* flavor = listers.flavors.named(name))
      add_flavor(constraints, *flavor);
  }
}

AssignedPodSet assigned_pod_set(const Workload& workload, const PodSetAssignment& assignment,
                                const Listers& listers) {
  const std::vector<PodSet>& all = workload.spec.pod_sets;
  const auto index = std::ranges::find(all, assignment.name, &PodSet::name) - all.begin();
  const Json spec = workload.spec.document();
  const Json& pod_set = spec["podSets"].item(static_cast<size_t>(index));
  AssignedPodSet assigned{constraints_of(pod_set, workload, listers),
                          TopologyRequest::decode(pod_set["topologyRequest"])};
  if (!claimed_devices(pod_set.at("template.spec"), listers.templates_of(workload)))
    add(assigned.constraints.requests, devices_charged(assignment, listers));
  add_flavors(assigned.constraints, assignment, listers);
  for (const CheckState& check : workload.status.checks) {
    for (const Json& update : check.pod_set_updates.items()) {
      if (update["name"].str() != assignment.name) continue;
      assigned.constraints.node_selector.merge(update["nodeSelector"].string_map());
      add_tolerations(assigned.constraints, update["tolerations"]);
    }
  }
  return assigned;
}

const Topology* topology_of(const PodSetAssignment& assignment, const Listers& listers) {
  for (const auto& [resource, name] : assignment.flavors) {
    const ResourceFlavor* flavor = listers.flavors.named(name);
    if (flavor != nullptr && !flavor->topology.empty())
      return listers.topologies.named(flavor->topology);
  }
  return nullptr;
}

}  // namespace kferry::scheduler
