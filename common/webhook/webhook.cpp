#include "common/webhook/webhook.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/jobs/admission_additions.h"
#include "common/jobs/pod_owner.h"
#include "common/jobs/pod_template.h"
#include "common/webhook/rules.h"
#include "common/workload/job_workload.h"

namespace kferry::webhook {
namespace {

using scheduler::Listers;

constexpr std::string_view kDefault = "default";

// Nothing while the queue or one of its checks is unknown.
std::optional<jobs::Destination> destination_of(const Key& local_queue, const Listers& listers) {
  const ClusterQueue* queue = listers.queue_behind(local_queue);
  if (queue == nullptr) return {};
  if (listers.multikueue_check(queue->spec) != nullptr) return jobs::Destination::Workers;
  const bool all_known = std::ranges::all_of(queue->spec.checks, [&](const CheckRule& rule) {
    return listers.checks.named(rule.name) != nullptr;
  });
  return all_known ? std::optional(jobs::Destination::ThisCluster) : std::nullopt;
}

bool is_hub(const Listers& listers) {
  return std::ranges::any_of(listers.checks.all(),
                             [](const auto& each) { return each.second->is_multikueue(); });
}

// A job that is meant for workers can still run here, through a stand-in, but not the reverse.
jobs::Destination guess_destination(const Listers& listers) {
  return is_hub(listers) ? jobs::Destination::Workers : jobs::Destination::ThisCluster;
}

std::string_view label_of(const Json& object, std::string_view name) {
  return object.at("metadata.labels")[name].str();
}

bool is_to_be_queued(const Json& object, const Config& config) {
  return !label_of(object, label::kQueueName).empty() || config.manages_unlabelled;
}

void apply_default_labels(Json& object, const std::string& ns, const Listers& listers) {
  if (label_of(object, label::kQueueName).empty() &&
      listers.local_queues.find({ns, std::string(kDefault)}) != nullptr) {
    object.edit_at("metadata.labels").edit(label::kQueueName) = kDefault;
  }
  if (!label_of(object, label::kQueueName).empty() &&
      label_of(object, label::kPriorityClass).empty() &&
      listers.workload_priority_classes.named(kDefault) != nullptr) {
    object.edit_at("metadata.labels").edit(label::kPriorityClass) = kDefault;
  }
}

Result<void> check_labels(const Json& object) {
  const std::string_view queue = label_of(object, label::kQueueName);
  if (!queue.empty() && (queue.size() > 63 || !is_dns_name(queue))) {
    return invalid("label {} is \"{}\", which no LocalQueue can be named", label::kQueueName,
                   queue);
  }
  const std::string_view limit = label_of(object, label::kMaxExecTime);
  const int64_t seconds = parse_integer(limit).value_or(0);
  if (!limit.empty() && (seconds <= 0 || seconds > INT32_MAX)) {
    return invalid("label {} is \"{}\"; expected a positive number of seconds", label::kMaxExecTime,
                   limit);
  }
  return {};
}

Result<void> check_update(const jobs::Job& before, const jobs::Job& after,
                          std::optional<jobs::Destination> destination, const Workload* workload) {
  const auto changed = [&](std::string_view name) {
    return before.meta.annotation_or_label(name) != after.meta.annotation_or_label(name);
  };
  if (before.outcome || before.meta.deleting) return {};
  if (!is_resizable(workload)) TRY(before.adapter->check_edit(before, after));
  if (changed(annotation::kElastic) && !before.meta.label(label::kQueueName).empty())
    return invalid("annotation {} can be set only when the job is created", annotation::kElastic);
  if (after.autoscaled && !before.autoscaled && before.started)
    return invalid("autoscaling cannot be turned on while the job is running");
  TRY(check_move_request(before, after, destination));
  if (changed(label::kPriorityClass) && after.meta.label(label::kPriorityClass).empty()) {
    return invalid("label {} cannot be removed", label::kPriorityClass);
  }
  if (!(before.started && after.started) && !before.pod_sets_injected) return {};
  for (const std::string_view name :
       {label::kQueueName, label::kMaxExecTime, annotation::kPrebuiltWorkload}) {
    // A hub that runs Kueue moves an elastic job from slice to slice.
    if (before.elastic && before.prebuilt && name == annotation::kPrebuiltWorkload) continue;
    if (changed(name)) return invalid("{} cannot be changed while the job is running", name);
  }
  return {};
}

// A Deployment is not queued itself: each of its Pods is, by the labels passed on here.
void label_template(Json& deployment, const Json& before) {
  const Json metadata = deployment["metadata"];
  Json& pod = deployment.edit_at("spec.template");
  jobs::pass_on_queueing(metadata, pod, "deployment");
  Json& annotations = pod.edit_at("metadata.annotations");
  for (const std::string_view name :
       {annotation::kClusters, annotation::kClusterSelector, annotation::kOnWorkerLost}) {
    // What was passed on earlier goes when the Deployment loses it.
    if (annotations[name] == before.at("metadata.annotations")[name]) annotations.erase(name);
    annotations.set_nonempty(name, metadata["annotations"][name]);
  }
}

Result<Json> review_deployment(Json deployment, const Json& before) {
  if (label_of(deployment, label::kQueueName).empty()) return deployment;
  TRY(check_annotations(deployment, before));
  label_template(deployment, before);
  // Else only its ReplicaSet would hear that the Pods are refused. They are all new, so their
  // template may gain gates.
  const Json& pod = deployment.at("spec.template");
  if (pod["metadata"] == before.at("spec.template.metadata")) return deployment;
  TRY(within("spec.template", check_annotations(pod, Json())));
  return deployment;
}

const jobs::Adapter* adapter_for(const Review& review, const Config& config) {
  for (const jobs::Adapter* adapter : jobs::enabled_adapters(config, review.kind)) {
    if (adapter->traits.is_external()) continue;
    const Kind& kind = adapter->traits.kind;
    if (review.kind == kind.name && review.api_version == kind.api_version()) return adapter;
  }
  return nullptr;
}

std::optional<Result<Json>> review_new(Json object, const jobs::Adapter& adapter,
                                       const Review& review, const WebhookContext& context) {
  const jobs::Job job = adapter.decode(object);
  if (job.ignored) return review.object;
  if (job.is_forbidden)
    return invalid("this {} cannot be queued: {}", job.kind().name, job.unsupported);
  TRY(adapter.check_new(job));
  TRY(check_ineffective(job));
  TRY(check_elastic(job, context.config));
  TRY(workload::check_topology_requests(job, context.config));
  const std::string queue(job.meta.label(label::kQueueName));
  const std::optional<jobs::Destination> destination =
      destination_of({review.ns, queue}, context.listers);
  const bool may_get_managed_by = adapter.traits.is_suspendable() && !queue.empty();
  if (!destination && may_get_managed_by && review.deferred < kWaitForQueue) return {};
  if (adapter.traits.is_suspendable()) note_created_suspended(object, adapter);
  // Nobody applies a manifest to a Job's copy. Without them the API server tracks no owners of
  // fields, which is much of its work on each write and half of each event.
  if (&job.kind() == &kinds::kJob && job.meta.annotations.contains(annotation::kAttempt) &&
      job.meta.labels.contains(label::kOrigin))
    object.edit("metadata").erase("managedFields");
  if (&job.kind() == &kinds::kPod && !job.has_pod_owner() && is_hub(context.listers)) {
    if (const std::string additions = jobs::find_additions(object); !additions.empty())
      object.edit_at("metadata.annotations").edit(annotation::kAddedByAdmission) = additions;
  }
  adapter.hold(object, destination.value_or(may_get_managed_by ? guess_destination(context.listers)
                                                               : jobs::Destination::ThisCluster));
  return object;
}

Result<Json> review_update(Json object, const jobs::Adapter& adapter, const Json& old_object,
                           const Review& review, const WebhookContext& context) {
  const jobs::Job before = adapter.decode(old_object);
  const bool joins = before.meta.label(label::kQueueName).empty();
  const bool is_queued = !label_of(object, label::kQueueName).empty();
  const bool is_pod_owner = before.form == jobs::Form::PodOwner;
  // Without the label it leaves our caches, and nobody would drop the finalizer.
  if (!is_queued && before.meta.has_finalizer(finalizer::kDispatched))
    std::erase(object.edit_at("metadata.finalizers").edit_items(), Json(finalizer::kDispatched));
  // It has Pods from before it was queued, which nothing can hold any more.
  if (is_pod_owner && before.started) {
    if (joins && is_queued)
      return invalid("a {} can join a queue only while it has no replicas",
                     adapter.traits.kind.name);
    return object;
  }
  if (adapter.traits.is_suspendable() && is_queued && !joins)
    review_suspension(object, before, context.workload);
  const jobs::Job after = adapter.decode(object);
  const Key queue{review.ns, std::string(label_of(object, label::kQueueName))};
  const std::optional<jobs::Destination> destination = destination_of(queue, context.listers);
  if (adapter.traits.is_suspendable() && destination == jobs::Destination::Workers &&
      after.managed_by == jobs::ManagedBy::ThisCluster && !after.outcome &&
      before.meta.label(label::kQueueName) != queue.name) {
    return invalid(
        "LocalQueue {} is federated, and only a {} that was created for such a queue can go to a "
        "worker. Create it again",
        queue.name, adapter.traits.kind.name);
  }
  TRY(check_update(before, after, destination, context.workload));
  if (!joins && !before.meta.deleting) TRY(adapter.check_change(before, after));
  TRY(keep_to_admission(object, before, after, context.workload, context.listers));
  const bool can_be_held = is_queued && adapter.traits.restartable && !after.ignored;
  // A PodOwner is held by marks on its pod templates, which any edit may take off.
  if (can_be_held && (joins || is_pod_owner)) {
    adapter.hold(object, is_pod_owner ? destination.value_or(jobs::Destination::ThisCluster)
                                      : jobs::Destination::ThisCluster);
  }
  return object;
}

// So that the controllers, which look no further than their caches, leave it alone too.
Json marked_as_child(Json object, const Config& config) {
  // With this label and no gate, it would be taken for a Pod that runs without quota.
  if (object["kind"].str() == kinds::kPod.name && !label_of(object, label::kManaged).empty())
    object.edit_at("metadata.labels").erase(label::kManaged);
  const std::optional<Owner> owner = decode_meta(object).controller;
  if (owner && is_to_be_queued(object, config) && object["kind"].str() != kinds::kPod.name)
    object.edit_at("metadata.annotations").edit(annotation::kQueuedThrough) =
        owner->kind + "/" + owner->name;
  return object;
}

// Whether a StatefulSet or a LeaderWorkerSet has marked it, or its template, as one of its own.
std::string_view pod_owner_named_in(const Json& pod) {
  const std::string_view owner =
      pod.at("metadata.annotations")[annotation::kSuspendingParent].str();
  return owner == jobs::kStatefulSetParent || owner == jobs::kLeaderWorkerSetParent ? owner : "";
}

std::optional<Result<Lineage>> lineage_of(const Review& review, const WebhookContext& context) {
  if (review.kind == kinds::kStatefulSet.name &&
      pod_owner_named_in(review.object.at("spec.template")) == jobs::kLeaderWorkerSetParent)
    return Lineage::OfQueuedJob;
  if (review.kind == kinds::kPod.name && !review.old_object.is_null()) return Lineage::Alone;
  // Such as an executor of spark-submit, which says by this that it is queued by itself.
  const std::string_view parent =
      review.object.at("metadata.annotations")[annotation::kSuspendingParent].str();
  if (review.kind == kinds::kPod.name && !parent.empty() && parent != "deployment" &&
      pod_owner_named_in(review.object).empty())
    return Lineage::Alone;
  return context.lineage();
}

// What an update is judged against. A StatefulSet's return to the size that it holds quota for is
// no change of size.
Json as_admitted(const Review& review, const Workload* workload) {
  Json before = review.old_object;
  if (review.kind != kinds::kStatefulSet.name) return before;
  const Json& replicas = review.object.at("spec.replicas");
  if (replicas.is_int() && replicas.integer() == reserved_replicas(workload) &&
      before.at("spec.replicas").integer() > 0)
    before.edit_at("spec.replicas") = replicas;
  return before;
}

std::optional<Result<Json>> review_job(Json object, const jobs::Adapter& adapter,
                                       const Review& review, const WebhookContext& context) {
  TRY(check_labels(object));
  TRY(check_annotations(object, review.old_object));
  record_submitter(object, review);
  if (!review.old_object.is_null()) {
    // Its Workload would keep the priority that it has.
    const std::string_view priority = label_of(object, label::kPriorityClass);
    if (context.workload != nullptr && !priority.empty() &&
        priority != label_of(review.old_object, label::kPriorityClass) &&
        context.listers.workload_priority_classes.named(priority) == nullptr) {
      if (review.deferred < kWaitForQueue) return {};
      return invalid("WorkloadPriorityClass {} doesn't exist", priority);
    }
    return review_update(std::move(object), adapter, as_admitted(review, context.workload), review,
                         context);
  }
  if (object.at("metadata.annotations").is_object()) {
    object.edit_at("metadata.annotations").erase(annotation::kQueuedThrough);
    object.edit_at("metadata.annotations").erase(annotation::kAddedByAdmission);
    object.edit_at("metadata.annotations").erase(annotation::kRunsOn);
  }
  return review_new(std::move(object), adapter, review, context);
}

}  // namespace

bool is_gated_without_queue(const Review& review) {
  return review.kind == kinds::kPod.name && review.old_object.is_null() &&
         label_of(review.object, label::kQueueName).empty() &&
         label_of(review.object, label::kManaged).empty() &&
         std::ranges::count(review.object.at("spec.schedulingGates").items(),
                            jobs::gate_named(gate::kAdmission)) > 0;
}

std::optional<Result<Json>> mutate(const Review& review, const WebhookContext& context) {
  const Config& config = context.config;
  const bool creating = review.old_object.is_null();

  // 1. Leave alone what is not ours. The registration selects namespaces too, and is to be trusted
  // over a cache that lags.
  const Namespace* space = context.listers.namespaces.named(review.ns);
  if (space != nullptr && !config.manages_namespace(review.ns, space->meta.labels))
    return review.object;
  const jobs::Adapter* adapter = adapter_for(review, config);
  const bool is_deployment = review.kind == kinds::kDeployment.name && config.enables("deployment");
  if (adapter == nullptr && !is_deployment) return review.object;

  // 2. The Pod of a PodOwner is held whatever its labels, since its owner was reviewed already.
  Json object = review.object;
  if (creating && review.kind == kinds::kPod.name) {
    const std::string_view owner = pod_owner_named_in(review.object);
    if (config.enables(owner)) return review_new(std::move(object), *adapter, review, context);
    if (!owner.empty()) object.edit_at("metadata.annotations").erase(annotation::kSuspendingParent);
  }

  // 3. Find the queue before the owners, which may take a read from the server.
  if (context.copied_pod != nullptr) {
    object.edit_at("metadata.labels").edit(label::kQueueName) =
        context.copied_pod->meta.label(label::kQueueName);
  }
  if (creating) {
    apply_default_labels(object, review.ns, context.listers);
    if (!is_to_be_queued(object, config) && is_gated_without_queue(review)) {
      return invalid("the Pod has the scheduling gate {} but no label {}, so it would never start",
                     gate::kAdmission, label::kQueueName);
    }
    if (!is_to_be_queued(object, config)) return review.object;
  }

  // 4. A job's children run on its quota, and are not queued a second time.
  const std::optional<Result<Lineage>> lineage = lineage_of(review, context);
  if (!lineage) return {};
  if (!*lineage) return std::unexpected(lineage->error());
  if (**lineage == Lineage::OfQueuedJob) return marked_as_child(review.object, config);
  // The default queue takes a job whole or not at all. This one may be older than the queue.
  const bool has_only_default_queue = creating && !is_to_be_queued(review.object, config);
  if (**lineage == Lineage::OfUnqueuedJob && has_only_default_queue) return review.object;

  // 5. It is a job of its own: check it, and hold it.
  if (is_deployment) return review_deployment(std::move(object), review.old_object);
  return review_job(std::move(object), *adapter, review, context);
}

}  // namespace kferry::webhook
