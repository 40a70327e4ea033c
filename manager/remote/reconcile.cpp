#include "manager/remote/reconcile.h"

#include <algorithm>

#include "common/api/hold.h"
#include "common/api/names.h"
#include "common/jobs/group.h"
#include "common/jobs/progress.h"
#include "manager/remote/adapter.h"
#include "manager/remote/copy_objects.h"
#include "manager/remote/job_writes.h"

namespace kferry::remote {
namespace {

// What the hub's DispatchState asks of this worker.
enum class Role { None, Offered, Chosen };

Role role_of(const Observation& seen) {
  if (seen.hub == nullptr || !wants_to_run(seen.hub->meta, seen.hub->status, seen.hub_job))
    return Role::None;
  const WorkloadStatus& status = seen.hub->status;
  if (status.dispatch.cluster == seen.worker.name) return Role::Chosen;
  const bool is_nominated = std::ranges::count(status.nominated_clusters, seen.worker.name) > 0;
  return is_nominated && seen.options.may_offer ? Role::Offered : Role::None;
}

Plan remove_workload(const Observation& seen) {
  const Meta& copy = seen.worker.workload->meta;
  const bool was_chosen =
      seen.hub != nullptr && seen.hub->status.dispatch.cluster == seen.worker.name;
  const bool has_owner = seen.worker.workload->owner() != nullptr;
  // It has an owner, so that create did land, and the job is about to show.
  if (was_chosen && has_owner &&
      seen.worker.state->history.create_unanswered == seen.hub->status.dispatch.attempt)
    return {};
  if (copy.has_finalizer(finalizer::kInUse))
    return {.actions = {drop_finalizer(kinds::kWorkload, copy, finalizer::kInUse)}};
  if (copy.deleting) return {};
  // Deleting the version that has no owner makes sure that no job can ever start through it. The
  // worker may yet be chosen, by a write that is on its way, and the deletion may land after that.
  const bool may_get_the_job =
      was_chosen || (seen.hub != nullptr && seen.hub->status.dispatch.cluster.empty());
  return {.actions = {remove(kinds::kWorkload, copy,
                             {.only_this_version = may_get_the_job && !has_owner},
                             "delete the workload's copy")}};
}

// Empty unless this worker is held for the job.
std::string hold_until(const Observation& seen) {
  const std::optional<Hold> hold = Hold::of(seen.hub->status.conditions);
  return hold && hold->cluster == seen.worker.name ? format_time(hold->until) : "";
}

Plan update_gates(const Observation& seen) {
  const Workload& copy = *seen.worker.workload;
  const bool has_gate = std::ranges::count(copy.spec.preemption_gates, kMultiKueue) > 0;
  if (copy.meta.deleting || copy.status.admitted()) return {};
  Json changes;
  if (!copy.status.admission && has_gate != is_gated(seen))
    changes.edit_at("spec.preemptionGates") = preemption_gates(seen);
  if (copy.meta.annotations.contains(annotation::kProvisioningGated) !=
      is_provisioning_gated(seen)) {
    changes.edit_at("metadata.annotations").edit(annotation::kProvisioningGated) =
        is_provisioning_gated(seen) ? Json("true") : Json();
  }
  if (const std::string until = hold_until(seen);
      copy.meta.annotation(annotation::kHoldUntil) != until && changes.empty()) {
    changes.edit_at("metadata.annotations").edit(annotation::kHoldUntil) =
        until.empty() ? Json() : Json(until);
    return {.actions = {patch(kinds::kWorkload, copy.meta, std::move(changes),
                              until.empty() ? "end the hold" : "hold the worker's quota")}};
  }
  if (changes.empty()) return {};
  const bool has_its_turn = seen.hub->status.dispatch.preemptor == seen.worker.name;
  return {
      .actions = {patch(kinds::kWorkload, copy.meta, std::move(changes),
                        has_its_turn ? "let the worker preempt" : "close the preemption gate")}};
}

// Only a worker that says how large the job is can take other counts.
Plan update_counts(const Observation& seen, const Workload& copy) {
  if (!seen.hub->is_elastic() || copy.meta.deleting || copy.status.finished()) return {};
  // An agent says so only of our copies, and this one is from before a migration from Kueue.
  if (!copy.is_kferrys_copy()) {
    Json mark;
    mark.edit_at("metadata.annotations").edit(annotation::kAttempt) =
        std::to_string(seen.hub->status.dispatch.attempt);
    return {.actions = {patch(kinds::kWorkload, copy.meta, std::move(mark), "take over the copy")}};
  }
  if (!copy.status.conditions.is_true(condition::kWantedPods)) return {};
  const Json before = copy.spec.document()["podSets"];
  Json after = before;
  for (Json& each : after.edit_items()) {
    for (const PodSet& pod_set : seen.hub->spec.pod_sets) {
      if (pod_set.name == each["name"].str()) each.edit("count") = offered_count(seen, pod_set);
    }
  }
  if (after == before) return {};
  Json changes;
  changes.edit_at("spec.podSets") = std::move(after);
  return {
      .actions = {patch(kinds::kWorkload, copy.meta, std::move(changes), "pass on the new size")}};
}

Plan update_priority(const Workload& hub, const Workload& copy) {
  if (copy.meta.deleting || copy.status.finished() || copy.spec.priority == hub.spec.priority)
    return {};
  Json changes;
  changes.edit_at("spec.priority") = hub.spec.priority;
  changes.edit("spec").set_nonempty("priorityClassRef", hub.spec.document()["priorityClassRef"]);
  return {.actions = {
              patch(kinds::kWorkload, copy.meta, std::move(changes), "pass on the new priority")}};
}

Plan offer(const Observation& seen) {
  const Refusal* refusal = seen.worker.refusal(*seen.hub);
  if (refusal != nullptr && seen.now.steady < refusal->retry_at)
    return {.wake_after = refusal->retry_at - seen.now.steady};
  if (seen.worker.state->checks.name_taken.kind == &kinds::kWorkload)
    return {
        .actions = {read(kinds::kWorkload, seen.hub->meta.key, "see whose workload has the name")}};
  return {.actions = {create(kinds::kWorkload, workload_copy(seen), "offer the workload")}};
}

// The hub takes it back once it has quota for it.
bool is_to_be_taken_back(const Observation& seen) {
  if (seen.hub == nullptr || seen.hub_job == nullptr) return false;
  return jobs::is_alive(*seen.hub_job) && is_ahead_of_hub(seen.worker.job, *seen.hub);
}

bool has_ended_on_both(const Observation& seen) {
  return seen.hub_job != nullptr && seen.hub_job->outcome && seen.worker.job != nullptr &&
         seen.worker.job->outcome;
}

// Its deletion frees the worker's quota too, and spares the agent the write that says it finished.
bool is_workload_spent(const Observation& seen) {
  const Workload* copy = seen.worker.workload;
  return has_ended_on_both(seen) && copy != nullptr && !copy->meta.deleting &&
         !copy->status.finished() && jobs::is_ended_by_hub(*copy, *seen.worker.job);
}

bool copy_has_finished(const WorkerView& worker) {
  return worker.job != nullptr && !worker.job->meta.deleting &&
         adapter_for(worker.job).has_finished(*worker.job, worker.workload);
}

// Nothing that is kept may hold quota, or run without it.
bool uses_the_worker(const WorkerView& worker) {
  const Workload* workload = worker.workload;
  if (workload == nullptr) return false;
  // Only through the job that owns it is a Workload ever finished.
  return workload->status.conditions.is_true(condition::kPodsLeftRunning) ||
         (!workload->status.finished() && workload->owner() == nullptr);
}

bool hub_still_has_the_job(const Observation& seen) {
  const jobs::Job* job = seen.hub_job;
  if (seen.hub == nullptr) return job != nullptr && !job->meta.deleting;
  if (seen.hub->is_group() && (seen.hub->meta.deleting || seen.hub->owner() == nullptr))
    return false;
  if (attempt_of(seen.worker.job->meta, *seen.hub) == 0) return false;
  if (!seen.hub->is_group()) return job != nullptr && !job->meta.deleting;
  // A finished group's Pods are no job any more. Live ones are a new group of the same name.
  return job == nullptr || std::ranges::none_of(job->members, [](const jobs::JobPtr& each) {
           return jobs::is_alive(*each);
         });
}

// Nothing unless the hub has stored the end.
std::optional<WallTime> finished_at(const Observation& seen) {
  // The hub's Workload may have been deleted ahead of its job, to save room.
  const Workload* workload = seen.hub != nullptr ? seen.hub : seen.worker.workload;
  if (workload == nullptr) return seen.worker.job->ended_at;
  if (const Condition* finished = workload->status.conditions.if_true(condition::kFinished))
    return finished->since;
  if (seen.hub_job != nullptr && seen.hub_job->outcome) return seen.now.wall;
  return {};
}

// For how much longer a finished job stays, with its Pods and their logs. Zero or less if it is not
// retained.
Duration retention_left(const Observation& seen) {
  if (seen.options.retain_finished == Duration{} || !copy_has_finished(seen.worker) ||
      uses_the_worker(seen.worker) || !hub_still_has_the_job(seen))
    return {};
  const std::optional<WallTime> finished = finished_at(seen);
  return finished ? *finished + seen.options.retain_finished - seen.now.wall : Duration{};
}

}  // namespace

Plan reconcile(const Observation& seen) {
  const WorkerView& worker = seen.worker;
  if (!worker.same_as.empty() || is_to_be_taken_back(seen)) return {};
  const Role role = role_of(seen);
  const Workload* current = role != Role::None ? seen.attempt().workload : nullptr;

  // 1. A finished job stays for a while, for its logs.
  if (role == Role::None && !is_workload_spent(seen)) {
    if (const Duration left = retention_left(seen); left > Duration{}) return {.wake_after = left};
  }
  // 2. The worker's scheduler goes by the priority and the counts, whether the job waits or runs.
  if (current != nullptr) {
    if (Plan update = update_priority(*seen.hub, *current); !update.actions.empty()) return update;
    if (Plan update = update_counts(seen, *current); !update.actions.empty()) return update;
  }
  // 3. A finished job's Workload goes first, or the garbage collector would race us for it.
  if (has_ended_on_both(seen) && worker.workload != nullptr && !worker.workload->meta.deleting) {
    if (Plan removal = remove_workload(seen); !removal.actions.empty()) return removal;
  }
  // 4. Any other job goes before its Workload, so that the worker's quota covers it to the end.
  const Adapter& adapter = adapter_for(worker.job);
  if (worker.job != nullptr && !adapter.first_group_of(*worker.job))
    return adapter.sync(seen, role == Role::Chosen);
  // 5. A Workload that is not wanted goes, unless that would be taken for proof that a job which we
  // cannot see has stopped.
  if (worker.workload != nullptr && current == nullptr)
    return worker.is_blind() && seen.hub_job != nullptr ? Plan{} : remove_workload(seen);
  // 6. What is wanted is created: the Workload on each nominee, and then the job on the chosen one.
  if (role == Role::None || worker.list_error) return {};
  if (role == Role::Chosen) return create_jobs(seen);
  return worker.workload == nullptr ? offer(seen) : update_gates(seen);
}

}  // namespace kferry::remote
