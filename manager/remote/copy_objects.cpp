#include "manager/remote/copy_objects.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/admission_additions.h"
#include "common/jobs/edits.h"
#include "common/jobs/pod_template.h"
#include "common/jobs/progress.h"
#include "manager/remote/adapter.h"

namespace kferry::remote {
namespace {

Json copy_of(const Kind& kind, const Meta& original, Json spec, const Observation& seen) {
  StringMap labels = original.labels;
  labels.erase(std::string(label::kJobUid));
  labels[std::string(label::kOrigin)] = seen.origin;
  StringMap annotations = original.annotations;
  for (const std::string_view name :
       {annotation::kAbandonedAttempt, annotation::kAwaitsProgress, annotation::kChargedFlavors,
        annotation::kAddedByAdmission, annotation::kCreatedSuspended, annotation::kPaused,
        annotation::kRecharge, annotation::kMoveTo, annotation::kSubmitter, annotation::kRunsOn,
        annotation::kReplacementFor, annotation::kHoldUntil, annotation::kMinRunTime,
        annotation::kDispatchedTo, annotation::kEarlyOffer})
    annotations.erase(std::string(name));
  annotations[std::string(annotation::kHubUid)] = seen.hub->meta.uid;
  annotations[std::string(annotation::kAttempt)] =
      std::to_string(seen.hub->status.dispatch.attempt);
  annotations[std::string(annotation::kCluster)] = seen.worker.name;
  if (!seen.options.hub_id.empty())
    annotations[std::string(annotation::kHubId)] = seen.options.hub_id;
  if (&kind == &kinds::kWorkload && seen.options.fence_after) {
    annotations[std::string(annotation::kFenceAfter)] =
        std::to_string(*seen.options.fence_after / 1s);
  }
  if (&kind != &kinds::kWorkload) {
    labels[std::string(label::kQueueName)] = seen.hub->spec.queue_name;
  } else if (seen.options.require_node_fit) {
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

Json offered_spec(const Observation& seen) {
  const Workload& hub = *seen.hub;
  const std::vector<jobs::Placement>& placements = seen.options.flavors->placements;
  Json spec = hub.spec.document();
  // A deactivation that the hub has yet to act on may be over before the worker answers.
  spec.erase("active");
  spec.set_nonempty("preemptionGates", preemption_gates(seen));
  for (size_t i = 0; i < hub.spec.pod_sets.size(); ++i) {
    Json& pod_set = spec.edit("podSets").edit_items()[i];
    const int64_t count = offered_count(seen, hub.spec.pod_sets[i]);
    pod_set.edit("count") = count;
    // A Job's minimum must be below its parallelism.
    if (pod_set["minCount"].integer() >= count) pod_set.erase("minCount");
    if (!placements.empty()) jobs::add_node_constraints(pod_set.edit("template"), placements[i]);
    seen.hub_job->adapter->as_offered(pod_set.edit("template"));
  }
  return spec;
}

bool has_agent(const Observation& seen) {
  return seen.worker.workload->status.conditions.is_true(condition::kAgent);
}

constexpr std::string_view kSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict";

// Cluster Autoscaler keeps a node for a Pod without a controller, as every copy is. It would evict
// the original, unless that has data on its node.
bool may_be_evicted_by_autoscaler(const jobs::Job& original, const Json& spec) {
  const std::optional<Owner>& owner = original.meta.controller;
  if (&original.kind() != &kinds::kPod || !owner || owner->kind != "ReplicaSet") return false;
  return std::ranges::none_of(spec["volumes"].items(), [](const Json& volume) {
    return volume["hostPath"].is_object() ||
           (volume["emptyDir"].is_object() && volume.at("emptyDir.medium").str() != "Memory");
  });
}

// With the node labels and tolerations of the flavors that the hub has charged.
Json spec_of_copy(const Observation& seen, const jobs::Job& original) {
  Json spec = original.adapter->copy_spec(original, seen.worker.workload->spec.pod_sets);
  // Kueue compares these with the Workload's, which has them as the hub's admission left them.
  if (&original.kind() == &kinds::kPod && !has_agent(seen)) {
    const Json on_hub = original.document()["spec"];
    for (const char* field : {"containers", "initContainers", "tolerations", "volumes"})
      spec.set_nonempty(field, on_hub[field]);
  }
  std::span<const jobs::Placement> placements = seen.options.flavors->placements;
  if (placements.empty()) return spec;
  const std::vector<PodSet>& pod_sets = seen.hub->spec.pod_sets;
  const auto role = std::ranges::find(pod_sets, original.role, &PodSet::name);
  if (role != pod_sets.end())
    placements = placements.subspan(static_cast<size_t>(role - pod_sets.begin()), 1);
  Json object = original.document();
  object.edit("spec") = std::move(spec);
  original.adapter->constrain(original, object, placements);
  return object["spec"];
}

// Makes a new copy name no Workload that exists, so that neither our agent nor Kueue starts it.
void hold_for_progress(Json& copy, const Workload& hub) {
  merge_patch(copy, naming_workload("awaits-progress-" + hub.meta.uid));
  copy.edit_at("metadata.annotations").edit(annotation::kAwaitsProgress) = hub.meta.key.name;
}

}  // namespace

// Kueue reads a name that fits in a label from there, unless a feature gate says otherwise.
Json naming_workload(const std::string& name) {
  Json job;
  constexpr size_t kLongestLabel = 63;
  job.edit_at("metadata.annotations").edit(annotation::kPrebuiltWorkload) = name;
  job.edit_at("metadata.labels").edit(annotation::kPrebuiltWorkload) =
      name.size() <= kLongestLabel ? Json(name) : Json();
  return job;
}

int64_t offered_count(const Observation& seen, const PodSet& pod_set) {
  const Workload& hub = *seen.hub;
  if (hub.is_elastic())
    return std::min(pod_set.count, hub.status.admission->count_of(pod_set.name));
  const auto found = hub.status.reclaimable_pods.find(pod_set.name);
  const int64_t done = found != hub.status.reclaimable_pods.end() ? found->second : 0;
  const std::vector<PodSetAssignment>& assignments = hub.status.admission->pod_sets;
  const auto assigned = std::ranges::find(assignments, pod_set.name, &PodSetAssignment::name);
  if (pod_set.min_count && assigned != assignments.end())
    return std::min(jobs::parallelism_for(*seen.hub_job, assigned->count), pod_set.count);
  // What has finished is not run again.
  const bool stays_done = adapter_for(seen.hub_job).keeps_reclaimable_pods(*seen.hub_job);
  return stays_done ? pod_set.count - done : pod_set.count;
}

bool is_provisioning_gated(const Observation& seen) {
  return seen.options.gate_provisioning && seen.hub->status.dispatch.preemptor != seen.worker.name;
}

bool is_gated(const Observation& seen) {
  return seen.options.gate_preemption && seen.hub->status.dispatch.preemptor != seen.worker.name;
}

// Ours is opened by taking it out, which needs no right to the copy's status.
Json preemption_gates(const Observation& seen) {
  Json gates;
  for (const std::string& name : seen.hub->spec.preemption_gates) {
    if (name != kMultiKueue) gates.push(Json::object({{"name", name}}));
  }
  if (is_gated(seen)) gates.push(Json::object({{"name", kMultiKueue}}));
  return gates;
}

Json workload_copy(const Observation& seen) {
  Json copy = copy_of(kinds::kWorkload, seen.hub->meta, offered_spec(seen), seen);
  const Duration least = seen.options.min_run_time;
  copy.edit_at("metadata.annotations")
      .set_nonempty(annotation::kChargedFlavors, seen.options.flavors->charged.encode())
      .set_nonempty(annotation::kProvisioningGated, is_provisioning_gated(seen) ? "true" : "")
      .set_nonempty(annotation::kMinRunTime, least > Duration{} ? format_duration(least) : "")
      .set_nonempty(annotation::kEarlyOffer, seen.hub->status.dispatch.early_offer)
      .set_nonempty(kClaimedDevices, seen.options.claimed_devices);
  return copy;
}

Json job_copy(const Observation& seen, const jobs::Job& original) {
  const std::vector<PodSet>& offered = seen.worker.workload->spec.pod_sets;
  Json copy = copy_of(original.kind(), original.meta, spec_of_copy(seen, original), seen);
  if (const std::string_view added = original.meta.annotation(annotation::kAddedByAdmission);
      !added.empty() && has_agent(seen)) {
    Json only_metadata = Json::object({{"metadata", copy["metadata"]}});
    jobs::remove_additions(only_metadata, added);
    copy.edit("metadata") = only_metadata["metadata"];
  }
  merge_patch(copy, naming_workload(seen.hub->meta.key.name));
  if (!jobs::JobProgress::of(original).empty()) hold_for_progress(copy, *seen.hub);
  Json& annotations = copy.edit_at("metadata.annotations");
  annotations.edit(annotation::kPassedOn) = jobs::record_of_fields(original);
  if (may_be_evicted_by_autoscaler(original, copy["spec"]) && annotations[kSafeToEvict].is_null())
    annotations.edit(kSafeToEvict) = "true";
  if (jobs::keeps_progress(original) && !offered.empty() && !offered.front().min_count) {
    annotations.erase(annotation::kMinParallelism);
    annotations.erase(annotation::kCompletionsEqualParallelism);
  }
  adapter_for(seen.hub_job).complete_copy(seen, original, copy);
  return copy;
}

}  // namespace kferry::remote
