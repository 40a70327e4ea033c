#include "common/workload/reconcile.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/form.h"
#include "common/jobs/group.h"
#include "common/workload/elastic.h"
#include "common/workload/pod_sets.h"
#include "common/workload/steps.h"

namespace kferry::workload {
namespace {

using jobs::Job;
using jobs::plan_of;
using jobs::warn_about;

// A failure that only repeats the one on record is written at most this often.
constexpr Duration kRepeatedFailureInterval = 1min;
// For how long an operator may take to stop the Pods of a job that has finished.
constexpr Duration kCleanUpTimeout = 30s;
constexpr Duration kUsualStart = 3s;

// The webhook has never seen it. Stopping it would lose its work, and free no quota.
bool predates_its_framework(const Job& job) {
  return job.adapter->traits.description != nullptr && job.adapter->traits.is_suspendable() &&
         job.started && !job.pod_sets_injected && !job.prebuilt &&
         job.managed_by == jobs::ManagedBy::ThisCluster &&
         !job.meta.annotations.contains(annotation::kCreatedSuspended);
}

// For a job that owns no Workload. `named` is the one of that name, if there is one.
Plan decide_job_without_workload(const Observation& seen, const Job& job, const Workload* named) {
  const jobs::FormAdapter& form = job.form_adapter();
  Plan cleanup = form.clean_up(job, nullptr, false, {});
  if (!cleanup.actions.empty() || !jobs::is_alive(job)) return cleanup;
  const std::string& ns = job.meta.key.ns;
  if (!seen.config.manages_namespace(ns, seen.listers.namespace_labels(ns))) return {};
  // An empty label names no queue, and the webhook has let such a job through.
  if (!job.prebuilt && job.meta.label(label::kQueueName).empty() && !seen.config.manages_unlabelled)
    return {};
  const std::optional<Action> adoption = named != nullptr ? adopt(*named, job) : std::nullopt;
  // A hub that runs Kueue has moved a running job on to its next slice.
  if (adoption && job.elastic && named->replaces() && named->status.admitted())
    return plan_of(adoption);
  if (predates_its_framework(job))
    return warn_about(job, "NotQueued",
                      "It started before its kind was enabled, and holds no quota");
  Plan stopping = form.stop(job, nullptr, {"NoMatchingWorkload", "The job has no workload"});
  if (!stopping.actions.empty()) return stopping;
  if (adoption) return plan_of(adoption);
  if (!job.unsupported.empty()) return warn_about(job, "Unsupported", job.unsupported);
  if (std::optional<Plan> deferred = form.defer_workload(job, named, seen.now)) return *deferred;
  if (named != nullptr || job.prebuilt) return {};
  // The server would refuse the Workload, and the job is about to go too.
  if (const Namespace* own = seen.listers.namespaces.named(ns);
      own != nullptr && own->meta.deleting)
    return {};
  if (!job.on_hold.empty()) return job.adapter->show_waiting(job, seen.now);
  Result<Json> workload = workload_for(job, seen.listers, seen.config);
  if (workload)
    return plan_of(create(kinds::kWorkload, std::move(*workload), "create the workload"));
  Plan waiting = job.adapter->show_waiting(job, seen.now);
  waiting.events = warn_about(job, "ErrWorkloadCompose", workload.error().message).events;
  return waiting;
}

bool may_run(const Draft& draft) {
  return draft.status.reserved() && draft.status.admitted() && !draft.status.evicted() &&
         !draft.seen.meta.deleting;
}

jobs::StopCause cause_of_stop(const Workload& workload) {
  const Conditions& conditions = workload.status.conditions;
  if (workload.meta.deleting) return {"WorkloadDeleted", "The workload is being deleted"};
  if (const Condition* evicted = conditions.if_true(condition::kEvicted)) {
    return {"WorkloadEvictedDueTo" + evicted->reason, evicted->message};
  }
  if (const Condition* finished = conditions.if_true(condition::kFinished)) {
    return {"NoMatchingWorkload", finished->message};
  }
  return {"NotAdmitted", "The workload is not admitted"};
}

// The writes that start an admitted job in this cluster. If it cannot start, the draft says why.
Plan start_here(Draft& draft, const Job& job, const scheduler::Listers& listers) {
  if (job.managed_by == jobs::ManagedBy::Worker) {
    deactivate(draft, "AdmissionCheck",
               fmt::format("its job being managed by {} while its queue has no MultiKueue check",
                           kMultiKueue));
    return {};
  }
  if (!job.form_adapter().may_start_more(job) || job.meta.deleting) return {};
  if (!draft.seen.status.admitted() || !job.unsupported.empty() || draft.seen.awaits_recharge())
    return {};
  // A stop that was cut short is finished first, or the last admission's flavor would remain.
  if (!job.meta.annotation(annotation::kStopping).empty())
    return plan_of(job.adapter->stop(job, &draft.seen, {}));
  const auto placements = placements_of(draft.seen, listers);
  if (!placements) return {};
  Result<std::vector<Action>> start = job.form_adapter().start(job, draft.seen, *placements);
  if (start) return {.actions = std::move(*start)};
  finish(draft, "FailedToStart", start.error().message);
  return {};
}

Plan decide_for_job(Draft& draft, const Job& job, DispatchResult& dispatched,
                    const scheduler::Listers& listers) {
  const jobs::FormAdapter& form = job.form_adapter();
  Plan plan =
      form.clean_up(job, &draft.seen, dispatched.may_be_running, dispatched.members_running);
  if (!plan.actions.empty() || !jobs::is_alive(job)) return plan;
  // Its Pods first cease to show that those of the same names ran on a worker.
  const bool shows_a_copy = job.form == jobs::Form::PodOwner && !dispatched.for_job.actions.empty();
  if (!may_run(draft)) {
    plan = form.stop(job, &draft.seen, cause_of_stop(draft.seen));
  } else if (!dispatched.federated && draft.status.cluster_name.empty() && !shows_a_copy) {
    plan = start_here(draft, job, listers);
  }
  if (plan.actions.empty()) plan = std::move(dispatched.for_job);
  if (!plan.actions.empty()) return plan;
  // However long the hub's backlog kept it, one that has just got its quota is about to start.
  if (job.managed_by == jobs::ManagedBy::Worker && !job.started && dispatched.federated &&
      draft.status.reserved() && !draft.status.evicted() &&
      draft.wait_until(draft.status.reserved_since() + kUsualStart))
    return {};
  plan = job.adapter->show_waiting(job, draft.now);
  if (plan.wake_after) draft.extras.wake_in(*plan.wake_after);
  return plan;
}

// Whether nothing runs on the Workload's quota, as far as we are the ones to say so.
bool is_idle(const Workload& workload, const Job* job, const DispatchResult& dispatched) {
  if (dispatched.may_be_running) return false;
  // Its hub is taking it away, and deletes the Workload even if a Pod never stops.
  if (job != nullptr && job->terminating && workload.is_copy() && !workload.spec.active)
    return false;
  if (job != nullptr) return job->stopped();
  // Any other Workload without a job of ours belongs to a controller that releases it.
  return workload.is_copy() && workload.owner() == nullptr;
}

// Removing the finalizer, and the Workload itself once it has no use.
std::optional<Action> clean_up(const Workload& workload, const Job* job, bool obsolete,
                               const DispatchResult& dispatched, bool awaits_count) {
  const bool ended = workload.status.finished() || workload.meta.deleting;
  if (job != nullptr && obsolete && !workload.meta.deleting) {
    return remove(kinds::kWorkload, workload.meta, {}, "replace the outdated workload");
  }
  if (dispatched.may_be_running || !(ended || obsolete)) return {};
  if (job != nullptr && job->form_adapter().needs_workload(*job)) return {};
  // A group's Pods may have been deleted with the policy Orphan. Without owners and our finalizer,
  // its Workload would look like one that is yet to be adopted.
  if (!ended && workload.is_group() && !workload.is_copy())
    return remove(kinds::kWorkload, workload.meta, {}, "delete the abandoned workload");
  // One that is being deleted is counted without delay.
  if (workload.meta.has_finalizer(finalizer::kInUse) && !awaits_count) {
    return drop_finalizer(kinds::kWorkload, workload.meta, finalizer::kInUse);
  }
  if (job != nullptr && !workload.meta.deleting && job->form_adapter().is_new_run(*job, workload))
    return remove(kinds::kWorkload, workload.meta, {}, "replace the finished workload");
  // A finished one is left to the garbage collector, and a copy to its hub.
  if (ended || workload.is_copy()) return {};
  return remove(kinds::kWorkload, workload.meta, {}, "delete the abandoned workload");
}

void enforce_time_limits(Draft& draft, const Job* job, const DispatchResult& dispatched,
                         const Observation& seen) {
  const PodsReadyConfig& readiness = seen.config.pods_ready;
  // A worker times its own copy. The hub needs to know of readiness only if others wait for it.
  const bool runs_here = !dispatched.federated || dispatched.stood_in_for;
  if (job != nullptr && readiness.enabled && (runs_here || readiness.block_admission)) {
    const bool is_ready = dispatched.stood_in_for ? dispatched.stand_in_is_ready : job->pods_ready;
    // The hub cannot see which of its Pods only wait for quota.
    const bool grows_elsewhere = !runs_here && draft.seen.is_elastic() &&
                                 draft.status.conditions.is_true(condition::kPodsReady);
    track_readiness(draft, is_ready || grows_elsewhere || runs_all_it_may(draft.seen, seen.pods));
  }
  if (runs_here) enforce_readiness(draft, readiness);
  enforce_execution_time(draft);
}

void check_nodes(Draft& draft, const Job* job, const Observation& seen) {
  track_nodes(draft, seen.pods, seen.listers);
  if (draft.status.unhealthy_nodes.empty()) return;
  if (job == nullptr || job->form_adapter().replaces_pods(*job)) return;
  // A Pod that has been sent to its node cannot be sent to another, and nobody makes a new one.
  const auto was_sent = [](const fit::Pod* pod) { return pod->gates.empty(); };
  if (std::ranges::any_of(seen.pods, was_sent)) evict_for_failed_nodes(draft);
}

// For those who cannot see the Pods, or come after they are gone.
void report_last_failure(Draft& draft, std::span<const fit::Pod* const> pods) {
  const LastFailure* latest = nullptr;
  for (const fit::Pod* pod : pods) {
    if (pod->failure && (latest == nullptr || pod->failure->finished_at >= latest->finished_at))
      latest = pod->failure.get();
  }
  if (latest == nullptr) return;
  if (const std::optional<LastFailure> stored = LastFailure::of(draft.status.conditions)) {
    if (latest->finished_at < stored->finished_at) return;
    const bool repeats = latest->container == stored->container &&
                         latest->exit_code == stored->exit_code && latest->reason == stored->reason;
    const bool costs_a_write = draft.status == draft.seen.status;
    if (repeats && costs_a_write &&
        latest->finished_at < stored->finished_at + kRepeatedFailureInterval)
      return;
  }
  latest->store(draft.status.conditions, draft.now);
}

// A hub keeps a finished copy only if nothing of it runs, since it holds no quota.
void report_pods_left_running(Draft& draft, std::span<const fit::Pod* const> pods) {
  const Condition* finished = draft.status.conditions.if_true(condition::kFinished);
  if (finished == nullptr || !draft.seen.is_copy() ||
      std::ranges::none_of(pods, &fit::Pod::is_live) ||
      draft.wait_until(finished->since + kCleanUpTimeout))
    return;
  draft.set(condition::kPodsLeftRunning, true, "NotCleanedUp",
            "The job has finished, but some of its Pods have not");
}

// Whether a finished Workload has been kept for long enough. A copy is its hub's to remove.
bool has_expired(Draft& draft, const Config& config) {
  const Condition* finished = draft.status.conditions.if_true(condition::kFinished);
  return finished != nullptr && config.keep_finished && !draft.seen.is_copy() &&
         !draft.seen.meta.deleting && !draft.wait_until(finished->since + *config.keep_finished);
}

// The operator on the hub, which would delete it, leaves a dispatched job alone.
std::optional<Action> enforce_ttl(Draft& draft, const Job* job) {
  const Condition* finished = draft.status.conditions.if_true(condition::kFinished);
  if (finished == nullptr || job == nullptr || !job->ttl || !job->outcome || job->meta.deleting ||
      draft.wait_until(finished->since + *job->ttl))
    return {};
  return remove(job->kind(), job->meta, {.only_this_version = true}, "delete the expired job");
}

// Not one that a person has deactivated, who may mean to resume it. A copy is its hub's to remove.
std::optional<Action> expire_deactivated(Draft& draft, const Job* job, const Config& config) {
  const Condition* evicted = draft.status.conditions.if_true(condition::kEvicted);
  if (!config.keep_deactivated || job == nullptr || !job->adapter->traits.is_suspendable() ||
      job->meta.deleting || draft.seen.spec.active || draft.seen.is_copy() ||
      draft.status.reserved() || evicted == nullptr ||
      !evicted->reason.starts_with("DeactivatedDueTo") ||
      draft.wait_until(evicted->since + *config.keep_deactivated))
    return {};
  return remove(job->kind(), job->meta, {.only_this_version = true}, "delete the deactivated job");
}

// Its owners were deleted with the policy Orphan, so the garbage collector will leave it.
bool is_orphan(const Workload& workload, const Job* job) {
  if (workload.owner() != nullptr) return false;
  if (!workload.meta.label(label::kJobUid).empty()) return true;
  // A group's has no such label. One that is yet to be adopted lacks our finalizer.
  return job == nullptr && workload.is_group() && !workload.is_copy() &&
         workload.meta.has_finalizer(finalizer::kInUse);
}

// Steps 1 to 4. Each reads the draft as the steps before it have left it.
void reconcile_quota(Undispatched& state, const Observation& seen) {
  Draft& draft = state.draft;
  const Job* job = state.job;
  const Workload& workload = draft.seen;

  // 1. Take over what the job says. If that finishes the Workload, no later step gives it quota.
  JobSync& sync = state.sync;
  if (job != nullptr) {
    sync = sync_with_job(draft, *job);
    ask_for_recharge(draft, *job, seen.listers);
  } else {
    sync.obsolete = seen.owner_is_watched && jobs::was_made_for_job(workload);
    if (seen.decision.is_replaced)
      finish(draft, "WorkloadSliceReplaced", "A larger slice has taken its place");
  }
  if (is_orphan(workload, job))
    finish(draft, "OwnerNotFound", "The workload's owner no longer exists");
  sync_priority(draft, job, seen.listers);

  // 2. Find failed nodes, so that step 3 can tell whether the scheduler replaced the right ones.
  check_nodes(draft, job, seen);

  // 3. Write down what the scheduler decided, unless that was for a spec which step 1 is changing.
  // Even on hold an admission is written, or the scheduler would never learn what became of it.
  const bool spec_stays = !sync.obsolete && draft.patch.empty();
  if (spec_stays && (sync.on_hold.empty() || seen.decision.admission))
    apply_decision(draft, seen.decision, seen.listers);
  state.provisioning = provision(draft, seen.provisioning, seen.listers);

  // 4. Evict for deactivation, a stopped queue or a check. Dispatch, which is step 5, then sees the
  // reservation and any eviction, and nominates workers in the write that reserves the quota.
  enforce(draft, seen.listers);
}

// Steps 6 to 9.
void reconcile_admission(Undispatched& state, const DispatchResult& dispatched,
                         const Observation& seen) {
  Draft& draft = state.draft;
  const std::string& on_hold = state.sync.on_hold;

  // 6. Admit. Dispatch may just have made the last check ready.
  if (on_hold.empty()) sync_admitted(draft, seen.listers);

  // 7. Time limits count from the admission, and are the last cause of an eviction but for a hold.
  enforce_time_limits(draft, state.job, dispatched, seen);

  // 8. Release and requeue, in the same write as an eviction that had nothing to stop.
  if (draft.status.reserved() && draft.status.evicted() &&
      is_idle(draft.seen, state.job, dispatched) && !resize_before_release(draft, state.job))
    release_quota(draft);
  sync_requeued(draft, seen.listers);

  // 9. Hold after the release, which would otherwise put the Workload back into the queue.
  if (state.job != nullptr) hold(draft, on_hold.empty() ? dispatched.on_hold : on_hold);
  resize(draft, state.job, dispatched, seen);
}

}  // namespace

std::variant<Plan, Undispatched> decide_before_dispatch(const Observation& seen) {
  const Job* owner = nullptr;
  Plan for_others;
  for (const Job* job : seen.jobs) {
    if (seen.workload != nullptr && job->owns(*seen.workload)) {
      owner = job;
      continue;
    }
    for_others = decide_job_without_workload(seen, *job, seen.workload);
    if (!for_others.actions.empty()) return for_others;
  }
  if (seen.workload == nullptr) return for_others;

  Draft draft(*seen.workload, seen.now);
  if (owner != nullptr && owner->form_adapter().takes_events(*owner) && !draft.seen.is_copy()) {
    draft.job_kind = &owner->kind();
    draft.job_meta = &owner->meta;
  }
  Undispatched state{
      .draft = std::move(draft), .job = owner, .warnings = std::move(for_others.events)};
  reconcile_quota(state, seen);
  return state;
}

Plan decide_after_dispatch(const Observation& seen, Undispatched state, DispatchResult dispatched) {
  reconcile_admission(state, dispatched, seen);
  Draft& draft = state.draft;
  const Workload& workload = draft.seen;

  // 10. Find the write to the job while the draft is open: a job that cannot start finishes it.
  Plan next;
  if (state.job == nullptr) {
    next = std::move(dispatched.for_job);  // It is another controller's.
  } else if (!state.sync.obsolete) {
    next = decide_for_job(draft, *state.job, dispatched, seen.listers);
  }
  if (next.actions.empty()) next = plan_of(std::move(dispatched.deletion_record));

  // 11. Report on the Pods last, since a repeated failure only rides along with another change.
  report_last_failure(draft, seen.pods);
  report_pods_left_running(draft, seen.pods);
  const bool is_leaving =
      workload.meta.deleting && !dispatched.may_be_running &&
      (state.job == nullptr || !state.job->form_adapter().needs_workload(*state.job));
  const bool awaits_count = dispatched.metering && meter(draft, *dispatched.metering, is_leaving);
  const bool expired = has_expired(draft, seen.config);
  std::optional<Action> job_removal = enforce_ttl(draft, state.job);
  if (!job_removal) job_removal = expire_deactivated(draft, state.job, seen.config);

  // 12. Choose the write: to the Workload, else to the job, else the Workload's removal.
  if (dispatched.write_can_wait > Duration{} && draft.patch.empty() && !seen.decision.preemption)
    return {.wake_after = dispatched.write_can_wait};
  Plan own = draft.plan();
  if (!own.actions.empty()) return own;
  if (next.actions.empty() && !state.provisioning.actions.empty())
    next = std::move(state.provisioning);
  if (next.actions.empty())
    next = plan_of(clean_up(workload, state.job, state.sync.obsolete, dispatched, awaits_count));
  if (next.actions.empty()) next = plan_of(std::move(job_removal));
  if (next.actions.empty() && expired &&
      (awaits_count || !workload.meta.has_finalizer(finalizer::kInUse)))
    next = plan_of(remove(kinds::kWorkload, workload.meta, {}, "delete the finished workload"));
  if (next.actions.empty()) next.events = std::move(state.warnings);
  next.wake_after = own.wake_after;
  return next;
}

}  // namespace kferry::workload
