// The one way in which a Workload loses its quota, whatever the reason.
//
// Step one marks it evicted and keeps the quota held. Step two, once its job has stopped, gives
// the quota back. Neither is ever resent: after a conflict the cause is looked at afresh.

#include <algorithm>

#include "common/api/names.h"
#include "common/workload/steps.h"

namespace kferry::workload {
namespace {

// What a check asked for still holds if an eviction for another reason gets to reset it first.
void apply_check_request(Draft& draft, CheckState& check) {
  if (check.state == CheckState::State::Rejected) {
    deactivate(draft, "AdmissionCheck",
               fmt::format("a rejected admission check: {}: {}", check.name, check.message));
    check.retry_count = 0;
  }
  if (check.state != CheckState::State::Retry) return;
  ++check.retry_count;
  if (!check.requeue_after_seconds) return;
  const WallTime asked = check.since + std::chrono::seconds(*check.requeue_after_seconds);
  draft.status.requeue_at = std::max(asked, draft.status.requeue_at.value_or(asked));
}

void reset_checks(Draft& draft) {
  for (CheckState& check : draft.status.checks) {
    if (check.state == CheckState::State::Pending) continue;
    apply_check_request(draft, check);
    check.set(CheckState::State::Pending,
              fmt::format("Reset to Pending after eviction. Previously: {}", name_of(check.state)),
              draft.now);
    check.requeue_after_seconds.reset();
    check.pod_set_updates = {};
  }
}

void count(std::vector<EvictionCount>& counts, const Eviction& eviction) {
  for (EvictionCount& each : counts) {
    if (each.reason != eviction.reason || each.cause != eviction.cause) continue;
    ++each.count;
    return;
  }
  counts.push_back({eviction.reason, eviction.cause, 1});
}

}  // namespace

void record_eviction(Draft& draft, const Eviction& eviction) {
  const bool says_cause = eviction.reason == "Deactivated" && !eviction.cause.empty();
  const std::string reason = says_cause ? "DeactivatedDueTo" + eviction.cause : eviction.reason;
  draft.set(condition::kEvicted, true, reason, eviction.message);
  draft.status.cluster_name.clear();
  draft.status.nominated_clusters.clear();
  draft.status.unhealthy_nodes.clear();
  reset_checks(draft);
  count(draft.status.evictions, eviction);
  draft.record_event(Event::Type::Normal, "EvictedDueTo" + reason, eviction.message,
                     EventTarget::Both);
}

bool evict(Draft& draft, const Eviction& eviction) {
  if (!draft.status.reserved() || draft.status.evicted()) return false;
  record_eviction(draft, eviction);
  return true;
}

void drop_reservation(Draft& draft, std::string_view reason, std::string_view message) {
  WorkloadStatus& status = draft.status;
  if (const Condition* admitted = status.conditions.if_true(condition::kAdmitted)) {
    status.past_execution_seconds += std::max<int64_t>((draft.now - admitted->since) / 1s, 0);
  }
  if (status.conditions.find(condition::kAdmitted) != nullptr) {
    draft.set(condition::kAdmitted, false, "NoReservation", "The workload has no reservation");
  }
  if (status.conditions.find(condition::kPodsReady) != nullptr) {
    draft.set(condition::kPodsReady, false, "WaitForStart", "Not all pods are ready or succeeded");
  }
  status.admission.reset();
  status.unhealthy_nodes.clear();
  status.nominated_clusters.clear();
  reset_checks(draft);
  draft.set(condition::kQuotaReserved, false, reason, message);
}

void release_quota(Draft& draft) {
  const Condition evicted = *draft.status.conditions.find(condition::kEvicted);
  drop_reservation(draft, draft.seen.spec.active ? "PendingEvaluation" : "Deactivated",
                   evicted.message);
  // Whoever reactivates it after that means it to have its full time again.
  if (evicted.reason.ends_with("MaximumExecutionTimeExceeded"))
    draft.status.past_execution_seconds = 0;
  const bool at_once = (evicted.reason == "Preempted" || evicted.reason == "NodeFailures") &&
                       !draft.status.requeue_at;
  draft.set(condition::kRequeued, at_once, evicted.reason, evicted.message);
}

void back_off(Draft& draft, Duration base, Duration limit) {
  // Rounded up, as only whole seconds are stored.
  draft.status.requeue_at =
      whole_seconds(draft.now + backoff(base, limit, ++draft.status.requeue_count) + 999ms);
}

}  // namespace kferry::workload
