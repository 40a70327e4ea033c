#include "manager/dispatch/copies.h"

#include <algorithm>

#include "common/api/names.h"
#include "manager/dispatch/grace.h"
#include "manager/dispatch/record.h"

namespace kferry::dispatch {
namespace {

constexpr size_t kLongestLabelValue = 63;

// What the hub's record asks of this worker.
enum class Role { None, Offered, Chosen };

Role role_of(const CopyObservation& seen, const Record& record) {
  if (seen.hub == nullptr || !wants_to_run(seen.hub->meta, seen.hub->status, seen.hub_job)) {
    return Role::None;
  }
  if (record.cluster == seen.worker.name) return Role::Chosen;
  const bool nominated =
      std::ranges::count(seen.hub->status.nominated_clusters, seen.worker.name) > 0;
  return nominated && seen.terms.may_offer ? Role::Offered : Role::None;
}

Json copy_of(const Kind& kind, const Meta& original, Json spec, const CopyObservation& seen,
             int64_t attempt) {
  StringMap labels = original.labels;
  labels.erase(std::string(label::kJobUid));
  labels[std::string(label::kOrigin)] = seen.origin;
  StringMap annotations = original.annotations;
  annotations[std::string(annotation::kHubUid)] = seen.hub->meta.uid;
  annotations[std::string(annotation::kAttempt)] = std::to_string(attempt);
  annotations[std::string(annotation::kCluster)] = seen.worker.name;
  if (!seen.terms.hub_id.empty()) annotations[std::string(annotation::kHubId)] = seen.terms.hub_id;
  if (&kind == &kinds::kWorkload && seen.terms.fence_after) {
    annotations[std::string(annotation::kFenceAfter)] =
        std::to_string(*seen.terms.fence_after / 1s);
  }
  if (&kind != &kinds::kWorkload) {
    annotations[std::string(annotation::kPrebuiltWorkload)] = seen.hub->meta.key.name;
    // Older Kueue reads a name that fits in a label from there only.
    if (seen.hub->meta.key.name.size() <= kLongestLabelValue) {
      labels[std::string(annotation::kPrebuiltWorkload)] = seen.hub->meta.key.name;
    }
    labels[std::string(label::kQueueName)] = seen.hub->spec.queue_name;
  } else if (seen.terms.require_node_fit) {
    annotations[std::string(annotation::kRequireNodeFit)] = "true";
    if (&seen.hub_job->kind() == &kinds::kJob)
      annotations[std::string(annotation::kJobName)] = seen.hub_job->meta.key.name;
  }
  Json copy = new_object(kind, original.key);
  copy.edit_at("metadata.labels") = Json::of(labels);
  copy.edit_at("metadata.annotations") = Json::of(annotations);
  copy.edit("spec") = std::move(spec);
  return copy;
}

// No kubelet will ever confirm that a Pod on a failed node has stopped. Kubernetes itself replaces
// such a Pod, so once the others have had their time, the deletion is let through without it.
std::optional<Action> give_up_on_failed_nodes(const CopyObservation& seen, Plan& plan) {
  constexpr Duration kMargin = 5s;
  const jobs::Job& job = *seen.worker.job;
  const Workload* copy = seen.worker.workload;
  const Condition* evicted =
      seen.hub != nullptr ? seen.hub->status.conditions.if_true(condition::kEvicted) : nullptr;
  if (evicted == nullptr || copy == nullptr || !job.meta.has_finalizer("foregroundDeletion") ||
      std::ranges::count(copy->status.evictions, "NodeFailures", &EvictionCount::reason) == 0) {
    return {};
  }
  const WallTime stopped = evicted->since + grace_period_of(*seen.hub) + kMargin;
  if (seen.now.wall >= stopped)
    return remove(job.kind(), job.meta, {}, "stop waiting for the pods of failed nodes");
  plan.wake_in(stopped - seen.now.wall);
  return {};
}

std::optional<Action> remove_job(const CopyObservation& seen, const Record& record, Plan& plan) {
  const jobs::Job& job = *seen.worker.job;
  if (job.meta.deleting) return give_up_on_failed_nodes(seen, plan);
  const bool hub_awaits_its_end = seen.hub != nullptr && seen.hub_job != nullptr &&
                                  !seen.hub_job->outcome && !seen.hub_job->meta.deleting &&
                                  record.cluster == seen.worker.name &&
                                  attempt_of(job.meta, *seen.hub) == record.attempt;
  if (job.outcome && hub_awaits_its_end) return {};
  if (seen.hub != nullptr && is_late_end(&job, *seen.hub, seen.hub_job)) return {};
  // The version is pinned so that a job which has just finished is not swept away unseen. In the
  // foreground, the copy's absence proves that its Pods are gone.
  return remove(job.kind(), job.meta,
                {.only_this_version = !job.outcome && hub_awaits_its_end,
                 .foreground = !job.outcome && job.adapter->traits.restartable},
                "delete the job's copy");
}

std::optional<Action> remove_workload(const CopyObservation& seen, const Record& record) {
  const Meta& copy = seen.worker.workload->meta;
  const bool was_chosen = record.cluster == seen.worker.name;
  // It has an owner, so that create did land, and the job is about to show.
  if (was_chosen && copy.controller && seen.worker.memory->create_unanswered == record.attempt) {
    return {};
  }
  if (copy.has_finalizer(finalizer::kInUse)) {
    return drop_finalizer(kinds::kWorkload, copy, finalizer::kInUse);
  }
  if (copy.deleting) return {};
  // Deleting the version that has no owner makes sure that no job can ever start through it.
  return remove(kinds::kWorkload, copy, {.only_this_version = was_chosen && !copy.controller},
                "delete the workload's copy");
}

// Our agent would not have admitted the copy without these. Kueue would, and the job would hang.
std::optional<Action> look_for_reference(const Workload& copy, const Memory& memory) {
  const Json spec = copy.spec.document();
  for (const Json& pod_set : spec["podSets"].items()) {
    for (const Reference& each : references_of(pod_set.at("template.spec"))) {
      if (std::ranges::count(memory.found, each) > 0) continue;
      return read(*each.kind, {copy.meta.key.ns, each.name}, "look for what the job names");
    }
  }
  return {};
}

std::optional<Action> create_job(const CopyObservation& seen, int64_t attempt) {
  const Workload* copy = seen.worker.workload;
  const Refusal* refusal = seen.worker.refusal(*seen.hub);
  // Within its attempt a refusal stands, because the hub moves on from it without waiting.
  const bool refused = refusal != nullptr && refusal->of_job && refusal->attempt == attempt;
  // Once the Workload has had an owner, a missing job may well have run.
  if (copy == nullptr || copy->meta.deleting || copy->meta.controller || !copy->status.reserved() ||
      !copy->status.admitted() || copy->status.evicted() || refused || seen.name_in_use) {
    return {};
  }
  const jobs::Job& job = *seen.hub_job;
  if (seen.worker.memory->name_taken == &job.kind()) {
    return read(job.kind(), job.meta.key, "see whose job has the name");
  }
  if (std::optional<Action> look = look_for_reference(*copy, *seen.worker.memory)) return look;
  return create(job.kind(),
                copy_of(job.kind(), job.meta, job.adapter->copy_spec(job, copy->spec.pod_sets),
                        seen, attempt),
                "create the job's copy");
}

bool is_gated(const CopyObservation& seen, const Record& record) {
  return seen.terms.gate_preemption && record.preemptor != seen.worker.name;
}

// Ours is opened by taking it out, which needs no right to the copy's status.
Json preemption_gates(const CopyObservation& seen, const Record& record) {
  Json gates;
  for (const std::string& name : seen.hub->spec.preemption_gates) {
    if (name != kMultiKueue) gates.push(Json::object({{"name", name}}));
  }
  if (is_gated(seen, record)) gates.push(Json::object({{"name", kMultiKueue}}));
  return gates;
}

std::optional<Action> update_gates(const CopyObservation& seen, const Record& record) {
  const Workload& copy = *seen.worker.workload;
  const bool has_gate = std::ranges::count(copy.spec.preemption_gates, kMultiKueue) > 0;
  if (copy.meta.deleting || copy.status.admission || has_gate == is_gated(seen, record)) return {};
  Json changes;
  changes.edit_at("spec.preemptionGates") = preemption_gates(seen, record);
  return patch(kinds::kWorkload, copy.meta, std::move(changes),
               has_gate ? "let the worker preempt" : "close the preemption gate");
}

// After a partial admission on the hub, a worker must not run more Pods than the hub has charged.
Json offered_spec(const CopyObservation& seen, const Record& record) {
  const Workload& hub = *seen.hub;
  Json spec = hub.spec.document();
  spec.set_nonempty("preemptionGates", preemption_gates(seen, record));
  for (Json& pod_set : spec.edit("podSets").edit_items()) {
    for (const PodSetAssignment& assigned : hub.status.admission->pod_sets) {
      if (assigned.name != pod_set["name"].str() || pod_set["minCount"].is_null()) continue;
      pod_set.edit("count") = std::max(assigned.count, pod_set["minCount"].integer());
    }
  }
  return spec;
}

std::optional<Action> update_priority(const Workload& hub, const Workload& copy) {
  if (copy.meta.deleting || copy.status.finished() || copy.spec.priority == hub.spec.priority)
    return {};
  Json changes;
  changes.edit_at("spec.priority") = hub.spec.priority;
  changes.edit("spec").set_nonempty("priorityClassRef", hub.spec.document()["priorityClassRef"]);
  return patch(kinds::kWorkload, copy.meta, std::move(changes), "pass on the new priority");
}

std::optional<Action> offer(const CopyObservation& seen, const Record& record, Plan& plan) {
  const Workload& hub = *seen.hub;
  const Refusal* refusal = seen.worker.refusal(hub);
  if (refusal != nullptr && seen.now.steady < refusal->retry_at) {
    plan.wake_in(refusal->retry_at - seen.now.steady);
    return {};
  }
  if (seen.worker.memory->name_taken == &kinds::kWorkload) {
    return read(kinds::kWorkload, hub.meta.key, "see whose workload has the name");
  }
  return create(
      kinds::kWorkload,
      copy_of(kinds::kWorkload, hub.meta, offered_spec(seen, record), seen, record.attempt),
      "offer the workload");
}

std::optional<Action> next_action(const CopyObservation& seen, Plan& plan) {
  const WorkerView& worker = seen.worker;
  if (!worker.same_as.empty()) return {};
  // The hub takes it back once it has quota for it.
  if (seen.hub_job != nullptr && !seen.hub_job->outcome && !seen.hub_job->meta.deleting &&
      is_ahead_of_record(worker, *seen.hub))
    return {};
  const Record record = seen.hub != nullptr ? Record::of(seen.hub->status) : Record{};
  const Role role = role_of(seen, record);
  if (role != Role::None && worker.workload_of(*seen.hub, record.attempt) != nullptr) {
    if (std::optional<Action> update = update_priority(*seen.hub, *worker.workload)) return update;
  }
  // The job goes before its Workload, so that the worker's quota covers it to the end.
  if (worker.job != nullptr) {
    const bool wanted = role == Role::Chosen && worker.job_of(*seen.hub, record.attempt) != nullptr;
    return wanted ? std::nullopt : remove_job(seen, record, plan);
  }
  if (worker.workload != nullptr &&
      (role == Role::None || worker.workload_of(*seen.hub, record.attempt) == nullptr)) {
    return remove_workload(seen, record);
  }
  if (role == Role::Chosen) return create_job(seen, record.attempt);
  if (role == Role::None) return {};
  return worker.workload == nullptr ? offer(seen, record, plan) : update_gates(seen, record);
}

}  // namespace

bool wants_to_run(const Meta& meta, const WorkloadStatus& status, const jobs::Job* job) {
  return status.reserved() && !status.evicted() && !meta.deleting && job != nullptr &&
         !job->meta.deleting && !job->outcome;
}

bool is_late_end(const jobs::Job* copy, const Workload& hub, const jobs::Job* hub_job) {
  if (copy == nullptr || !copy->outcome || copy->meta.deleting ||
      attempt_of(copy->meta, hub) == 0 || hub_job == nullptr || hub_job->outcome ||
      hub_job->meta.deleting || hub_job->runner == jobs::Runner::ThisCluster) {
    return false;
  }
  // An old failure is no reason to give up a run that is under way.
  const Record record = Record::of(hub.status);
  return copy->outcome->success || (record.cluster.empty() && record.state != Record::State::OnHub);
}

bool is_ahead_of_record(const WorkerView& worker, const Workload& hub) {
  const jobs::Job* job = worker.job;
  if (job == nullptr || job->meta.deleting || job->outcome || hub.meta.deleting ||
      hub.status.finished() || job->meta.annotation(annotation::kHubUid) != hub.meta.uid) {
    return false;
  }
  const int64_t attempt = attempt_of(job->meta, hub);
  const int64_t recorded = Record::of(hub.status).attempt;
  // An attempt's job is created only after its offer has ended.
  return attempt > recorded ||
         (attempt == recorded && !hub.status.nominated_clusters.empty() && !hub.status.evicted());
}

void set_aside_aliased(WorkerView& worker, const Workload& hub) {
  if (worker.workload == nullptr && worker.job == nullptr) return;
  const Meta& copy = worker.job != nullptr ? worker.job->meta : worker.workload->meta;
  const std::string_view sent_to = copy.annotation(annotation::kCluster);
  if (sent_to.empty() || sent_to == worker.name || hub.status.finished()) return;
  const Record record = Record::of(hub.status);
  const bool tended =
      record.cluster == sent_to || std::ranges::count(hub.status.nominated_clusters, sent_to) > 0;
  if (!tended || attempt_of(copy, hub) != record.attempt) return;
  worker.same_as = sent_to;
  worker.workload = nullptr;
  worker.job = nullptr;
}

Plan decide_copies(const CopyObservation& seen) {
  Plan plan;
  if (std::optional<Action> action = next_action(seen, plan)) {
    plan.actions.push_back(std::move(*action));
  }
  return plan;
}

}  // namespace kferry::dispatch
