// The steps of a Workload's life that need no knowledge of its job.
#include "common/workload/pod_sets.h"
#include "common/workload/steps.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry::workload {
namespace {

constexpr std::string_view kAwaitsTopology = "PendingDelayedTopologyRequests";

// Keeps the states of checks that still apply, adds new ones as Pending, and drops the rest.
void sync_checks(Draft& draft, const scheduler::Listers& listers) {
  const ClusterQueue* queue = listers.cluster_queues.named(draft.status.admission->cluster_queue);
  if (queue == nullptr) return;
  const std::vector<std::string> required =
      scheduler::required_checks(*queue, *draft.status.admission);
  std::erase_if(draft.status.checks, [&](const CheckState& check) {
    return std::ranges::count(required, check.name) == 0;
  });
  for (const std::string& name : required) {
    if (draft.status.check(name) != nullptr) continue;
    draft.status.checks.push_back({.name = name, .since = whole_seconds(draft.now)});
  }
}

std::string describe_checks(const WorkloadStatus& status, CheckState::State state) {
  std::vector<std::string> parts;
  for (const CheckState& check : status.checks) {
    if (check.state != state) continue;
    parts.push_back(check.message.empty() ? check.name : check.name + ": " + check.message);
  }
  return join(parts, "; ");
}

void enforce_activation(Draft& draft) {
  WorkloadStatus& status = draft.status;
  const Condition* target = status.conditions.if_true(condition::kDeactivationTarget);
  if (draft.seen.spec.active) {
    if (target != nullptr) draft.patch.edit_at("spec.active") = false;
    return;
  }
  Eviction eviction{.reason = "Deactivated", .message = "The workload is deactivated"};
  if (target != nullptr) {
    eviction.cause = target->reason;
    eviction.message += " due to " + target->message;
  }
  // An eviction that is under way keeps its own reason until the quota is back.
  if (status.reserved() && status.evicted() && target != nullptr) return;
  const bool recorded =
      status.evicted() &&
      (status.reserved() ||
       (status.conditions.reason(condition::kEvicted).starts_with("Deactivated") &&
        !status.conditions.is_true(condition::kRequeued)));
  if (!recorded) record_eviction(draft, eviction);
  if (!recorded && !status.reserved()) {
    if (eviction.cause == "MaximumExecutionTimeExceeded") status.past_execution_seconds = 0;
    draft.set(condition::kQuotaReserved, false, "Deactivated", eviction.message);
    draft.set(condition::kRequeued, false,
              std::string(status.conditions.reason(condition::kEvicted)), eviction.message);
  }
  status.conditions.remove(condition::kDeactivationTarget);
  status.requeue_count = 0;
  status.requeue_at.reset();
}

struct Stop {
  std::string_view kind;
  std::string name;
  StopPolicy policy = StopPolicy::None;
};

Stop stop_in_force(const Workload& workload, const scheduler::Listers& listers) {
  const LocalQueue* local =
      listers.local_queues.find({workload.meta.key.ns, workload.spec.queue_name});
  const ClusterQueue* queue = listers.queue_of(workload);
  Stop stop;
  if (local != nullptr) stop = {"LocalQueue", local->meta.key.name, local->stop};
  if (queue != nullptr && queue->spec.stop > stop.policy) {
    stop = {"ClusterQueue", queue->meta.key.name, queue->spec.stop};
  }
  return stop;
}

void enforce_stop_policy(Draft& draft, const scheduler::Listers& listers) {
  const Stop stop = stop_in_force(draft.seen, listers);
  if (stop.policy == StopPolicy::None || draft.status.evicted()) return;
  if (!draft.status.admitted()) {
    drop_reservation(draft, "Suspended", fmt::format("{} {} is inactive", stop.kind, stop.name));
  } else if (stop.policy == StopPolicy::HoldAndDrain) {
    evict(draft, {.reason = fmt::format("{}Stopped", stop.kind),
                  .message = fmt::format("The {} is stopped", stop.kind)});
  }
}

void preempt(Draft& draft, const scheduler::PendingPreemption& preemption) {
  if (!evict(draft, {.reason = "Preempted", .message = preemption.message})) return;
  draft.set(condition::kPreempted, true, preemption.reason, preemption.message);
  draft.record_event(Event::Type::Normal, "Preempted", preemption.message);
  draft.extras.events.push_back(event(
      kinds::kWorkload, {.key = preemption.preemptor, .uid = preemption.preemptor_uid},
      Event::Type::Normal, "PreemptedWorkload",
      fmt::format("Preempted workload {} (UID: {}) in ClusterQueue {}", draft.seen.meta.key.text(),
                  draft.seen.meta.uid, draft.status.admission->cluster_queue)));
}

void apply_node_replacement(Draft& draft, const scheduler::Decision& decision) {
  WorkloadStatus& status = draft.status;
  // The decision is about the stored list. A node may have recovered or failed since.
  if (status.unhealthy_nodes.empty() || status.unhealthy_nodes != draft.seen.status.unhealthy_nodes)
    return;
  if (decision.admission) {
    draft.record_event(Event::Type::Normal, "NodesReplaced",
                       "Replaced the unhealthy node(s): " + join(status.unhealthy_nodes, ", "));
    status.admission = decision.admission;
    status.unhealthy_nodes.clear();
  } else if (decision.nodes_are_irreplaceable) {
    evict_for_failed_nodes(draft);
  }
}

}  // namespace

