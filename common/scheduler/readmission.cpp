// Decisions about Workloads that have their quota already: other nodes, their first nodes, or
// another charge.
#include "common/scheduler/cache.h"
#include "common/scheduler/pod_set_constraints.h"

namespace kferry::scheduler {
namespace {

using Delayed = PodSetAssignment::Delayed;

// On the nodes that its checks have named.
Result<Admission> with_pods_placed(const Workload& workload, const Listers& listers,
                                   fit::UsageOverlay overlay) {
  Admission admission = *workload.status.admission;
  Demand demand;
  for (PodSetAssignment& each : admission.pod_sets) {
    auto [constraints, request] = assigned_pod_set(workload, each, listers);
    demand.pod_sets.push_back(
        {.topology = std::move(request), .constraints = std::move(constraints)});
    each.delayed = Delayed::No;
  }
  TRY(TasAssigner(demand, admission, listers).place(admission, std::move(overlay)));
  for (PodSetAssignment& each : admission.pod_sets) {
    if (each.topology) each.delayed = Delayed::Ready;
  }
  return admission;
}

}  // namespace

void SchedulerCache::track_follow_ups(const WorkloadInfo& info) {
  to_place_.erase(*info.key);
  if (!info.reservation) return;
  const WorkloadStatus& status = info.workload->status;
  if (!status.unhealthy_nodes.empty()) with_failed_nodes_.insert(*info.key);
  if (info.workload->awaits_recharge()) to_recharge_.insert(*info.key);
  if (!status.admission || !status.admission->awaits_topology() || !status.cluster_name.empty() ||
      std::ranges::count(status.checks, CheckState::State::Ready, &CheckState::state) <
          std::ssize(status.checks))
    return;
  to_place_.insert(*info.key);
  retry_placement();
}

void SchedulerCache::place_provisioned() {
  if (!std::exchange(placement_is_due_, false)) return;
  std::erase_if(to_place_, [&](const Key& key) {
    WorkloadInfo& info = workloads_.at(key);
    // Not before now, since the checks may be listed later than the Workloads.
    if (!listers_.provisions(info.workload->status)) return true;
    Result<Admission> placed =
        with_pods_placed(*info.workload, listers_, usage_.tas().now(nullptr));
    if (!placed) {
      changes_.explain(info, {"TopologyPlacementFailed", placed.error().message});
      return false;
    }
    set_domain_usage(info, domain_usage_of(*placed, *info.workload, listers_));
    info.decision.admission = std::move(*placed);
    changes_.mark(info);
    return true;
  });
}

void SchedulerCache::replace_failed_nodes() {
  for (const Key& key : std::exchange(with_failed_nodes_, {})) {
    const auto found = workloads_.find(key);
    if (found == workloads_.end() || !found->second.reservation) continue;
    WorkloadInfo& info = found->second;
    const Workload& workload = *info.workload;
    if (!workload.status.admission || workload.status.unhealthy_nodes.empty()) continue;
    std::optional<Admission> replaced =
        replace_unhealthy_nodes(workload, listers_, usage_.tas().now(nullptr));
    info.decision.nodes_are_irreplaceable = !replaced;
    if (replaced) {
      set_domain_usage(info, domain_usage_of(*replaced, workload, listers_));
      info.decision.admission = std::move(replaced);
    }
    changes_.mark(info);
  }
}

void SchedulerCache::set_domain_usage(WorkloadInfo& info,
                                      decltype(Reservation::domain_usage) usage) {
  usage_.apply(info, -1);
  info.reservation->domain_usage = std::move(usage);
  usage_.apply(info, +1);
}

void SchedulerCache::recount_domains() {
  std::set<Key> sorted;
  for (const auto& [key, info] : workloads_) {
    if (info.reservation && !info.reservation->domain_usage.empty() && !info.decision.admission &&
        may_name_claim_template(info.workload->spec.text))
      sorted.insert(key);
  }
  for (const Key& key : sorted) {
    WorkloadInfo& info = workloads_.at(key);
    const Workload& workload = *info.workload;
    set_domain_usage(info, domain_usage_of(*workload.status.admission, workload, listers_));
  }
}

void SchedulerCache::recharge() {
  for (const Key& key : std::exchange(to_recharge_, {})) {
    const auto found = workloads_.find(key);
    if (found == workloads_.end() || !found->second.reservation) continue;
    WorkloadInfo& info = found->second;
    const Workload& workload = *info.workload;
    ClusterQueueState& queue = *info.queue;
    if (!workload.status.admission || info.reservation->evicting) continue;
    changes_.mark(info);
    const Result<Demand> demand = demand_of(workload, listers_, config_.resources);
    if (!demand || queue.node == nullptr || queue.inactive) {
      info.decision.wait = std::make_shared<Explanation>(
          Explanation{.message = demand ? "its ClusterQueue is inactive" : demand.error().message});
      continue;
    }
    usage_.apply(info, -1);
    Assignment assignment = assign_flavors(*demand,
                                           {.queue = *queue.node,
                                            .spec = queue.object->spec,
                                            .config = config_,
                                            .tas_usage = &usage_.tas()},
                                           listers_);
    if (assignment.mode != Assignment::Mode::Fit) {
      info.decision.wait = std::make_shared<Explanation>(std::move(assignment.why));
    } else if (std::ranges::equal(assignment.admission.pod_sets,
                                  workload.status.admission->pod_sets, {}, &PodSetAssignment::usage,
                                  &PodSetAssignment::usage)) {
      info.decision.is_recharged = true;
    } else {
      add_reservation(info, assignment.admission);
      info.decision.admission = std::move(assignment.admission);
      active_.requeue_cohort(queue);
    }
    usage_.apply(info, +1);
  }
}

}  // namespace kferry::scheduler
