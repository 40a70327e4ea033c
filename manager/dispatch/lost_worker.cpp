// Decides for how long a job waits for a worker that is out of sight.
#include "common/api/names.h"
#include "common/jobs/form.h"
#include "manager/dispatch/phases.h"
#include "manager/remote/job_writes.h"

namespace kferry::dispatch {
namespace {

// For the agent to notice that the Lease has lapsed, and for its writes to reach the Pods.
constexpr Duration kFenceMargin = 30s;

struct Silence {
  Duration length;
  std::string_view how;
  // The hub reaches the worker, and so may be renewing its Lease for other jobs.
  bool is_partial = false;
};

std::optional<Silence> silence_of(const Pass& pass) {
  const Worker& worker = pass.seen.placed;
  if (worker.hides_namespace)
    return Silence{worker.lost_for, "has not let the hub into the namespace", true};
  if (!worker.connected) return Silence{worker.lost_for, "has been unreachable"};
  if (worker.is_blind())
    return Silence{worker.at_server_for, "has not let the hub see the job", true};
  const remote::Attempt attempt = pass.attempt();
  if (attempt.workload != nullptr || attempt.job != nullptr) return {};
  // A kubeconfig that was pointed at another cluster makes a running copy look deleted.
  const std::string& server = pass.state.server;
  if (server.empty() || server == worker.server || may_run_twice(pass.seen)) return {};
  return Silence{worker.at_server_for, "has led to another server, without the job,"};
}

bool is_fenced(const Pass& pass, const Silence& silence) {
  return !silence.is_partial && on_worker_lost(pass.seen.job->meta, pass.seen.policy) ==
                                    DispatchPolicy::OnWorkerLost::Fence;
}

// The silence after which the job may start elsewhere. Nothing if there is none.
std::optional<Duration> time_to_give_up(const Pass& pass, const Silence& silence) {
  if (is_fenced(pass, silence) && pass.state.fence_after)
    return *pass.state.fence_after + remote::grace_period_of(pass.draft.seen) + kFenceMargin;
  // A fence that no agent has accepted is as good as no policy.
  if (may_run_twice(pass.seen) ||
      on_worker_lost(pass.seen.job->meta, nullptr) == DispatchPolicy::OnWorkerLost::Redispatch)
    return Duration{};
  return {};
}

void give_up(Pass& pass, const std::string& why) {
  if (pass.seen.deletion_record) {
    leave_to_deletion_record(pass);
    return;
  }
  retry(pass, "WorkerLost", "Admitting remote lost: " + why);
  end_attempt(pass, DispatchCause::GivenUp, why);
}

void wait_past_timeout(Pass& pass, const Silence& silence) {
  const std::string& worker = pass.seen.placed.name;
  const std::string what = fmt::format("{} {} for {}", worker, silence.how,
                                       format_duration(pass.seen.worker_lost_timeout));
  const std::optional<Duration> limit = time_to_give_up(pass, silence);
  if (!limit) {
    const std::string_view why = is_fenced(pass, silence)
                                     ? "no agent there has agreed to stop the job"
                                     : "the job may still be running there";
    pass.state.enter(
        DispatchPhase::Lost, DispatchCause::None,
        fmt::format("{}, and {}, so the hub waits. If it is dead: kubectl kferry abandon {}", what,
                    why, worker));
  } else if (silence.length < *limit) {
    pass.state.enter(DispatchPhase::Lost, DispatchCause::None,
                     fmt::format("{}; after {} its agent must have stopped the job", what,
                                 format_duration(*limit)));
    pass.draft.extras.wake_in(*limit - silence.length);
  } else {
    give_up(pass, what);
  }
}

}  // namespace

void leave_to_deletion_record(Pass& pass) {
  pass.needs_deletion_record = pass.seen.deletion_record.has_value();
  pass.progress = {.may_be_running = pass.needs_deletion_record};
}

bool wait_if_out_of_sight(Pass& pass) {
  const std::optional<Silence> silence = silence_of(pass);
  if (!silence) return false;
  const Observation& seen = pass.seen;
  const Meta& meta = pass.draft.seen.meta;
  if (pass.status.finished() && !meta.has_finalizer(finalizer::kInUse)) return true;
  const bool is_abandoned =
      parse_integer(meta.annotation(annotation::kAbandonedAttempt)) == pass.state.attempt;
  // A deletion waits until the worker is lost, and no longer, whatever the policy.
  pass.awaits_worker = seen.job != nullptr && !pass.status.finished() && !is_abandoned &&
                       pass.state.phase != DispatchPhase::Lost &&
                       silence->length < seen.worker_lost_timeout;
  // A new group may have the name of one that was deleted.
  if (seen.job == nullptr || seen.job->meta.deleting ||
      (pass.status.finished() && seen.job->form_adapter().is_new_run(*seen.job, pass.draft.seen))) {
    leave_to_deletion_record(pass);
    if (pass.awaits_worker) {
      pass.progress.may_be_running = true;
      pass.draft.extras.wake_in(seen.worker_lost_timeout - silence->length);
    }
    return true;
  }
  pass.progress = {.may_be_running = true};
  if (is_abandoned && !seen.placed.untried) {
    give_up(pass, seen.placed.name + " was abandoned by an operator");
    return true;
  }
  // This manager has only just started, and the worker may be back.
  if (is_abandoned) pass.draft.extras.wake_in(1s);
  if (silence->length < seen.worker_lost_timeout) {
    pass.draft.extras.wake_in(seen.worker_lost_timeout - silence->length);
  } else {
    wait_past_timeout(pass, *silence);
  }
  return true;
}

}  // namespace kferry::dispatch