void apply_decision(Draft& draft, const scheduler::Decision& decision,
                    const scheduler::Listers& listers) {
  if (draft.status.finished()) return;
  if (decision.is_late_admission) {
    // Its job has not started, since this is the first reconcile to see the admission.
    drop_reservation(draft, "PendingEvaluation", "It was admitted too late, by an earlier leader");
  } else if (draft.status.admission) {
    if (decision.preemption) preempt(draft, *decision.preemption);
    apply_node_replacement(draft, decision);
    if (draft.status.admission->awaits_topology() && !draft.status.evicted()) {
      if (decision.admission) draft.status.admission = decision.admission;
      if (decision.wait)
        draft.set(condition::kAdmitted, false, kAwaitsTopology, decision.wait->message);
    }
    if (draft.seen.awaits_recharge()) apply_recharge(draft, decision);
  } else if (decision.admission) {
    draft.status.admission = decision.admission;
    draft.status.resource_requests.clear();
    draft.set(condition::kQuotaReserved, true, "QuotaReserved",
              "Quota reserved in ClusterQueue " + decision.admission->cluster_queue);
    draft.set_false(condition::kEvicted, "QuotaReserved");
    draft.set_false(condition::kPreempted, "QuotaReserved");
    draft.set_false(condition::kBlockedOnPreemptionGates, "QuotaReserved");
    sync_checks(draft, listers);
  } else if (decision.wait) {
    const auto& [reason, message] = *decision.wait;
    if (reason == "AdmissionGated" && scheduler::admission_gates_of(draft.seen).empty()) {
      draft.set(condition::kBlockedOnPreemptionGates, true, "PreemptionGated",
                "It needs victims, and its preemption gate is closed");
    } else {
      draft.set_false(condition::kBlockedOnPreemptionGates, reason);
    }
    if (!draft.set(condition::kQuotaReserved, false, reason, message)) return;
    if (decision.demand != nullptr)
      draft.status.resource_requests = decision.demand->encode().dump();
    // No Event for a copy, whose verdict the hub shows, nor for a job that all workers have
    // rejected already and that only waits for its next try.
    if (!draft.seen.is_copy() &&
        (draft.seen.is_copy_or_fallback() || !draft.status.dispatch.rejection.in_all_flavors))
      draft.record_event(Event::Type::Warning, reason, message, EventTarget::Both);
  }
}

void enforce_checks(Draft& draft, std::string_view cause) {
  if (!draft.status.reserved() || draft.status.evicted() || !draft.seen.spec.active) return;
  if (const std::string rejected = describe_checks(draft.status, CheckState::State::Rejected);
      !rejected.empty()) {
    if (!draft.status.conditions.is_true(condition::kDeactivationTarget)) {
      draft.record_event(Event::Type::Warning, "AdmissionCheckRejected", rejected,
                         EventTarget::Both);
    }
    deactivate(draft, "AdmissionCheck", "a rejected admission check: " + rejected);
    return;
  }
  const std::string retried = describe_checks(draft.status, CheckState::State::Retry);
  if (retried.empty()) return;
  evict(draft, {.reason = "AdmissionCheck",
                .cause = std::string(cause),
                .message = "An admission check asked for a retry: " + retried});
}

