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

bool looks_at_other_workers(const workload::Draft& draft, const dispatch::Observation& seen) {
  if (!seen.unverified_worker.empty() || seen.move || seen.placed.draining) return true;
  // In a sample, another worker matters only once it has room.
  const bool is_offered_to_sample =
      seen.most_nominees && draft.status.nominated_clusters.size() >= Shortlist::kSampleSize;
  return seen.workers_in_config > 0 && !draft.status.admitted() && !draft.status.finished() &&
         !is_offered_to_sample;
}

}  // namespace

DispatchController::DispatchController(const Hub& hub, Workers& workers, RoomIndex& room_index,
                                       Requeuer& requeuer, const UsageController& usage)
    : hub_(hub),
      core_(hub.core),
      workers_(workers),
      room_index_(room_index),
      requeuer_(requeuer),
      usage_(usage),
      room_(hub, workers),
      holds_(hub, workers, room_),
      shortlist_(hub, workers, room_index),
      looking_walk_(hub.cluster.loop(), looking_, [this](const Key& key) { core_.enqueue(key); }),
      whole_walk_(hub.cluster.loop(), kube::kKeysPerWalkingTurn,
                  [this](const Key& last) -> std::optional<Key> {
                    const Workload* next = core_.workloads().after(last);
                    if (next == nullptr) return {};
                    enqueue(*next);
                    return next->meta.key;
                  }) {
  shortlist_.is_reserved_against = [this](const std::string& worker, const Workload& workload) {
    return holds_.is_held_against(worker, workload) || room_.is_claimed_against(worker, workload);
  };
  hub.early_offers.on_change = [this](const Workload& offered, bool has_ended) {
    workers_.enqueue(offered);
    const Workload* stored = core_.workloads().find(offered.meta.key);
    RemoteReconciler* nominee = workers_.connected(offered.status.nominated_clusters.front());
    if (has_ended && nominee != nullptr && (stored == nullptr || !stored->status.admission))
      nominee->quota_estimate().cease_to_expect(offered.meta.key);
  };
  room_.is_held_against = std::bind_front(&HoldController::is_held_against, &holds_);
  core_.set_dispatch_step(std::bind_front(&DispatchController::reconcile, this));
  core_.set_worker_check(std::bind_front(why_no_worker, std::cref(hub), std::cref(workers)));
  core_.workloads().on_change([this](const auto& change) { on_workload_event(change); });
  core_.jobs().on_change([this](const auto& change) { on_job_event(change); });
  core_.jobs().on_touch([this](const Key& key) {
    if (const Workload* workload = hub_.early_offers.find(key)) workers_.enqueue(*workload);
  });
}

workload::DispatchResult DispatchController::reconcile(workload::Draft& draft,
                                                       const jobs::Job* job) {
  hub_.early_offers.resume(draft);
  std::optional<dispatch::Observation> seen =
      observe_dispatch(hub_, workers_, shortlist_, draft, job);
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
  result.write_can_wait = hub_.early_offers.update(draft, seen ? &*seen : nullptr);
  if (seen && looks_at_other_workers(draft, *seen)) {
    looking_.insert(draft.seen.meta.key);
  } else {
    looking_.erase(draft.seen.meta.key);
  }
  result.metering = metering;
  return result;
}

// At once, and not when the write has landed, since other Workloads are decided meanwhile.
void DispatchController::assume_usage(const workload::Draft& draft,
                                      const dispatch::Observation& seen) {
  const Key& key = draft.seen.meta.key;
  const std::vector<std::string>& nominees = draft.status.nominated_clusters;
  if (nominees.size() > 1 && nominees.size() < seen.workers_in_config && draft.status.admission) {
    const MultiKueueConfig& config = *hub_.policy_for(draft.seen, draft.status).config;
    requeuer_.await_room(draft.seen,
                         room_index_.size_of(draft.seen, *draft.status.admission, config));
  }
  const std::vector<std::string>& before = hub_.early_offers.find(key)->status.nominated_clusters;
  for (const dispatch::Worker& worker : seen.workers) {
    const auto found = workers_.all.find(worker.name);
    if (found == workers_.all.end() || !found->second.reconciler) continue;
    RemoteReconciler& its = *found->second.reconciler;
    if (std::ranges::count(nominees, worker.name) == 0) {
      if (!seen.move || seen.move->to != worker.name) its.quota_estimate().cease_to_expect(key);
    } else if (worker.has_room && std::ranges::count(before, worker.name) == 0) {
      its.expect(draft.seen, *draft.status.admission);
    }
  }
}

