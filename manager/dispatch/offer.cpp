// The phase Offered: nominates workers, and chooses the first of them to admit the Workload.
#include <algorithm>

#include "common/api/fence.h"
#include "common/api/names.h"
#include "common/api/wanted_pods.h"
#include "common/workload/steps.h"
#include "manager/dispatch/nomination.h"
#include "manager/dispatch/phases.h"
#include "manager/dispatch/rejection.h"

namespace kferry::dispatch {
namespace {

// Workers usually answer together, so a partial tally is only written after this long.
constexpr Duration kVerdictsTimeout = 2s;
// For how long a worker that is preempting may be out of reach before another is let to.
constexpr Duration kPreemptorTimeout = 30s;

// For how long a worker may wait for new nodes before another is let to request them.
constexpr Duration kShortestTurn = 15min;

std::string why_never(const Pass& pass) {
  if (!pass.seen.owner_is_supported)
    return "The workload has no owner of a kind that can be dispatched";
  const jobs::Job* job = pass.seen.job;
  if (job == nullptr || job->managed_by != jobs::ManagedBy::ThisCluster) return "";
  return pass.adapter.why_not_dispatched(*job);
}

std::string why_not_ready(const Pass& pass) {
  const Observation& seen = pass.seen;
  // A hub that was built anew may have been given the same job again.
  const auto namesake = std::ranges::find(seen.workers, true, &Worker::has_unknown_namesake);
  if (namesake != seen.workers.end()) {
    return fmt::format(
        "waiting for a job of the same name on {}, which this hub has no record of, to end ({})",
        namesake->name, condition::kSweepHeld);
  }
  if (seen.workers_in_config == 0) return "the admission check has no MultiKueueConfig";
  if (std::string why = why_not_yet(pass.status, seen.check, *seen.job); !why.empty()) return why;
  if (seen.first_group && place_of(*seen.first_group).empty())
    return "waiting for its first group to be placed";
  return "";
}

// The number of the attempt that is under way, or that the first nomination will begin.
int64_t current_attempt(const Pass& pass) {
  const DispatchState& stored = pass.draft.seen.status.dispatch;
  // An external dispatcher's nominations come and go as it likes, so they cannot mark an attempt.
  const bool is_new =
      pass.seen.dispatcher == Dispatcher::External
          ? !pass.draft.seen.status.reserved() || !stored.cluster.empty() || stored.attempt == 0
          : pass.status.nominated_clusters.empty() ||
                pass.draft.seen.status.nominated_clusters.empty();
  return stored.attempt + (is_new ? 1 : 0);
}

void choose(Pass& pass, const Worker& worker, int64_t attempt,
            std::span<const WorkerVerdict> verdicts) {
  std::vector<Verdict> rejections(verdicts.begin(), verdicts.end());
  std::erase_if(rejections, [](const Verdict& each) { return each.answer != Answer::Rejected; });
  // The worker may yet refuse the job, and the flavors that were tried must not come round again.
  const RejectionHistory tried =
      pass.state.rejection.flavors.empty() ? RejectionHistory{} : pass.state.rejection;
  pass.state = {.attempt = attempt,
                .cluster = worker.name,
                .rejection = tried,
                .copy = remote::short_uid_of(*worker.workload)};
  pass.state.enter(DispatchPhase::Placed, DispatchCause::None, "", std::move(rejections));
  record_server(pass, worker);
  pass.status.conditions.remove(condition::kAgent);
  if (worker.workload->status.conditions.is_true(condition::kAgent))
    pass.status.conditions.set(condition::kAgent, true, "Judged", "", pass.draft.now, 0);
  if (const std::optional<PodCounts> wanted = wanted_pods_in(worker.workload->status.conditions))
    store_wanted_pods(pass.status.conditions, *wanted, pass.draft.now);
  // When this matters, the copy will be out of sight.
  if (const std::optional<Fence> fence = Fence::of(*worker.workload))
    pass.state.fence_after = fence->after;

  const std::string message = fmt::format("The workload was admitted on \"{}\"", worker.name);
  pass.check()->set(CheckState::State::Ready, message, pass.draft.now);
  set_delayed_topology(pass.status, PodSetAssignment::Delayed::Ready);
  pass.status.cluster_name = worker.name;
  pass.status.nominated_clusters.clear();
  pass.progress = {.may_be_running = true};
  // A Job that has not waited at all has nothing to tell but its annotation kDispatchedTo.
  if (&pass.seen.job->kind() == &kinds::kJob &&
      pass.draft.seen.status.conditions.find(condition::kQuotaReserved) == nullptr)
    return;
  // Only on the job, since the Workload has `clusterName`.
  pass.draft.record_event(Event::Type::Normal, "MultiKueue", message, workload::EventTarget::Job);
}

// The worker refused the job, and the write that says so landed only after the next leader had
// created it there after all.
bool runs_after_its_refusal(const Worker& worker, const Workload& hub) {
  if (!worker.has_unknown_namesake || worker.job == nullptr || !hub.status.dispatch.ran_on.empty())
    return false;
  const int64_t attempt = remote::attempt_of(worker.job->meta, hub);
  return attempt > 0 && attempt + 1 >= hub.status.dispatch.attempt &&
         worker.job->meta.annotation(annotation::kCluster) == worker.name;
}

// A hub that was restored from a backup may find its job running further on than its own state.
bool take_back(Pass& pass) {
  const Workload& hub = pass.draft.seen;
  for (const Worker& worker : pass.seen.workers) {
    if (!remote::is_ahead_of_hub(worker.job, hub) && !runs_after_its_refusal(worker, hub)) continue;
    const int64_t attempt = remote::attempt_of(worker.job->meta, hub);
    if (worker.workload_of(hub, attempt) == nullptr) continue;
    choose(pass, worker, attempt, {});
    return true;
  }
  return false;
}

// The worker that has not been heard from yet may be the one that runs it.
bool awaits_first_contact(Pass& pass) {
  const Observation& seen = pass.seen;
  if (!seen.unverified_worker.empty()) return true;
  const bool may_be_restored = seen.job->meta.created < whole_seconds(seen.term_began);
  return may_be_restored && std::ranges::any_of(seen.workers, &Worker::untried) &&
         pass.draft.wait_until(seen.term_began + kFirstContactTimeout);
}

// A worker would reject the job while its namespace is a moment from being open.
bool awaits_opening(Pass& pass) {
  const std::vector<std::string>& nominees = pass.status.nominated_clusters;
  return std::ranges::any_of(pass.seen.workers, [&](const Worker& worker) {
    const bool is_candidate = nominees.empty() || std::ranges::count(nominees, worker.name) > 0;
    return is_candidate && pass.draft.wait_until(pass.draft.now + worker.opening_for);
  });
}

// What a worker says counts only if it was asked, or says no without being asked.
void discard_unasked(const WorkloadStatus& status, std::span<WorkerVerdict> verdicts) {
  for (WorkerVerdict& verdict : verdicts) {
    if (verdict.answer == Answer::Rejected || verdict.answer == Answer::Unreachable) continue;
    if (std::ranges::count(status.nominated_clusters, verdict.cluster) == 0)
      verdict = {{verdict.cluster, Answer::NotAsked}};
  }
}

std::optional<size_t> first_to_admit(std::span<const WorkerVerdict> verdicts) {
  std::optional<size_t> first;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].answer != Answer::Admitted) continue;
    if (!first || verdicts[i].admitted_at < verdicts[*first].admitted_at) first = i;
  }
  return first;
}

