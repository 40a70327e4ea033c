// The phases Placed, Stopping and Lost.
#include <algorithm>
#include <array>

#include "common/api/last_failure.h"
#include "common/api/names.h"
#include "common/workload/steps.h"
#include "manager/dispatch/phases.h"

namespace kferry::dispatch {
namespace {

using remote::Attempt;

constexpr size_t kLongestQuote = 600;

void take_last_failure(Pass& pass, const Attempt& attempt) {
  if (attempt.workload == nullptr) return;
  std::optional<LastFailure> failure = LastFailure::of(attempt.workload->status.conditions);
  if (!failure) return;
  failure->cluster = attempt.worker.name;
  failure->store(pass.status.conditions, pass.draft.now);
}

// Returns false, and does nothing, unless the hub's job or its copy has finished.
bool wind_up_if_finished(Pass& pass, const Attempt& attempt) {
  const jobs::Job* job = pass.seen.job;
  const jobs::JobPtr& finished = attempt.worker.state->history.finished;
  const bool copy_has_finished =
      finished && remote::attempt_of(finished->meta, attempt.hub) == attempt.number;
  if (job == nullptr) return false;
  if (!job->outcome) {
    if (job->meta.deleting || !copy_has_finished) return false;
    pass.progress = {.may_be_running = true, .copy = finished.get()};
    return true;
  }
  if (!attempt.hub.meta.has_finalizer(finalizer::kInUse)) return true;
  // The end may be an earlier attempt's, while this one still runs.
  if (attempt.worker.connected) {
    // A copy that has yet to show can start for as long as its Workload is there.
    const bool may_show = !copy_has_finished && !attempt.worker.is_blind() &&
                          (attempt.worker.busy || attempt.workload != nullptr);
    pass.progress.may_be_running =
        attempt.job == nullptr
            ? may_show
            : pass.adapter.is_one_object() && !attempt.job->outcome && !attempt.job->meta.deleting;
  } else if (!copy_has_finished) {
    leave_to_deletion_record(pass);
  }
  return true;
}

// What the three phases begin with. It deals with an attempt that has finished or is out of sight,
// and returns true for any other.
bool reconcile_visibility(Pass& pass, const Attempt& attempt) {
  take_last_failure(pass, attempt);
  if (wind_up_if_finished(pass, attempt) || wait_if_out_of_sight(pass)) return false;
  if (attempt.workload != nullptr || attempt.job != nullptr) record_server(pass, pass.seen.placed);
  // The worker is not dead after all, and `abandon` must not apply to its next outage.
  if (attempt.hub.meta.annotations.contains(annotation::kAbandonedAttempt))
    pass.draft.patch.edit_at("metadata.annotations").edit(annotation::kAbandonedAttempt) = nullptr;
  return true;
}

// The job never existed there and never will, and the hub's has not been marked as started.
bool was_cleanly_refused(const Pass& pass, const Attempt& attempt) {
  if (attempt.refusal() == nullptr || attempt.job != nullptr || !attempt.is_settled()) return false;
  return attempt.workload != nullptr && attempt.workload->owner() == nullptr &&
         !pass.seen.job->started && pass.check() != nullptr;
}

// Keeps the hub's quota and place: nothing ran, so there is nothing to evict.
void offer_again(Pass& pass, const Rejection& refusal) {
  const std::string worker = pass.state.cluster;
  const std::string message = fmt::format("{} refused the job: {}", worker, refusal.message);
  pass.check()->set(CheckState::State::Pending, message, pass.draft.now);
  pass.draft.set(condition::kAdmitted, false, "UnsatisfiedAdmissionChecks", message);
  pass.draft.record_event(Event::Type::Warning, "MultiKueue", message, workload::EventTarget::Both);
  set_delayed_topology(pass.status, PodSetAssignment::Delayed::Pending);
  pass.status.cluster_name.clear();
  pass.state = {.attempt = pass.state.attempt, .rejection = pass.state.rejection};
  pass.state.enter(DispatchPhase::Pending, DispatchCause::None, "",
                   {{worker, Answer::Rejected, refusal.reason, refusal.message}});
}

// The worker admitted it a moment before the hub did, so its clock runs out first.
bool ran_out_of_time(const Attempt& attempt) {
  if (attempt.workload == nullptr || !attempt.workload->status.evicted()) return false;
  return attempt.workload->status.conditions.reason(condition::kEvicted)
      .ends_with("MaximumExecutionTimeExceeded");
}

enum class Drain { None, Evicts, LeavesToFinish, IsBlocked };

Drain drain_of(const Observation& seen) {
  if (!seen.placed.draining) return Drain::None;
  // A Pod ends where it is, and only an owner makes another.
  if (!seen.job->adapter->traits.restartable && !seen.job->meta.controller)
    return Drain::LeavesToFinish;
  // It leaves with its first group.
  if (seen.first_group) return Drain::None;
  return seen.placed.draining_by_force || seen.can_run_elsewhere ? Drain::Evicts : Drain::IsBlocked;
}

struct Obstacle {
  std::string cause;
  std::string message;
};

std::optional<Obstacle> why_it_cannot_go_on(const Pass& pass, const Attempt& attempt) {
  const std::string& worker = attempt.worker.name;
  if (const Rejection* refusal = attempt.refusal()) {
    return {{std::string(name_of(refusal->reason)) + "OnWorker",
             fmt::format("{} could not run the job: {}", worker, refusal->message)}};
  }
  const Workload* copy = attempt.workload;
  if (copy != nullptr && copy->status.evicted()) {
    const Condition& evicted = *copy->status.conditions.find(condition::kEvicted);
    // It becomes a metric's label, and a worker may say anything.
    constexpr std::array<std::string_view, 5> kKnown{"Preempted", "Deactivated", "AdmissionCheck",
                                                     "ClusterQueueStopped", "LocalQueueStopped"};
    const auto known = std::ranges::find_if(
        kKnown, [&](std::string_view each) { return evicted.reason.starts_with(each); });
    return {{fmt::format("{}OnWorker", known != kKnown.end() ? *known : "Evicted"),
             fmt::format("The workload was evicted on \"{}\" ({}): {}", worker, evicted.reason,
                         bounded(evicted.message, kLongestQuote))}};
  }
  const bool workload_is_gone =
      copy == nullptr || copy->meta.deleting || !copy->status.admission ||
      copy->status.conditions.reason(condition::kFinished) == "OwnerNotFound";
  if (workload_is_gone || pass.adapter.is_copy_gone(attempt)) {
    return {
        {"CopyRemoved",
         fmt::format("Admitting remote no longer exists: the copy on \"{}\" was removed", worker)}};
  }
  if (drain_of(pass.seen) != Drain::Evicts) return {};
  return {{"WorkerDrained", worker + " is being drained"}};
}

void update_cause(Pass& pass, const Attempt& attempt) {
  using enum DispatchCause;
  DispatchState& state = pass.state;
  const std::string& error = attempt.worker.state->last_error;
  const std::string_view write = pass.adapter.pending_write(attempt);
  const Drain drain = drain_of(pass.seen);
  if (drain == Drain::IsBlocked) {
    state.enter(state.phase, BlocksDrain,
                "the worker is being drained, but no other cluster could take the job");
  } else if (!error.empty() && !write.empty()) {
    state.enter(state.phase, CannotWrite,
                fmt::format("cannot {} yet: {}", write, bounded(error, kLongestQuote)));
  } else if (drain == Drain::LeavesToFinish) {
    state.enter(state.phase, LeftToFinish,
                "the worker is being drained, but a Pod without an owner is left to finish");
  } else if (const std::optional<Move>& move = pass.seen.move;
             move && move->state == Move::State::Full) {
    state.enter(state.phase, AwaitsMove,
                fmt::format("it moves to {} as soon as that has room", move->to));
  } else if (state.cause != None && (attempt.job != nullptr || state.cause != CannotWrite)) {
    state.enter(state.phase);
  }
}

// The worker's agent limits how often it changes.
void take_pod_problem(Pass& pass, const Attempt& attempt) {
  Conditions& conditions = pass.status.conditions;
  const Condition* theirs =
      attempt.workload != nullptr
          ? attempt.workload->status.conditions.if_true(condition::kPodProblem)
          : nullptr;
  if (theirs == nullptr) {
    conditions.remove(condition::kPodProblem);
    return;
  }
  const bool is_news = conditions.reason(condition::kPodProblem) != theirs->reason;
  const std::string message = fmt::format("On {}: {}", attempt.worker.name,
                                          bounded(printable(theirs->message), kLongestQuote));
  conditions.set(condition::kPodProblem, true, theirs->reason, message, pass.draft.now, 0);
  if (is_news)
    pass.draft.record_event(Event::Type::Warning, theirs->reason, message,
                            workload::EventTarget::Job);
}

void keep_running(Pass& pass, const Attempt& attempt) {
  take_pod_problem(pass, attempt);
  update_cause(pass, attempt);
  // choose() does this too, but not if Kueue chose the worker before we took its place.
  set_delayed_topology(pass.status, PodSetAssignment::Delayed::Ready);
  if (attempt.job != nullptr && pass.adapter.is_one_object() &&
      !pass.adapter.keeps_reclaimable_pods(*attempt.job))
    pass.status.reclaimable_pods = attempt.job->reclaimable_in(attempt.hub);
  pass.progress = pass.adapter.progress(attempt);
}

void wait_for_copy_to_stop(Pass& pass, const Attempt& attempt) {
  if (attempt.job == nullptr && attempt.workload == nullptr && !attempt.worker.busy) {
    end_attempt(pass, DispatchCause::None, "its copy on " + attempt.worker.name + " has stopped");
    return;
  }
  pass.progress = pass.adapter.progress(attempt);
  // The state of a Workload that is being deleted is not worth a write.
  if (!pass.status.evicted() || attempt.hub.meta.deleting) return;
  const std::string& error = attempt.worker.state->last_error;
  if (error.empty()) {
    pass.state.enter(DispatchPhase::Stopping, DispatchCause::None,
                     "waiting for its copy there to stop");
  } else {
    pass.state.enter(DispatchPhase::Stopping, DispatchCause::CannotWrite,
                     "cannot stop its copy there yet: " + bounded(error, kLongestQuote));
  }
}

}  // namespace

void retry(Pass& pass, const std::string& cause, const std::string& why) {
  if (!pass.is_wanted()) return;
  if (CheckState* check = pass.check()) {
    check->set(CheckState::State::Retry, why, pass.draft.now);
    workload::enforce_checks(pass.draft, cause);
  }
  // The check may have been deleted from under the running job.
  workload::evict(pass.draft, {.reason = "AdmissionCheck", .cause = cause, .message = why});
}

void end_attempt(Pass& pass, DispatchCause cause, const std::string& why) {
  const Condition* evicted = pass.status.conditions.if_true(condition::kEvicted);
  const std::string whole = evicted != nullptr ? fmt::format("{}. {}", why, evicted->message) : why;
  pass.progress = pass.adapter.end_with(pass.attempt(), whole).value_or(remote::Progress{});
  const jobs::Job* job = pass.seen.job;
  // The state of a Workload on its way out is not worth a write.
  if (pass.progress.may_be_running || job == nullptr || job->meta.deleting) return;
  pass.status.conditions.remove(condition::kPodProblem);
  if (!pass.adapter.keeps_reclaimable_pods(*job)) pass.status.reclaimable_pods.clear();
  // A worker that was lost, or could not start it, has nothing to go back to.
  const bool was_refused = pass.attempt().refusal() != nullptr;
  const bool has_run = cause == DispatchCause::None && !was_refused;
  pass.state = {.attempt = pass.state.attempt,
                .rejection = was_refused ? pass.state.rejection : RejectionHistory{},
                .ran_on = has_run ? pass.state.cluster : ""};
  pass.state.enter(DispatchPhase::Pending, cause, why);
}

void reconcile_placed(Pass& pass) {
  const Attempt attempt = pass.attempt();
  if (!reconcile_visibility(pass, attempt)) return;
  if (!pass.is_wanted()) {
    wait_for_copy_to_stop(pass, attempt);
  } else if (was_cleanly_refused(pass, attempt)) {
    offer_again(pass, *attempt.refusal());
  } else if (std::optional<jobs::Outcome> outcome = pass.adapter.outcome_without_copy(attempt)) {
    pass.progress = {.may_be_running = true, .end = std::move(outcome)};
  } else if (ran_out_of_time(attempt)) {
    workload::deactivate_for_execution_time(pass.draft);
    keep_running(pass, attempt);
  } else if (const std::optional<Obstacle> problem = why_it_cannot_go_on(pass, attempt)) {
    if (attempt.refusal() != nullptr)
      pass.draft.record_event(Event::Type::Warning, "MultiKueue", problem->message);
    retry(pass, problem->cause, problem->message);
    wait_for_copy_to_stop(pass, attempt);
  } else {
    (evict_to_move(pass) ? wait_for_copy_to_stop : keep_running)(pass, attempt);
  }
}

void reconcile_stopping(Pass& pass) {
  const Attempt attempt = pass.attempt();
  if (!reconcile_visibility(pass, attempt)) return;
  // Only another writer of the status can have taken the eviction back.
  if (pass.is_wanted()) {
    pass.state.enter(DispatchPhase::Placed);
  } else {
    wait_for_copy_to_stop(pass, attempt);
  }
}

void reconcile_lost(Pass& pass) {
  // A worker that comes back with the job finished is not lost either.
  if (reconcile_visibility(pass, pass.attempt()) || pass.progress.copy != nullptr)
    pass.state.enter(DispatchPhase::Placed);
}

}  // namespace kferry::dispatch
