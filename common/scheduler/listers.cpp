#include "common/scheduler/listers.h"

#include <algorithm>

#include "common/api/budget.h"
#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry::scheduler {
namespace {

// Deeper than any real tree, and so shallow enough for the recursion over one.
constexpr int kMaxCohortDepth = 100;

bool is_for_every_flavor(const CheckRule& rule, const ClusterQueueSpec& queue) {
  const auto is_named = [&](const FlavorQuotas& each) {
    return std::ranges::count(rule.on_flavors, each.flavor) > 0;
  };
  return rule.on_flavors.empty() ||
         std::ranges::all_of(queue.groups, [&](const ResourceGroup& group) {
           return std::ranges::all_of(group.flavors, is_named);
         });
}

}  // namespace

fit::Defaults Listers::defaults_for(const Json& pod_spec, const std::string& ns) const {
  // Without its RuntimeClass a Pod cannot be created here, but a worker may well have it.
  fit::Defaults defaults{.runtime = runtime_classes.named(pod_spec["runtimeClassName"].str())};
  const auto& all = limit_ranges.all();
  for (auto it = all.lower_bound({.ns = ns}); it != all.end() && it->first.ns == ns; ++it)
    defaults.ranges.push_back(it->second.get());
  return defaults;
}

FindClaimTemplate Listers::templates_of(const Workload& workload) const {
  return [this, &workload](const std::string& name) {
    std::optional<ClaimTemplate> found =
        workload.is_copy() ? announced_claim_template(workload.meta, name) : std::nullopt;
    const ClaimTemplate* stored = claim_templates.find({workload.meta.key.ns, name});
    if (!found && stored != nullptr) found = *stored;
    return found;
  };
}

bool Listers::is_autoscaled(const PodSetAssignment& assignment) const {
  return std::ranges::any_of(assignment.flavors, [&](const auto& each) {
    const ResourceFlavor* flavor = flavors.named(each.second);
    return flavor != nullptr && flavor->is_autoscaled(adds_nodes);
  });
}

bool Listers::is_provisioned(std::string_view flavor, const ClusterQueueSpec& queue) const {
  return std::ranges::any_of(queue.checks, [&](const CheckRule& rule) {
    const AdmissionCheck* check = checks.named(rule.name);
    return check != nullptr && check->is_provisioning() &&
           (rule.on_flavors.empty() || std::ranges::count(rule.on_flavors, flavor) > 0);
  });
}

bool Listers::is_provisioned(const PodSetAssignment& assignment,
                             const ClusterQueueSpec& queue) const {
  return std::ranges::any_of(assignment.flavors,
                             [&](const auto& each) { return is_provisioned(each.second, queue); });
}

bool Listers::provisions(const WorkloadStatus& status) const {
  return std::ranges::any_of(status.checks, [&](const CheckState& state) {
    const AdmissionCheck* check = checks.named(state.name);
    return check != nullptr && check->is_provisioning();
  });
}

const ClusterQueue* Listers::queue_behind(const Key& local_queue) const {
  const LocalQueue* local = local_queues.find(local_queue);
  return local != nullptr ? cluster_queues.named(local->cluster_queue) : nullptr;
}

const ClusterQueue* Listers::queue_of(const Workload& workload) const {
  const std::optional<Admission>& admission = workload.status.admission;
  return admission ? cluster_queues.named(admission->cluster_queue)
                   : queue_behind({workload.meta.key.ns, workload.spec.queue_name});
}

bool Listers::has_root(const std::string& cohort) const {
  const Cohort* above = cohorts.named(cohort);
  for (int depth = 0; above != nullptr && depth < kMaxCohortDepth; ++depth)
    above = cohorts.named(above->spec.parent);
  return above == nullptr;
}

std::string Listers::problem_above(const std::string& cohort) const {
  if (!has_root(cohort)) {
    return fmt::format("the parents of Cohort {} form a cycle, or are more than {}", cohort,
                       kMaxCohortDepth);
  }
  for (const Cohort* above = cohorts.named(cohort); above != nullptr;
       above = cohorts.named(above->spec.parent)) {
    if (!above->spec.problem.empty())
      return fmt::format("Cohort {}: {}", above->meta.key.name, above->spec.problem);
  }
  return "";
}

