// Turns a job's progress into writes to the hub's job.
#include "common/api/names.h"
#include "common/api/wanted_pods.h"
#include "common/workload/steps.h"
#include "manager/dispatch/phases.h"
#include "manager/mirror/mirror.h"

namespace kferry::dispatch {
namespace {

std::optional<Action> mirror_to(const remote::Mirrored& target, const Pass& pass) {
  return mirror::mirror(*target.original,
                        {target.copy, target.end, pass.seen.pod_scheduled, pass.draft.now});
}

std::optional<Action> update_job(const Pass& pass) {
  const jobs::Job& job = *pass.seen.job;
  const remote::Progress& progress = pass.progress;
  if (job.managed_by == jobs::ManagedBy::ThisCluster) return {};
  // Only once the copy exists, so that a worker's refusal leaves nothing to undo.
  if (progress.copy != nullptr && !job.started && pass.status.admitted() && pass.is_wanted()) {
    std::optional<Action> start = job.adapter->start_elsewhere(job);
    if (start && &job.kind() == &kinds::kJob) {
      start->body.edit_at("metadata.annotations").edit(annotation::kDispatchedTo) =
          pass.state.cluster.empty() ? kHubName : pass.state.cluster;
    }
    if (start) return start;
  }
  // While a copy is out of sight, what was last seen of it stands.
  if (progress.may_be_running && progress.copy == nullptr && !progress.end) return {};
  return mirror_to({&job, progress.copy, progress.end}, pass);
}

void update_pods(const Pass& pass, workload::DispatchResult& result) {
  std::vector<Action>& actions = result.for_job.actions;
  for (const jobs::JobPtr& member : pass.seen.job->members) {
    const bool may_run = !member->outcome || (member->meta.deleting && !member->outcome->success);
    if (pass.awaits_worker && may_run && pass.draft.seen.is_owned_by(member->meta.uid))
      result.members_running.insert(member->meta.uid);
  }
  for (const remote::Mirrored& pod : pass.adapter.mirrored_pods(*pass.seen.job, pass.progress)) {
    if (pod.copy != nullptr && !pod.copy->outcome)
      result.members_running.insert(pod.original->meta.uid);
    if (pod.original->started || pod.original->meta.deleting) continue;
    if (actions.size() == remote::kMaxCopyWrites) continue;
    if (std::optional<Action> action = mirror_to(pod, pass)) actions.push_back(std::move(*action));
  }
}

// Keeps a deleted job Terminating until its copy has stopped. The finalizer comes and goes with a
// write that is made anyway, if there is one; else FormAdapter::clean_up() drops it.
void update_finalizer(const Pass& pass, std::vector<Action>& actions) {
  const jobs::Job& job = *pass.seen.job;
  const jobs::Job* copy = pass.progress.copy;
  const jobs::Adapter::Traits& traits = job.adapter->traits;
  // A Pod has a finalizer from its creation.
  if (copy == nullptr || !traits.finalizer.empty() || traits.is_external() || job.group_index != 0)
    return;
  const auto is_next = [&](Action::Verb verb) {
    return !actions.empty() && actions.front().verb == verb && actions.front().kind == &job.kind();
  };
  std::vector<std::string> finalizers = job.meta.finalizers;
  const bool had_it = std::erase(finalizers, finalizer::kDispatched) > 0;
  if (copy->outcome) {
    // The API server takes metadata with the status of a Job, though not of a custom kind.
    if (!had_it || &job.kind() != &kinds::kJob || !is_next(Action::Verb::PatchStatus)) return;
  } else {
    if (had_it || !pass.is_wanted() || !pass.status.admitted()) return;
    finalizers.emplace_back(finalizer::kDispatched);
    if (!is_next(Action::Verb::Patch))
      actions.assign(1, patch(job.kind(), job.meta, {}, "add the finalizer"));
  }
  actions.front().body.edit_at("metadata.finalizers") = Json::of(finalizers);
}

// Its own controller may do so too, once it sees the mirrored status.
void finish_with_worker(Pass& pass) {
  const Workload* copy = pass.seen.placed.workload_of(pass.draft.seen, pass.state.attempt);
  const Condition* ended =
      copy != nullptr ? copy->status.conditions.if_true(condition::kFinished) : nullptr;
  if (ended != nullptr && (ended->reason == "Succeeded" || ended->reason == "Failed"))
    workload::finish(pass.draft, ended->reason, ended->message);
}

// The worker says how large an elastic job is, whether a user or an autoscaler has resized it.
void observe_size(Pass& pass, workload::DispatchResult& result) {
  const remote::Attempt attempt = pass.attempt();
  const Workload* copy = attempt.workload;
  if (!attempt.hub.is_elastic() || copy == nullptr || !copy->status.admission || !pass.is_wanted())
    return;
  const Conditions& theirs = copy->status.conditions;
  if (const std::optional<PodCounts> wanted = wanted_pods_in(theirs)) {
    store_wanted_pods(pass.status.conditions, *wanted, pass.draft.now);
    // The agent may have taken Kueue's place since the worker was chosen.
    pass.status.conditions.set(condition::kAgent, true, "Judged", "", pass.draft.now, 0);
  }
  if (const Condition* pending = theirs.if_true(condition::kResizePending);
      pending != nullptr && pending->reason != "PendingEvaluation") {
    result.why_no_growth = {"WaitingOnWorker", fmt::format("On {}: {}", attempt.worker.name,
                                                           printable(pending->message))};
  }
  // A write that raises its counts may be under way.
  if (attempt.worker.busy) return;
  PodCounts& most = result.pods_on_worker.emplace();
  for (const PodSet& each : copy->spec.pod_sets)
    most[each.name] = std::max(each.count, copy->status.admission->count_of(each.name));
}

// Why the Workload must hold no quota for now, or nothing.
std::string why_on_hold(Pass& pass) {
  const Observation& seen = pass.seen;
  const bool may_run =
      pass.progress.may_be_running || pass.draft.seen.status.dispatch.phase == DispatchPhase::OnHub;
  if (!seen.unverified_worker.empty() && !may_run &&
      !pass.draft.wait_until(seen.term_began + kFirstContactTimeout)) {
    return fmt::format(
        "{0} has been unreachable since the manager started, and may be running this job if the "
        "hub was restored from a backup. If it is dead: kubectl kferry abandon {0}",
        seen.unverified_worker);
  }
  if (!seen.first_group) return "";
  // With quota, it could hold the very quota that its first group waits for.
  const Workload* first_group = *seen.first_group;
  const bool has_quota =
      first_group != nullptr && first_group->status.reserved() && !first_group->status.evicted();
  return has_quota ? "" : "It waits for its first group, whose cluster it shares";
}

}  // namespace

workload::DispatchResult result_of(Pass& pass) {
  const Observation& seen = pass.seen;
  const Workload& stored = pass.draft.seen;
  const bool has_check = pass.check() != nullptr;
  const bool is_on_hub = !stored.meta.annotation(annotation::kFallbackFrom).empty() ||
                         pass.state.phase == DispatchPhase::OnHub;
  workload::DispatchResult result;
  result.stood_in_for = !has_check && is_on_hub && seen.job != nullptr &&
                        seen.job->managed_by == jobs::ManagedBy::Worker;
  result.stand_in_is_ready = seen.stand_in != nullptr && seen.stand_in->pods_ready;
  result.may_be_running = pass.progress.may_be_running;
  result.federated = has_check || result.stood_in_for || result.may_be_running ||
                     !stored.status.dispatch.cluster.empty();
  if (pass.needs_deletion_record) result.deletion_record = seen.deletion_record;
  if (seen.job == nullptr) return result;

  if (!pass.adapter.is_one_object()) {
    update_pods(pass, result);
  } else if (std::optional<Action> action = update_job(pass)) {
    result.for_job.actions.push_back(std::move(*action));
  } else if (pass.adapter.ends_with_workload()) {
    finish_with_worker(pass);
  }
  update_finalizer(pass, result.for_job.actions);
  observe_size(pass, result);
  if (result.for_job.actions.empty()) result.for_job = conclude_move(pass);
  result.on_hold = why_on_hold(pass);
  return result;
}

}  // namespace kferry::dispatch
