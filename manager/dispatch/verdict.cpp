#include "manager/dispatch/verdict.h"

#include <boost/describe/enum_from_string.hpp>

#include "common/api/names.h"

namespace kferry::dispatch {
namespace {

enum class Lasting { No, Yes };

WorkerVerdict answer(Answer given, std::string message = "") {
  return {{.answer = given, .message = std::move(message)}};
}

WorkerVerdict rejected(Rejection rejection, Lasting lasting) {
  WorkerVerdict verdict = answer(Answer::Rejected, std::move(rejection.message));
  verdict.reason = rejection.reason;
  verdict.is_lasting = lasting == Lasting::Yes;
  return verdict;
}

// Most of these reasons are rejections of the same name.
RejectionReason rejection_for(const std::string& condition_reason) {
  if (condition_reason == "Suspended") return RejectionReason::QueueInactive;
  if (condition_reason == "Inadmissible") return RejectionReason::Misconfigured;
  if (condition_reason == "OutOfSync") return RejectionReason::FailedToStart;
  RejectionReason same = RejectionReason::Other;
  boost::describe::enum_from_string(condition_reason.c_str(), same);
  return same;
}

WorkerVerdict verdict_without_quota(const Condition& reserved, const Conditions& conditions) {
  if (reason::is_lasting(reserved.reason))
    return rejected({rejection_for(reserved.reason), reserved.message}, Lasting::Yes);
  WorkerVerdict full = answer(Answer::Full, reserved.message);
  if (reserved.reason == "AdmissionGated" &&
      conditions.is_true(condition::kBlockedOnPreemptionGates))
    full.victims = WorkerVerdict::Victims::Needed;
  if (reserved.reason == "WaitingForPreemptedWorkloads")
    full.victims = WorkerVerdict::Victims::Stopping;
  return full;
}

// A refused offer stands while it is made again, but may be days old when the next attempt begins.
bool stands(const remote::Refusal& refusal, const Workload* copy, int64_t attempt, SteadyTime now) {
  if (refusal.of_job) return now < refusal.retry_at;
  return copy == nullptr && (refusal.attempt == attempt || now < refusal.retry_at);
}

bool is_judged_without_agent(const Workload& copy) {
  const Conditions& conditions = copy.status.conditions;
  return conditions.find(condition::kQuotaReserved) != nullptr &&
         !conditions.is_true(condition::kAgent);
}

WorkerVerdict answer_of(const Worker& worker, const Workload& hub, int64_t attempt,
                        SteadyTime now) {
  if (worker.excluded) return rejected(*worker.excluded, Lasting::Yes);
  if (!worker.connected) return answer(Answer::Unreachable);
  if (!worker.same_as.empty())
    return rejected({RejectionReason::Misconfigured, "it is the same cluster as " + worker.same_as},
                    Lasting::No);
  if (worker.list_error) {
    // Its CRD may have been installed a moment ago.
    if (!worker.list_error_is_fresh) return answer(Answer::Awaited);
    return rejected({RejectionReason::KindNotServed, worker.list_error->message}, Lasting::Yes);
  }
  const Workload* copy = worker.workload_of(hub, attempt);
  const remote::Refusal* refusal = worker.refusal(hub);
  if (refusal != nullptr && stands(*refusal, copy, attempt, now))
    return rejected(refusal->rejection, worker.lacks_queue ? Lasting::Yes : Lasting::No);
  if (copy != nullptr && !worker.needs_agent.empty() && is_judged_without_agent(*copy))
    return rejected({RejectionReason::Misconfigured,
                     fmt::format("without kferry's agent, {}", worker.needs_agent)},
                    Lasting::Yes);
  if (copy != nullptr && !copy->meta.deleting) return verdict_in(copy->status);
  if (worker.rejected_alike != nullptr) return rejected(*worker.rejected_alike, Lasting::Yes);
  return answer(Answer::Awaited, worker.state->last_error);
}

}  // namespace

WorkerVerdict verdict_in(const WorkloadStatus& copy) {
  const Conditions& conditions = copy.conditions;
  if (const Condition* finished = conditions.if_true(condition::kFinished))
    return rejected({rejection_for(finished->reason), finished->message}, Lasting::No);
  const Condition* reserved = conditions.find(condition::kQuotaReserved);
  if (reserved == nullptr) return answer(Answer::Awaited);
  if (!reserved->status) return verdict_without_quota(*reserved, conditions);
  if (const Condition* evicted = conditions.if_true(condition::kEvicted))
    return answer(Answer::Full, evicted->message);
  if (const Condition* admitted = conditions.if_true(condition::kAdmitted)) {
    WorkerVerdict verdict = answer(Answer::Admitted);
    verdict.admitted_at = admitted->since;
    return verdict;
  }
  WorkerVerdict full =
      answer(Answer::Full, "quota is reserved, and its admission checks are pending");
  full.victims = WorkerVerdict::Victims::Stopped;
  full.needs_nodes = true;
  if (conditions.is_true(condition::kBlockedOnProvisioningGate)) {
    full.message = "quota is reserved, and it waits for its turn to request nodes";
    full.victims = WorkerVerdict::Victims::Needed;
    return full;
  }
  for (const CheckState& check : copy.checks) {
    if (check.state == CheckState::State::Pending && !check.message.empty())
      full.message += fmt::format("; {}: {}", check.name, check.message);
  }
  return full;
}

WorkerVerdict verdict_of(const Worker& worker, const Workload& hub, int64_t attempt,
                         SteadyTime now) {
  WorkerVerdict verdict = answer_of(worker, hub, attempt, now);
  verdict.cluster = worker.name;
  verdict.lost_for = worker.lost_for;
  // Kueue has one reason for a queue that is missing and for one that is inactive.
  if (verdict.reason == RejectionReason::Misconfigured && worker.queue_is_inactive)
    verdict.reason = RejectionReason::QueueInactive;
  return verdict;
}

}  // namespace kferry::dispatch