bool all_have_answered(Pass& pass, std::span<const WorkerVerdict> verdicts) {
  if (std::ranges::count(verdicts, Answer::Awaited, &Verdict::answer) == 0) return true;
  if (pass.draft.wait_until(offered_since(pass.status) + kVerdictsTimeout)) return false;
  return !awaits_busy_worker(pass, verdicts);
}

void give_turn(Pass& pass, const WorkerVerdict& worker) {
  pass.state.preemptor = worker.cluster;
  pass.state.provisions_since.reset();
  if (worker.needs_nodes) pass.state.provisions_since = whole_seconds(pass.draft.now);
}

// A request that is withdrawn loses its place in the cloud's own queue. So each turn is as long as
// all before it together, and one of them is long enough.
void pass_on_long_turn(Pass& pass, std::span<const WorkerVerdict> verdicts, size_t current) {
  const std::optional<WallTime> since = pass.state.provisions_since;
  for (size_t i = 1; since && i < verdicts.size(); ++i) {
    const WorkerVerdict& next = verdicts[(current + i) % verdicts.size()];
    if (!next.needs_nodes || next.victims != WorkerVerdict::Victims::Needed) continue;
    const Duration turn = std::max<Duration>(kShortestTurn, *since - offered_since(pass.status));
    if (!pass.draft.wait_until(*since + turn)) give_turn(pass, next);
    return;
  }
}

// Opens the gates for preemption and for provisioning on one worker at a time.
void update_preemptor(Pass& pass, std::span<const WorkerVerdict> verdicts, bool all_answered) {
  using enum WorkerVerdict::Victims;
  const auto current = std::ranges::find(verdicts, pass.state.preemptor, &Verdict::cluster);
  if (current != verdicts.end()) {
    if (current->victims != None)
      return pass_on_long_turn(pass, verdicts, static_cast<size_t>(current - verdicts.begin()));
    const bool is_away = current->answer == Answer::Unreachable;
    if (is_away && pass.draft.wait_until(pass.draft.now + kPreemptorTimeout - current->lost_for))
      return;
  }
  // One that is yet to answer may need no victims.
  if (!all_answered || pass.status.nominated_clusters != pass.draft.seen.status.nominated_clusters)
    return;
  const auto able = std::ranges::find(verdicts, Needed, &WorkerVerdict::victims);
  if (able != verdicts.end()) give_turn(pass, *able);
}

