#include "common/workload/job_workload.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/jobs/form.h"
#include "common/jobs/spent_pods.h"
#include "common/scheduler/pod_set_constraints.h"
#include "common/workload/pod_sets.h"
#include "common/workload/steps.h"

namespace kferry::workload {
namespace {

using scheduler::Listers;

constexpr Duration kRuntimeTimeout = 3s;
// etcd takes 1.5 MiB, and the status must have room.
constexpr size_t kMaxSpecBytes = size_t{1400} << 10;

Json priority_fields(const Kind& kind, const PriorityClass& priority) {
  const Json reference =
      Json::object({{"group", kind.group}, {"kind", kind.name}, {"name", priority.meta.key.name}});
  return Json::object({{"priority", priority.value}, {"priorityClassRef", reference}});
}

Result<Json> priority_of(const jobs::Job& job, const Listers& listers) {
  const std::string_view labelled = job.meta.label(label::kPriorityClass);
  const Kind& kind = labelled.empty() ? kinds::kPriorityClass : kinds::kWorkloadPriorityClass;
  const auto& classes =
      labelled.empty() ? listers.pod_priority_classes : listers.workload_priority_classes;
  std::string_view name = labelled.empty() ? job.pod_priority_class : labelled;
  for (const auto& [key, each] : classes.all()) {
    if (name.empty() && each->global_default) name = key.name;
  }
  if (name.empty()) return Json::object({{"priority", 0}});
  const PriorityClass* found = classes.named(name);
  if (found == nullptr) return invalid("{} {} doesn't exist", kind.name, name);
  return priority_fields(kind, *found);
}

void sync_queue_name(Draft& draft, const jobs::Job& job) {
  const std::string_view asked = job.meta.label(label::kQueueName);
  const std::string_view fell_from = draft.seen.meta.annotation(annotation::kFallbackFrom);
  if (asked == (fell_from.empty() ? draft.seen.spec.queue_name : fell_from)) return;
  // The API server would refuse the patch, and nothing else would be written until it is made.
  if (!is_dns_name(asked)) return;
  draft.patch.edit_at("spec.queueName") = asked;
  for (const std::string_view name : {annotation::kFallbackFrom, annotation::kRequireNodeFit}) {
    draft.patch.edit_at("metadata.annotations").edit(name) = nullptr;
  }
}

void sync_admission_gates(Draft& draft, const jobs::Job& job) {
  const std::string_view gates = job.meta.annotation(annotation::kAdmissionGatedBy);
  if (gates == scheduler::admission_gates_of(draft.seen)) return;
  draft.patch.edit_at("metadata.annotations").edit(annotation::kAdmissionGatedBy) =
      gates.empty() ? Json() : Json(gates);
}

void sync_provisioning_parameters(Draft& draft, const jobs::Job& job) {
  for (const StringMap* annotations : {&job.meta.annotations, &draft.seen.meta.annotations}) {
    for (const auto& [key, unused] : *annotations) {
      if (!key.starts_with(annotation::kProvisioningPrefix)) continue;
      const std::string_view value = job.meta.annotation(key);
      if (value != draft.seen.meta.annotation(key))
        draft.patch.edit_at("metadata.annotations").edit(key) =
            value.empty() ? Json() : Json(value);
    }
  }
}

void add_check_updates(const CheckState& check, const std::string& pod_set,
                       jobs::Placement& placement) {
  for (const Json& update : check.pod_set_updates.items()) {
    if (update["name"].str() != pod_set) continue;
    placement.labels.merge(update["labels"].string_map());
    placement.annotations.merge(update["annotations"].string_map());
    placement.node_selector.merge(update["nodeSelector"].string_map());
    std::ranges::copy(update["tolerations"].items(), std::back_inserter(placement.tolerations));
  }
}

void sync_pods(Draft& draft, const jobs::WorkloadSync& wanted) {
  if (wanted.reclaimable_pods) draft.status.reclaimable_pods = *wanted.reclaimable_pods;
  if (!wanted.owner_references.empty())
    draft.patch.edit_at("metadata.ownerReferences") = wanted.owner_references;
  if (wanted.spent_pods)
    draft.patch.edit_at("metadata.annotations").edit(annotation::kSpentPods) = *wanted.spent_pods;
  if (!wanted.missing_pods) return;
  if (wanted.missing_pods->empty()) {
    draft.set_false(condition::kWaitingForReplacementPods, "PodsReplaced");
    return;
  }
  const Condition* evicted = draft.status.conditions.if_true(condition::kEvicted);
  const std::string reason = evicted != nullptr ? evicted->reason : "PodsFailed";
  draft.set(condition::kWaitingForReplacementPods, true, reason, *wanted.missing_pods);
}

}  // namespace

Result<void> check_topology_requests(const jobs::Job& job, const Config& config) {
  for (const Result<Json>& request : job.topology_requests) {
    if (!request && config.topology_aware) return std::unexpected(request.error());
  }
  return {};
}

Result<Json> workload_for(const jobs::Job& job, const Listers& listers, const Config& config) {
  Json spec = TRY(priority_of(job, listers));
  TRY(check_topology_requests(job, config));
  spec.edit("podSets") = job.adapter->pod_sets(job);
  spec.set_nonempty("queueName", job.meta.label(label::kQueueName));
  if (const auto limit = max_execution_seconds(job))
    spec.edit("maximumExecutionTimeSeconds") = *limit;
  if (job.text.size() > kMaxSpecBytes / 2 && spec.dump().size() > kMaxSpecBytes) {
    return invalid("its pod templates are too large: a Workload has room for {} KiB of them",
                   kMaxSpecBytes >> 10);
  }
  Json workload = new_object(kinds::kWorkload, job.workload_key());
  workload.edit("spec") = std::move(spec);
  Json& metadata = workload.edit("metadata");
  metadata.edit("finalizers").push(finalizer::kInUse);
  for (const std::string& key : config.label_keys_to_copy) {
    if (job.meta.labels.contains(key)) metadata.edit("labels").edit(key) = job.meta.label(key);
  }
  for (const std::string_view name : {annotation::kAdmissionGatedBy, annotation::kSubmitter}) {
    if (!job.meta.annotation(name).empty())
      metadata.edit("annotations").edit(name) = job.meta.annotation(name);
  }
  for (const auto& [key, value] : job.meta.annotations) {
    if (key.starts_with(annotation::kProvisioningPrefix))
      metadata.edit("annotations").edit(key) = value;
  }
  if (job.elastic && config.elastic_jobs)
    metadata.edit("annotations").edit(annotation::kElastic) = "true";
  std::vector<std::string> created;
  for (const Reference& each : jobs::components_of(job))
    created.push_back(fmt::format("{}/{}", each.kind->name, each.name));
  if (!created.empty())
    metadata.edit("annotations").edit(annotation::kCreates) = join(created, ",");
  merge_patch(metadata, job.form_adapter().owner_metadata(job, nullptr));
  return workload;
}

std::optional<Action> adopt(const Workload& workload, const jobs::Job& job) {
  const Meta& meta = workload.meta;
  if (!job.prebuilt || job.awaits_progress || job.meta.deleting || meta.deleting ||
      workload.owner() != nullptr || workload.status.finished() ||
      !meta.label(label::kJobUid).empty()) {
    return {};
  }
  if (!jobs::is_of_attempt(job, workload)) return {};
  Json changes = Json::object({{"metadata", job.form_adapter().owner_metadata(job, &workload)}});
  if (changes["metadata"].is_null()) return {};
  changes.edit_at("metadata.labels").edit(label::kJobUid) = job.meta.uid;
  // As for the copy of a Job, in the webhook. One empty entry is how a write clears them.
  if (workload.is_kferrys_copy()) changes.edit_at("metadata.managedFields").push(Json::object());
  return patch(kinds::kWorkload, meta, std::move(changes), "adopt the workload");
}

JobSync sync_with_job(Draft& draft, const jobs::Job& job) {
  if (job.outcome) {
    finish(draft, job.outcome->success ? "Succeeded" : "Failed", job.outcome->message);
  }
  if (draft.status.finished() || draft.seen.meta.deleting) return {};
  const jobs::WorkloadSync wanted = job.form_adapter().sync(job, draft.seen);
  sync_pods(draft, wanted);
  if (is_editable(draft.seen, job)) {
    sync_queue_name(draft, job);
    sync_admission_gates(draft, job);
    sync_provisioning_parameters(draft, job);
  }
  if (job.prebuilt && !job.unsupported.empty() && !job.form_adapter().may_have_started(job)) {
    // Its runtime may be on its way to our cache.
    if (!job.lacks_runtime || !draft.wait_until(job.meta.created + kRuntimeTimeout))
      finish(draft, "FailedToStart", job.unsupported);
  }
  const bool obsolete = wanted.sync_pod_sets && !sync_pod_sets(draft, job);
  return {.obsolete = obsolete, .on_hold = draft.status.finished() ? "" : wanted.on_hold};
}

void sync_priority(Draft& draft, const jobs::Job* job, const Listers& listers) {
  const WorkloadSpec& spec = draft.seen.spec;
  const Kind& kind = kinds::kWorkloadPriorityClass;
  const bool has_class = spec.priority_class_kind == kind.name;
  // A copy has its hub's priority.
  if (draft.seen.is_copy() || draft.status.finished()) return;
  std::string_view name = job != nullptr ? job->meta.label(label::kPriorityClass) : "";
  if (name.empty() && has_class) name = spec.priority_class_name;
  const PriorityClass* wanted = listers.workload_priority_classes.named(name);
  if (wanted == nullptr ||
      (has_class && name == spec.priority_class_name && wanted->value == spec.priority)) {
    return;
  }
  // A reservation freezes the kind of class, but not the value.
  if (has_class || !draft.seen.status.admission) {
    merge_patch(draft.patch.edit("spec"), priority_fields(kind, *wanted));
  } else if (wanted->value != spec.priority) {
    draft.patch.edit_at("spec.priority") = wanted->value;
  }
}

std::optional<std::vector<jobs::Placement>> placements_of(const Workload& workload,
                                                          const Listers& listers) {
  const Admission& admission = *workload.status.admission;
  std::vector<jobs::Placement> placements;
  for (const PodSet& pod_set : workload.spec.pod_sets) {
    const auto assigned =
        std::ranges::find(admission.pod_sets, pod_set.name, &PodSetAssignment::name);
    if (assigned == admission.pod_sets.end()) return {};
    jobs::Placement& placement = placements.emplace_back(assigned->count);
    // A pod set without Pods has no places yet, and gets them when it grows.
    placement.gated =
        assigned->topology.has_value() || (workload.is_elastic() && assigned->count == 0 &&
                                           scheduler::topology_of(*assigned, listers) != nullptr);
    placement.annotations.emplace(annotation::kWorkload, workload.meta.key.name);
    placement.elastic = workload.is_elastic();
    if (placement.elastic)
      placement.annotations.emplace(annotation::kSliceName, workload.name_on_pods());
    placement.labels.emplace(label::kPodSet, pod_set.name);
    for (const auto& [name, value] : {std::pair{label::kLocalQueue, workload.spec.queue_name},
                                      {label::kClusterQueue, admission.cluster_queue}}) {
      if (is_dns_label(value)) placement.labels.emplace(name, value);
    }
    if (workload.is_copy()) placement.labels.emplace(label::kWorkerPod, "true");
    for (const auto& [resource, name] : assigned->flavors) {
      const ResourceFlavor* flavor = listers.flavors.named(name);
      if (flavor == nullptr) return {};
      placement.node_selector.insert(flavor->node_labels.begin(), flavor->node_labels.end());
      std::ranges::copy(flavor->tolerations.items(), std::back_inserter(placement.tolerations));
    }
    for (const CheckState& check : workload.status.checks) {
      add_check_updates(check, pod_set.name, placement);
    }
  }
  return placements;
}

}  // namespace kferry::workload