std::optional<Explanation> Listers::why_inactive(const ClusterQueue& queue) const {
  std::string reason;
  std::vector<std::string> causes;
  const auto add_cause = [&](std::string_view its_reason, std::string cause) {
    if (reason.empty()) reason = its_reason;
    causes.push_back(std::move(cause));
  };
  if (queue.meta.deleting) add_cause("Terminating", "it is being deleted");
  if (queue.spec.stop != StopPolicy::None) add_cause("Stopped", "it is stopped");
  if (std::string why = why_over_budget(queue); !why.empty())
    add_cause(kBudgetExhausted, std::move(why));
  if (!queue.spec.problem.empty()) add_cause("Unknown", queue.spec.problem);
  if (std::string above = problem_above(queue.spec.cohort); !above.empty()) {
    add_cause("Unknown", std::move(above));
  }
  for (const ResourceGroup& group : queue.spec.groups) {
    for (const FlavorQuotas& each : group.flavors) {
      const ResourceFlavor* flavor = flavors.named(each.flavor);
      if (flavor == nullptr) {
        add_cause("FlavorNotFound", fmt::format("ResourceFlavor {} doesn't exist", each.flavor));
      } else if (!flavor->topology.empty() && !topology_aware) {
        add_cause(
            "TopologyNotFound",
            fmt::format(
                "ResourceFlavor {} names a Topology, and the gate TopologyAwareScheduling is off",
                each.flavor));
      } else if (const Topology* topology = topologies.named(flavor->topology);
                 !flavor->topology.empty() && (topology == nullptr || topology->levels.empty())) {
        add_cause("TopologyNotFound", fmt::format("Topology {} of ResourceFlavor {} doesn't exist",
                                                  flavor->topology, each.flavor));
      }
    }
  }
  constexpr int kChecksInAStatus = 8;
  if (std::ranges::count(queue.spec.checks, std::vector<std::string>(), &CheckRule::on_flavors) >
      kChecksInAStatus) {
    add_cause("Unknown", fmt::format("a Workload cannot have more than {} admission checks",
                                     kChecksInAStatus));
  }
  int multikueue_checks = 0;
  for (const CheckRule& rule : queue.spec.checks) {
    const AdmissionCheck* check = checks.named(rule.name);
    if (check == nullptr) {
      add_cause("AdmissionCheckNotFound",
                fmt::format("AdmissionCheck {} doesn't exist", rule.name));
      continue;
    }
    if (!check->conditions.is_true(condition::kActive)) {
      add_cause("AdmissionCheckInactive", fmt::format("AdmissionCheck {} is inactive", rule.name));
    }
    if (check->is_provisioning() && multikueue_check(queue.spec) != nullptr) {
      add_cause("MultiKueueWithProvisioningRequest",
                fmt::format("the check {} belongs in the workers' ClusterQueues", rule.name));
    }
    if (check->is_multikueue() && ++multikueue_checks == 2) {
      add_cause("MultipleMultiKueueAdmissionChecks", "it has more than one MultiKueue check");
    }
    if (check->is_multikueue() && !is_for_every_flavor(rule, queue.spec)) {
      add_cause("MultiKueueAdmissionCheckAppliedPerFlavor",
                fmt::format("the MultiKueue check {} must apply to all flavors", rule.name));
    }
  }
  for (const auto& object : without_finalizer(queue)) {
    const auto refusal = refused_finalizers.find(object);
    if (refusal == refused_finalizers.end()) continue;
    add_cause("Unknown", fmt::format("{} {} cannot be given its finalizer: {}", object.first,
                                     object.second, refusal->second));
  }
  if (causes.empty()) return {};
  return Explanation{reason, "Can't admit new workloads: " + join(causes, ", ")};
}

std::vector<std::pair<std::string_view, std::string>> Listers::without_finalizer(
    const ClusterQueue& queue) const {
  std::vector<std::pair<std::string_view, std::string>> found;
  const auto check = [&](const Kind& kind, const auto* object) {
    // One that is being deleted can get no new finalizer.
    if (object != nullptr && !object->meta.deleting &&
        !object->meta.has_finalizer(finalizer::kInUse))
      found.emplace_back(kind.name, object->meta.key.name);
  };
  check(kinds::kClusterQueue, &queue);
  for (const ResourceGroup& group : queue.spec.groups) {
    for (const FlavorQuotas& each : group.flavors) {
      const ResourceFlavor* flavor = flavors.named(each.flavor);
      check(kinds::kResourceFlavor, flavor);
      if (flavor != nullptr) check(kinds::kTopology, topologies.named(flavor->topology));
    }
  }
  for (const CheckRule& rule : queue.spec.checks)
    check(kinds::kAdmissionCheck, checks.named(rule.name));
  return found;
}

const AdmissionCheck* Listers::multikueue_check(const ClusterQueueSpec& queue) const {
  for (const CheckRule& rule : queue.checks) {
    const AdmissionCheck* check = checks.named(rule.name);
    if (check != nullptr && check->is_multikueue()) return check;
  }
  return nullptr;
}

bool Listers::may_use(const std::string& ns, const ClusterQueueSpec& queue) const {
  return queue.namespaces && (queue.namespaces->requirements.empty() ||
                              queue.namespaces->matches(namespace_labels(ns)));
}

StringMap Listers::namespace_labels(const std::string& name) const {
  const Namespace* known = namespaces.named(name);
  return known != nullptr ? known->meta.labels : StringMap{{"kubernetes.io/metadata.name", name}};
}

std::vector<std::string> required_checks(const ClusterQueue& queue, const Admission& admission) {
  std::vector<std::string> names;
  for (const CheckRule& rule : queue.spec.checks) {
    bool applies = is_for_every_flavor(rule, queue.spec);
    for (const PodSetAssignment& pod_set : admission.pod_sets) {
      for (const auto& [resource, flavor] : pod_set.flavors) {
        applies = applies || std::ranges::count(rule.on_flavors, flavor) > 0;
      }
    }
    if (applies) names.push_back(rule.name);
  }
  return names;
}

}  // namespace kferry::scheduler