void store_verdicts(Pass& pass, std::span<const WorkerVerdict> verdicts, bool all_answered) {
  DispatchState& state = pass.state;
  const std::vector<std::string>& nominees = pass.status.nominated_clusters;
  if (pass.seen.dispatcher == Dispatcher::External && nominees.empty()) {
    state.enter(DispatchPhase::Offered, DispatchCause::NotReady,
                "waiting for the external dispatcher to nominate workers");
    return;
  }
  if (!all_answered) {
    state.enter(DispatchPhase::Offered, DispatchCause::AwaitingAnswers,
                "offered to " + join(nominees, ", "));
    return;
  }
  state.enter(DispatchPhase::Offered, DispatchCause::None, "", {verdicts.begin(), verdicts.end()});
  // Once for each round of offers. If no worker is merely full, an eviction is about to say more.
  const bool is_news = pass.draft.seen.status.dispatch.cause == DispatchCause::AwaitingAnswers;
  if (is_news && pass.draft.job_meta != nullptr &&
      std::ranges::count(verdicts, Answer::Full, &Verdict::answer) > 0)
    pass.draft.record_event(Event::Type::Normal, "WaitingForWorker", state.detail(),
                            workload::EventTarget::Job);
}

}  // namespace

void reconcile_offered(Pass& pass) {
  if (awaits_earlier_run(pass)) return;
  if (!pass.has_federated_quota()) {
    // The state of a Workload that has ended is not worth a write.
    if (!pass.status.finished()) pass.state.enter(DispatchPhase::Pending);
    return;
  }
  if (!may_offer(pass)) return;

  const int64_t attempt = current_attempt(pass);
  std::vector<WorkerVerdict> verdicts;
  verdicts.reserve(pass.seen.workers.size());
  for (const Worker& worker : pass.seen.workers)
    verdicts.push_back(verdict_of(worker, pass.draft.seen, attempt, pass.seen.now));
  // The others must not count as having rejected it for the sake of a move that fails.
  if (const std::optional<Move>& move = pass.seen.move) {
    const auto target = std::ranges::find(verdicts, move->to, &Verdict::cluster);
    if (target != verdicts.end() && target->answer == Answer::Rejected)
      pass.move_obstacle = target->message;
    if (!pass.move_obstacle.empty()) return;
  }
  nominate(pass, verdicts);
  discard_unasked(pass.status, verdicts);
  if (const std::optional<size_t> winner = first_to_admit(verdicts)) {
    choose(pass, pass.seen.workers[*winner], attempt, verdicts);
    return;
  }

  if (attempt != pass.state.attempt) pass.state.preemptor.clear();
  if (!pass.status.nominated_clusters.empty()) pass.state.attempt = attempt;
  const bool all_answered = all_have_answered(pass, verdicts);
  update_preemptor(pass, verdicts, all_answered);
  store_verdicts(pass, verdicts, all_answered);
  evict_if_rejected(pass, verdicts);
}

bool may_offer(Pass& pass) {
  if (const std::string never = why_never(pass); !never.empty()) {
    pass.check()->set(CheckState::State::Rejected, never, pass.draft.now);
    workload::enforce_checks(pass.draft);
    return false;
  }
  if (!pass.seen.why_no_job.empty())
    pass.state.enter(DispatchPhase::Pending, DispatchCause::NotReady, pass.seen.why_no_job);
  if (!pass.is_wanted() || take_back(pass)) return false;
  if (awaits_first_contact(pass) || awaits_opening(pass)) return false;
  // Under an external dispatcher each reservation is an attempt, whether it is offered yet or not.
  if (pass.seen.dispatcher == Dispatcher::External) pass.state.attempt = current_attempt(pass);
  const std::string why = why_not_ready(pass);
  if (why.empty()) return true;
  if (pass.seen.dispatcher != Dispatcher::External) pass.status.nominated_clusters.clear();
  pass.state.enter(DispatchPhase::Pending, DispatchCause::NotReady, why);
  return false;
}

std::string why_not_yet(const WorkloadStatus& status, const std::string& check,
                        const jobs::Job& job) {
  for (const CheckState& each : status.checks) {
    if (each.name != check && each.state != CheckState::State::Ready)
      return "waiting for admission check " + each.name;
  }
  return job.foreign_gate.empty() ? "" : "waiting for scheduling gate " + job.foreign_gate;
}

bool may_run_twice(const Observation& seen) {
  return seen.job != nullptr &&
         on_worker_lost(seen.job->meta, seen.policy) == DispatchPolicy::OnWorkerLost::Redispatch;
}

void record_server(Pass& pass, const Worker& worker) {
  pass.state.server = may_run_twice(pass.seen) ? "" : worker.server;
}

void set_delayed_topology(WorkloadStatus& status, PodSetAssignment::Delayed state) {
  for (PodSetAssignment& each : status.admission->pod_sets) {
    if (each.delayed != PodSetAssignment::Delayed::No) each.delayed = state;
  }
}

}  // namespace kferry::dispatch
