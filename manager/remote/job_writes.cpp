#include "manager/remote/job_writes.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/progress.h"
#include "manager/remote/adapter.h"
#include "manager/remote/copy_objects.h"

namespace kferry::remote {
namespace {

constexpr Duration kAgentSuspendTimeout = 3s;

bool has_lost_a_node(const WorkerView& worker) {
  return worker.workload != nullptr &&
         std::ranges::count(worker.workload->status.evictions, "NodeFailures",
                            &EvictionCount::reason) > 0;
}

// For the copy of the hub's attempt, which is to stop. The writes that suspend it, and no
// writes while its last counts are on their way to the hub. Nothing once it can be deleted.
std::optional<Plan> collect_progress(const Observation& seen) {
  const jobs::Job& copy = *seen.worker.job;
  if (!jobs::keeps_progress(copy) || copy.awaits_progress) return {};
  // A Job shows its end only once its Pods are gone, which one on a failed node never is.
  const bool is_about_to_end = copy.ending && !has_lost_a_node(seen.worker);
  if (jobs::is_suspended_and_counted(copy) && !is_about_to_end &&
      jobs::has_progress_of(*seen.hub_job, copy))
    return {};

  const Workload* workload = seen.worker.workload;
  // First, or the worker would start it again.
  if (workload != nullptr && workload->spec.active && !workload->meta.deleting) {
    Json changes;
    changes.edit_at("spec.active") = false;
    return Plan{.actions = {patch(kinds::kWorkload, workload->meta, std::move(changes),
                                  "deactivate the workload's copy")}};
  }
  if (!copy.started) return Plan{};
  // The worker's agent suspends it, if it is running. One that has yet to see the deactivation
  // would undo our suspension, and so start new Pods.
  const std::optional<SteadyTime>& since = seen.worker.state->history.deactivated_at;
  const bool may_run =
      workload != nullptr && workload->status.admitted() && !workload->status.evicted();
  if (may_run && since && seen.now.steady < *since + kAgentSuspendTimeout)
    return Plan{.wake_after = *since + kAgentSuspendTimeout - seen.now.steady};
  return Plan{.actions = {jobs::suspend_successor(copy)}};
}

// No kubelet will ever confirm that a Pod on a failed node has stopped. Kubernetes itself replaces
// such a Pod, so once the others have had their time, the deletion is let through without it.
Plan give_up_on_failed_nodes(const Observation& seen) {
  constexpr Duration kMargin = 5s;
  const jobs::Job& job = *seen.worker.job;
  const Condition* evicted =
      seen.hub != nullptr ? seen.hub->status.conditions.if_true(condition::kEvicted) : nullptr;
  if (evicted == nullptr || !job.meta.has_finalizer("foregroundDeletion") ||
      !has_lost_a_node(seen.worker))
    return {};
  // The Pods are told to stop by the deletion, which may have come long after the eviction.
  const SteadyTime stopped = seen.worker.state->history.deleted_at.value_or(seen.now.steady) +
                             grace_period_of(*seen.hub) + kMargin;
  if (seen.now.steady < stopped) return {.wake_after = stopped - seen.now.steady};
  return {
      .actions = {remove(job.kind(), job.meta, {}, "stop waiting for the pods of failed nodes")}};
}

std::optional<Action> read_before_create(const Observation& seen) {
  const CreateChecks& checks = seen.worker.state->checks;
  const std::string& ns = seen.hub->meta.key.ns;
  if (checks.name_taken.kind == &seen.hub_job->kind())
    return read(*checks.name_taken.kind, {ns, checks.name_taken.name},
                "see whose job has the name");
  // Our agent would not have admitted the copy without these. Kueue would, and the job would hang.
  const Json spec = seen.worker.workload->spec.document();
  for (const Json& pod_set : spec["podSets"].items()) {
    for (const Reference& each : references_of(pod_set.at("template.spec"), seen.hub->meta)) {
      if (std::ranges::count(checks.found, each) == 0)
        return read(*each.kind, {ns, each.name}, "look for what the job names");
    }
  }
  return {};
}

// One may be retained with the rest of its group, though its original is gone.
Plan remove_finished_namesakes(const Observation& seen) {
  Plan plan;
  for (const auto& [name, namesake] : seen.namesakes) {
    const jobs::Job& copy = *namesake.copy;
    if (namesake.is_held || !copy.outcome || copy.meta.deleting) continue;
    if (copy.workload_key() == seen.hub->meta.key) continue;
    plan.actions.push_back(remove(copy.kind(), copy.meta, {}, "delete the finished namesake"));
  }
  return plan;
}

}  // namespace

Duration grace_period_of(const Workload& workload) {
  constexpr int64_t kDefaultSeconds = 30;
  const Json spec = workload.spec.document();
  int64_t longest = 0;
  for (const Json& pod_set : spec["podSets"].items()) {
    longest = std::max(
        longest,
        pod_set.at("template.spec.terminationGracePeriodSeconds").integer(kDefaultSeconds));
  }
  return std::chrono::seconds(std::min<int64_t>(longest, INT32_MAX));
}

bool takes_jobs(const Observation& seen) {
  const Workload* copy = seen.worker.workload;
  if (copy == nullptr || copy->meta.deleting || !seen.options.flavors) return false;
  // Within its attempt a refusal stands, because the hub moves on from it without waiting.
  return copy->status.reserved() && copy->status.admitted() && !copy->status.evicted() &&
         seen.attempt().refusal() == nullptr;
}

Plan create_jobs(const Observation& seen) {
  if (!takes_jobs(seen)) return {};
  Plan plan = remove_finished_namesakes(seen);
  if (!plan.actions.empty()) return plan;
  for (const jobs::Job* original : adapter_for(seen.hub_job).unsent(seen.attempt())) {
    if (seen.namesakes.contains(original->meta.key.name)) continue;
    if (plan.actions.size() == kMaxCopyWrites) break;
    if (plan.actions.empty()) {
      if (std::optional<Action> check = read_before_create(seen))
        return {.actions = {std::move(*check)}};
    }
    plan.actions.push_back(
        create(original->kind(), job_copy(seen, *original), "create the job's copy"));
  }
  return plan;
}

Action resume_copy(const Observation& seen) {
  const jobs::Job& copy = *seen.worker.job;
  if (std::optional<Action> progress = jobs::pass_on_progress(*seen.hub_job, copy))
    return std::move(*progress);
  Json changes = naming_workload(seen.hub->meta.key.name);
  changes.edit_at("metadata.annotations").edit(annotation::kAwaitsProgress) = nullptr;
  return patch(copy.kind(), copy.meta, std::move(changes), "let the job's copy start");
}

Plan remove_job(const Observation& seen) {
  const jobs::Job& job = *seen.worker.job;
  if (job.meta.deleting) return give_up_on_failed_nodes(seen);
  if (seen.hub != nullptr && has_finished_after_giving_up(&job, *seen.hub, seen.hub_job)) return {};
  const bool hub_job_goes_on = seen.hub != nullptr && seen.hub_job != nullptr &&
                               !seen.hub_job->outcome && !seen.hub_job->meta.deleting;
  const bool hub_awaits_its_end = hub_job_goes_on &&
                                  seen.hub->status.dispatch.cluster == seen.worker.name &&
                                  seen.attempt().job != nullptr;
  if (hub_awaits_its_end) {
    if (job.outcome) return {};
    if (std::optional<Plan> collecting = collect_progress(seen)) return std::move(*collecting);
  }
  // The version is pinned so that a job which has just finished is not swept away unseen. In the
  // foreground, the copy's absence proves that its Pods are gone.
  const DeleteOptions options{.only_this_version = hub_job_goes_on,
                              .foreground = !job.outcome && job.adapter->traits.restartable};
  return {.actions = {remove(job.kind(), job.meta, options, "delete the job's copy")}};
}

}  // namespace kferry::remote