void enforce(Draft& draft, const scheduler::Listers& listers) {
  if (draft.status.finished()) return;
  // Another controller releases quota, or evicts, by an apply. That clears no field which we own.
  if (const Condition* reserved = draft.seen.status.conditions.find(condition::kQuotaReserved);
      draft.seen.status.admission && reserved != nullptr && !reserved->status)
    drop_reservation(draft, reserved->reason, reserved->message);
  if (draft.status.evicted()) draft.status.cluster_name.clear();
  enforce_activation(draft);
  // An admission that was decided before the stop is written first, or the scheduler would never
  // learn what became of it.
  if (draft.seen.status.reserved()) enforce_stop_policy(draft, listers);
  // Once admitted, a Workload is past whatever checks its queue gains or loses.
  if (draft.status.reserved() && !draft.status.admitted()) sync_checks(draft, listers);
  enforce_checks(draft);
}

void deactivate(Draft& draft, std::string_view cause, std::string_view message) {
  if (!draft.seen.spec.active || draft.status.conditions.is_true(condition::kDeactivationTarget)) {
    return;
  }
  draft.set(condition::kDeactivationTarget, true, cause, message);
}

void sync_admitted(Draft& draft, const scheduler::Listers& listers) {
  const WorkloadStatus& status = draft.status;
  if (!status.reserved() || status.evicted() || status.admitted() || draft.seen.meta.deleting ||
      status.conditions.is_true(condition::kDeactivationTarget)) {
    return;
  }
  if (std::ranges::count(status.checks, CheckState::State::Ready, &CheckState::state) <
      std::ssize(status.checks)) {
    draft.set(condition::kAdmitted, false, "UnsatisfiedAdmissionChecks",
              "Not all admission checks are ready");
  } else if (status.admission->awaits_topology() && listers.provisions(status)) {
    if (status.conditions.reason(condition::kAdmitted) != kAwaitsTopology)
      draft.set(condition::kAdmitted, false, kAwaitsTopology, "Its pods are yet to be placed");
  } else if (status.admission->awaits_topology()) {
    draft.set(condition::kAdmitted, false, kAwaitsTopology, "No worker has placed its pods");
    // None will, as the queue has lost its MultiKueue check.
    if (!draft.seen.status.reserved() || !status.cluster_name.empty()) return;
    drop_reservation(draft, "PendingEvaluation",
                     "Its topology was left to a worker, and is to be placed here now");
  } else {
    draft.set(condition::kAdmitted, true, "Admitted", "The workload is admitted");
    if (draft.seen.is_copy() || !status.cluster_name.empty()) return;
    draft.record_event(
        Event::Type::Normal, "Admitted",
        "Admitted by ClusterQueue " + status.admission->cluster_queue,
        draft.seen.is_copy_or_fallback() ? EventTarget::Both : EventTarget::Workload);
  }
}

void sync_requeued(Draft& draft, const scheduler::Listers& listers) {
  WorkloadStatus& status = draft.status;
  if (status.admission || status.finished() || !draft.seen.spec.active) return;
  if (status.requeue_at && draft.wait_until(*status.requeue_at)) return;
  status.requeue_at.reset();
  const Condition* requeued = status.conditions.find(condition::kRequeued);
  if (requeued == nullptr || requeued->status ||
      status.conditions.is_true(condition::kDeactivationTarget)) {
    return;
  }
  if (requeued->reason.starts_with("Deactivated")) {
    draft.set(condition::kRequeued, true, "Reactivated", "The workload was reactivated");
  } else if (!requeued->reason.ends_with("QueueStopped")) {
    draft.set(condition::kRequeued, true, "BackoffFinished", "The workload's back-off has ended");
  } else if (stop_in_force(draft.seen, listers).policy == StopPolicy::None) {
    const std::string kind = requeued->reason.substr(0, requeued->reason.rfind("Stopped"));
    draft.set(condition::kRequeued, true, kind + "Restarted",
              fmt::format("The {} was restarted", kind));
  }
}

void hold(Draft& draft, std::string_view why) {
  const WorkloadStatus& status = draft.status;
  if (status.finished() || !draft.seen.spec.active) return;
  if (status.admission) {
    // The scheduler must first learn that its admission was written.
    if (!why.empty() && draft.seen.status.admission)
      evict(draft, {.reason = std::string(scheduler::kOnHold), .message = std::string(why)});
  } else if (!why.empty()) {
    draft.set(condition::kQuotaReserved, false, scheduler::kOnHold, why);
  } else if (status.conditions.reason(condition::kQuotaReserved) == scheduler::kOnHold) {
    draft.set(condition::kQuotaReserved, false, "PendingEvaluation", "It is no longer on hold");
  }
}

void finish(Draft& draft, std::string_view reason, std::string_view message) {
  if (!draft.status.finished()) draft.set(condition::kFinished, true, reason, message);
}

}  // namespace kferry::workload