void DispatchController::enqueue(const Workload& workload) {
  const WorkloadStatus& status = workload.status;
  const Workload& offered = *hub_.early_offers.find(workload.meta.key);
  const bool is_local =
      offered.status.checks.empty() && offered.status.dispatch.phase == DispatchPhase::None;
  if (status.finished() || is_local) return;
  core_.enqueue(workload.meta.key);
  workers_.enqueue(offered);
}

void DispatchController::enqueue_all() {
  whole_walk_.start();
  core_.recheck_workers();
  holds_.on_rule_change();
}

void DispatchController::enqueue_for(const std::string& worker) {
  for (const Key& key : by_worker_[worker]) {
    core_.enqueue(key);
    workers_.enqueue(worker, key);
  }
  looking_walk_.start();
  core_.recheck_workers();
  holds_.review_soon();
}

void DispatchController::index_by_worker(const kube::Cache<Workload>::Change& change) {
  const auto workers_of = [](const kube::Cache<Workload>::Ptr& workload) {
    std::vector<std::string> names;
    // One that has finished may keep its finalizer until its copy is seen to have stopped.
    if (!workload || (workload->status.finished() && workload->meta.finalizers.empty()))
      return names;
    names = workload->status.nominated_clusters;
    if (const std::string& chosen = workload->status.dispatch.cluster; !chosen.empty())
      names.push_back(chosen);
    return names;
  };
  const std::vector<std::string> before = workers_of(change.before);
  const std::vector<std::string> after = workers_of(change.after);
  if (before == after) return;
  for (const std::string& name : before) by_worker_[name].erase(change.key());
  for (const std::string& name : after) by_worker_[name].insert(change.key());
}

void DispatchController::on_workload_event(const kube::Cache<Workload>::Change& change) {
  if (change.before) workers_.enqueue(*change.before);
  if (change.after) workers_.enqueue(*change.after);
  index_by_worker(change);
  track_owners(change);
  // A deactivation counts the back-offs anew, and old refusals must not come round again.
  if (change.before && change.after &&
      change.after->status.requeue_count < change.before->status.requeue_count) {
    for (const std::string* name : workers_.involved_in(change.key(), nullptr)) {
      RemoteStates& states = workers_.all.at(*name).states;
      if (states.find(change.after.get()).refusal) states.of(*change.after).refusal.reset();
    }
  }
  if (!change.after || change.after->status.finished()) on_workload_end(change);
}

void DispatchController::on_workload_end(const kube::Cache<Workload>::Change& change) {
  const Key& key = change.key();
  const DispatchState& state = change.either().status.dispatch;
  const bool was_deleted = !change.after && (change.final_version || change.before->meta.deleting);
  looking_.erase(key);
  std::set<std::string> names{state.cluster};
  for (const std::string* name : workers_.involved_in(key, nullptr)) names.insert(*name);
  workers_.index.memories.erase(key);
  if (was_deleted && (state.attempt > 1 || (state.attempt == 1 && state.cluster.empty())))
    names.insert(hub_.clusters.away().begin(), hub_.clusters.away().end());
  for (const std::string& name : names) {
    const auto found = workers_.all.find(name);
    if (found == workers_.all.end()) continue;
    Workers::Worker& worker = found->second;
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
    for (const std::string* name : workers_.involved_in(job.workload_key(), &job))
      workers_.enqueue(*name, job.workload_key());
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
