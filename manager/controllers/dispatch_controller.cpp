#include "manager/controllers/dispatch_controller.h"

#include <algorithm>

#include "manager/dispatch/reconcile.h"

namespace kferry::manager {
namespace {

// Of the Workload's present attempt.
std::optional<workload::Metering::End> end_of(const Workload& workload, const jobs::Job* job,
                                              const dispatch::Worker* placed) {
  const DispatchState& state = workload.status.dispatch;
  // The end of a later attempt's job may be that of an earlier one, on a worker that was lost.
  const jobs::Job* own = state.cluster.empty() || state.attempt <= 1 ? job : nullptr;
  for (const jobs::Job* each :
       {placed != nullptr ? placed->job_of(workload, state.attempt) : nullptr, own}) {
    if (each != nullptr && each->outcome && each->ended_at && !workload.is_group())
      return {{*each->ended_at, each->outcome->success}};
  }
  const Workload* copy = placed != nullptr ? placed->workload_of(workload, state.attempt) : nullptr;
  const Condition* end =
      copy != nullptr ? copy->status.conditions.if_true(condition::kFinished) : nullptr;
  if (end == nullptr || (end->reason != "Succeeded" && end->reason != "Failed")) return {};
  return {{end->since, end->reason == "Succeeded"}};
}

}  // namespace

DispatchController::DispatchController(const Hub& hub, Workers& workers, Requeuer& requeuer,
                                       const UsageController& usage)
    : hub_(hub),
      core_(hub.core),
      workers_(workers),
      requeuer_(requeuer),
      usage_(usage),
      room_(hub, workers),
      holds_(hub, workers, room_) {
  room_.is_held_against = std::bind_front(&HoldController::is_held_against, &holds_);
  core_.set_dispatch_step(std::bind_front(&DispatchController::reconcile, this));
  core_.set_worker_check(std::bind_front(why_no_worker, std::cref(hub), std::cref(workers)));
  core_.workloads().on_change([this](const auto& change) { on_workload_event(change); });
  core_.jobs().on_change([this](const auto& change) { on_job_event(change); });
  core_.jobs().on_touch([this](const Key& key) {
    if (const Workload* workload = core_.workloads().find(key)) workers_.enqueue(*workload);
  });
}

workload::DispatchResult DispatchController::reconcile(workload::Draft& draft,
                                                       const jobs::Job* job) {
  std::optional<dispatch::Observation> seen = observe_dispatch(hub_, workers_, draft, job);
  workload::DispatchResult result;
  workload::Metering metering = usage_.metering();
  metering.ended = end_of(draft.seen, job, seen ? &seen->placed : nullptr);
  if (seen) {
    for (dispatch::Worker& worker : seen->workers) {
      worker.preference.is_held = holds_.is_held_against(worker.name, draft.seen);
      worker.is_claimed = room_.is_claimed_against(worker.name, draft.seen);
    }
    result = dispatch::reconcile(draft, *seen);
    if (seen->dispatcher == Dispatcher::BestFit) assume_usage(draft, *seen);
  }
  holds_.step(draft);
  result.metering = metering;
  return result;
}

// At once, and not when the write has landed, since other Workloads are decided meanwhile.
void DispatchController::assume_usage(const workload::Draft& draft,
                                      const dispatch::Observation& seen) {
  const Key& key = draft.seen.meta.key;
  const std::vector<std::string>& nominees = draft.status.nominated_clusters;
  if (nominees.size() > 1 && nominees.size() < seen.workers.size()) requeuer_.await_room(key);
  for (const dispatch::Worker& worker : seen.workers) {
    const auto found = workers_.all.find(worker.name);
    if (found == workers_.all.end() || !found->second.reconciler) continue;
    clusters::QuotaEstimate& quota = found->second.reconciler->quota_estimate();
    if (std::ranges::count(nominees, worker.name) == 0) {
      if (!seen.move || seen.move->to != worker.name) quota.cease_to_expect(key);
    } else if (worker.has_room &&
               std::ranges::count(draft.seen.status.nominated_clusters, worker.name) == 0) {
      quota.expect(draft.seen, *draft.status.admission);
    }
  }
}

void DispatchController::enqueue_all() {
  for (const Workload* workload : core_.workloads().all()) {
    const WorkloadStatus& status = workload->status;
    const bool is_local = status.checks.empty() && status.dispatch.phase == DispatchPhase::None;
    if (status.finished() || is_local) continue;
    core_.enqueue(workload->meta.key);
    workers_.enqueue(*workload);
  }
  core_.recheck_workers();
  holds_.review_soon();
}

void DispatchController::on_workload_event(const kube::Cache<Workload>::Change& change) {
  if (change.before) workers_.enqueue(*change.before);
  if (change.after) workers_.enqueue(*change.after);
  track_owners(change);
  // A deactivation counts the back-offs anew, and old refusals must not come round again.
  if (change.before && change.after &&
      change.after->status.requeue_count < change.before->status.requeue_count) {
    for (auto& [name, worker] : workers_.all) {
      if (worker.states.find(change.after.get()).refusal)
        worker.states.of(*change.after).refusal.reset();
    }
  }
  if (!change.after || change.after->status.finished()) on_workload_end(change);
}

void DispatchController::on_workload_end(const kube::Cache<Workload>::Change& change) {
  const Key& key = change.key();
  const DispatchState& state = change.either().status.dispatch;
  const bool was_deleted = !change.after && (change.final_version || change.before->meta.deleting);
  for (auto& [name, worker] : workers_.all) {
    worker.states.by_workload.erase(key);
    if (worker.reconciler) worker.reconciler->quota_estimate().cease_to_expect(key);
    const RemoteReconciler* reconciler = workers_.connected(name);
    // An earlier attempt may have been left on any worker that is away.
    const bool may_have_job =
        reconciler != nullptr ? reconciler->has_job(key)
                              : state.cluster == name || state.attempt > 1 || state.cluster.empty();
    if (!may_have_job) continue;
    workers_.enqueue(name, key);
    if (was_deleted && state.attempt > 0 && worker.states.deleted.size() < kMostDeletionsRemembered)
      worker.states.deleted[key].insert(change.either().meta.uid);
  }
}

void DispatchController::track_owners(const kube::Cache<Workload>::Change& change) {
  const Workload& workload = change.either();
  const Key& key = workload.meta.key;
  const Owner* owner = workload.owner();
  const jobs::Adapter* kind = owner != nullptr ? core_.jobs().adapter_of(*owner) : nullptr;
  if (kind == nullptr) return;
  if (kind->traits.is_external()) {
    external_workloads_.erase(owner->uid);
    if (change.after) external_workloads_.emplace(owner->uid, key);
    return;
  }
  const auto worker = workers_.all.find(workload.status.dispatch.cluster);
  if (worker != workers_.all.end() && change.before && change.before->members != workload.members)
    worker->second.states.of(workload).members.expect(workload, change.before.get());
  // The job's other Workloads go where this one does.
  const jobs::Job* job = core_.jobs().find(key.ns, *owner);
  if (job == nullptr || job->workload_key() != key) return;
  for (const Key& other : core_.jobs().workloads_of(*job)) {
    const Workload* follower = other != key ? core_.workloads().find(other) : nullptr;
    if (follower == nullptr) continue;
    core_.enqueue(other);
    requeuer_.retry_if_rejected(*follower);
  }
}

void DispatchController::on_job_event(const core::JobCaches::Change& change) {
  const jobs::Job& job = change.either();
  // A finished job's copy stays as long as the job does, even if the Workload has gone before.
  if (!change.after && job.outcome && core_.workloads().find(job.workload_key()) == nullptr) {
    for (const auto& [name, unused] : workers_.all) workers_.enqueue(name, job.workload_key());
  }
  const std::string_view was_moving_to = move_target_of(change.before.get());
  if (!was_moving_to.empty() && was_moving_to != move_target_of(change.after.get())) {
    if (RemoteReconciler* target = workers_.connected(std::string(was_moving_to)))
      target->quota_estimate().cease_to_expect(job.workload_key());
  }
  const auto external = external_workloads_.find(job.meta.uid);
  const bool is_external = external != external_workloads_.end();
  const auto has_changed = [&](std::string_view name) {
    return change.before && change.before->meta.annotation(name) != job.meta.annotation(name);
  };
  const bool names_other_clusters =
      has_changed(annotation::kClusters) || has_changed(annotation::kClusterSelector);
  if (!is_external && !names_other_clusters) return;
  const Workload* workload =
      core_.workloads().find(is_external ? external->second : job.workload_key());
  if (workload == nullptr) return;
  core_.enqueue(workload->meta.key);
  workers_.enqueue(*workload);
  if (names_other_clusters) core_.recheck_workers();
}

}  // namespace kferry::manager
