#include "common/core/webhook_handler.h"

#include "common/api/names.h"
#include "common/webhook/rules.h"

namespace kferry::core {
namespace {

using webhook::Lineage;

constexpr Kind kReplicaSetKind{"apps", "v1", "ReplicaSet", "replicasets"};
constexpr const Kind& kRayClusterKind = jobs::RayChild::kKind;
constexpr Kind kJobSetKind{"jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets"};

// The charts let us read these.
const Kind* readable_kind(const Owner& owner, const Config& config) {
  if (owner.is(kinds::kJob) && config.enables("batch/job")) return &kinds::kJob;
  for (const KindDescription& each : config.custom_kinds) {
    if (!owner.is({each.group, each.version, each.name})) continue;
    const jobs::Adapter& adapter = jobs::adapter_for(each);
    // A PodOwner's Pods tell by themselves that they are queued.
    return adapter.traits.form == jobs::Form::PodOwner ? nullptr : &adapter.traits.kind;
  }
  return nullptr;
}

// What an enabled kind makes its Pods through. The charts let us read these too.
const Kind* intermediate_kind(const Owner& owner, const Config& config) {
  if (owner.is(kRayClusterKind) &&
      (config.enables("ray.io/rayjob") || config.enables("ray.io/rayservice")))
    return &kRayClusterKind;
  if (owner.is(kJobSetKind) && config.enables("trainer.kubeflow.org/trainjob")) return &kJobSetKind;
  return nullptr;
}

bool runs_in_place_of_another(const Meta& job) {
  return !job.label(label::kOrigin).empty() || !job.label(label::kStandInFor).empty();
}

bool has_quota(const Meta& owner, const Config& config) {
  return config.manages_unlabelled || !owner.label(label::kQueueName).empty() ||
         !owner.label(label::kStandInFor).empty();
}

}  // namespace

const WebhookHandler::Lookup& WebhookHandler::look_up(const Kind& kind, const std::string& ns,
                                                      const Owner& owner) {
  const SteadyTime now = caches_.cluster.now().steady;
  const auto is_old = [&](const auto& each) {
    const auto& [asked, call, answer, ignored] = each.second;
    return now - asked > (answer && !*answer ? 1s : kLookupTtl);
  };
  const auto known = lookups_.find(owner.uid);
  if (known != lookups_.end() && !is_old(*known)) return known->second;
  std::erase_if(lookups_, is_old);
  Lookup& lookup = lookups_[owner.uid];
  lookup.asked = now;
  const jobs::Adapter* adapter = caches_.jobs.adapter_of(owner);
  lookup.call = caches_.cluster.apply(
      read(kind, {ns, owner.name}, "read an owner"),
      [&lookup, adapter](const Result<Json>& answer) {
        lookup.ignored = answer && adapter != nullptr && adapter->decode(*answer).ignored;
        const bool is_gone = !answer && answer.error().kind == Failure::NotFound;
        lookup.answer = answer || is_gone ? Result<Meta>(decode_meta(answer.value_or(Json())))
                                          : std::unexpected(answer.error());
      });
  return lookup;
}

// Admission puts the annotation on pod templates, however many controllers stand between a job and
// its Pods. But users copy templates.
bool WebhookHandler::runs_on_its_workload(const Meta& pod, const std::string& ns) const {
  const Workload* workload =
      caches_.workloads.find({ns, std::string(pod.annotation(annotation::kWorkload))});
  const Owner* job =
      workload != nullptr && workload->status.reserved() ? workload->owner() : nullptr;
  if (!pod.controller || job == nullptr || pod.annotations.contains(annotation::kSuspendingParent))
    return false;
  if (job->is(kinds::kJob))
    return pod.controller->is(kinds::kJob) && pod.controller->name == jobs::stand_in_name(*job);
  return readable_kind(*job, caches_.config) != nullptr;
}

// Whether an object is part of a job, and whether that job is queued. Nothing while an owner that
// the caches do not show is being read.
std::optional<Result<Lineage>> WebhookHandler::lineage_of(const Meta& object,
                                                          const std::string& ns) {
  if (runs_on_its_workload(object, ns)) return Lineage::OfQueuedJob;
  // A queued Deployment's Pods have its label from their template.
  if (caches_.config.enables("deployment") && object.controller &&
      object.controller->is(kReplicaSetKind) && object.labels.contains("pod-template-hash"))
    return Lineage::OfUnqueuedJob;
  Lineage found = Lineage::Alone;
  std::optional<Owner> owner = object.controller;
  for (int depth = 0; owner && depth < kMaxOwnerDepth; ++depth) {
    const jobs::Job* cached = caches_.jobs.find(ns, *owner);
    if (cached != nullptr && cached->ignored) return found;
    // A Pod's quota covers that Pod alone.
    if (cached != nullptr && has_quota(cached->meta, caches_.config))
      return owner->is(kinds::kPod) ? found : Lineage::OfQueuedJob;
    const Kind* job_kind = readable_kind(*owner, caches_.config);
    const Kind* kind = job_kind != nullptr ? job_kind : intermediate_kind(*owner, caches_.config);
    // What is left of the enabled kinds is held through its Pods. A queued one is in the cache, or
    // else has marked its children.
    if (kind == nullptr)
      return caches_.jobs.adapter_of(*owner) != nullptr ? Lineage::OfUnqueuedJob : found;
    const Lookup& lookup = look_up(*kind, ns, *owner);
    if (!lookup.answer) return {};
    const Result<Meta>& answer = *lookup.answer;
    if (!answer)
      return within(fmt::format("cannot tell whether {} {} is queued", owner->kind, owner->name),
                    answer.error());
    if (answer->uid != owner->uid) return found;
    if (job_kind != nullptr && has_quota(*answer, caches_.config)) return Lineage::OfQueuedJob;
    if (job_kind != nullptr && !lookup.ignored) found = Lineage::OfUnqueuedJob;
    owner = answer->controller;
  }
  return found;
}

// Nothing for a request that is about a job itself.
std::optional<Result<void>> WebhookHandler::guard_quota(const webhook::Review& review) const {
  if (review.subresource == "resize" || webhook::leaves_its_workload(review)) {
    const Meta pod = decode_meta(review.old_object);
    const Workload* workload =
        caches_.workloads.find({review.ns, std::string(pod.annotation(annotation::kWorkload))});
    return review.subresource == "resize" ? webhook::check_resize(review, workload)
                                          : webhook::check_leaving(workload);
  }
  if (review.subresource == "scale") return webhook::check_scale(review, workload_of_set(review));
  if (review.kind == kinds::kClaimTemplate.name)
    return webhook::check_claim_template(review, caches_.workloads.all_but_idle(review.ns),
                                         scheduler_.listers());
  if (!review.api_version.starts_with(kinds::kKueue)) return {};
  if (review.kind != kinds::kWorkload.name)
    return webhook::check_move(review, scheduler_.listers(), scheduler_.reserved_by_queue());
  // A hub asks like this before it preempts for a job.
  if (review.is_dry_run && review.old_object.is_null()) {
    const Workload copy = Workload::decode(review.object);
    if (const auto why = copy.is_copy() ? scheduler_.why_refused(copy) : std::nullopt)
      return Result<void>(invalid("{}", *why));
  }
  return webhook::check_workload_edit(review);
}

// Null unless the request is about a queued StatefulSet, or its scale.
const Workload* WebhookHandler::workload_of_set(const webhook::Review& review) const {
  const Meta meta = decode_meta(review.old_object);
  const jobs::Job* set = caches_.jobs.find(kinds::kStatefulSet, {review.ns, meta.key.name});
  const Workload* workload = set != nullptr ? caches_.workloads.find(set->workload_key()) : nullptr;
  return workload != nullptr && workload->is_owned_by(meta.uid) ? workload : nullptr;
}

// The queued job, or Pod of one, that the request is about. Null if the caches do not show it.
const jobs::Job* WebhookHandler::stored_job(const webhook::Review& review) const {
  if (review.subresource == "eviction") {
    const Key pod{review.ns, key_of(review.object).name};
    return caches_.config.enables("pod") ? caches_.jobs.find(kinds::kPod, pod) : nullptr;
  }
  const Meta meta = decode_meta(review.old_object);
  return caches_.jobs.find(review.ns, {review.api_version, review.kind, meta.key.name, meta.uid});
}

const Workload* WebhookHandler::workload_of(const jobs::Job& job) const {
  // Another controller has named it. One that only waits for quota stands in the way of no edit.
  if (job.adapter->traits.is_external()) {
    for (const Workload* each : caches_.workloads.all_but_idle(job.meta.key.ns)) {
      if (each->is_owned_by(job.meta.uid)) return each;
    }
  }
  const std::vector<Key> keys = caches_.jobs.workloads_of(job);
  return keys.empty() ? nullptr : caches_.workloads.find(keys.front());
}

// A copy of a Pod has its volumes, one of which the API server has usually given a random name.
const jobs::Job* WebhookHandler::original_of(const webhook::Review& review) const {
  if (!webhook::is_gated_without_queue(review)) return nullptr;
  const Json& spec = review.object["spec"];
  for (const jobs::Job* job : caches_.jobs.all_of(kinds::kPod, review.ns)) {
    if (job->started || job->has_pod_owner() || !job->adapter->is_queued(*job)) continue;
    const Json theirs = job->document()["spec"];
    if (theirs["volumes"] == spec["volumes"] &&
        theirs.at("containers.0.name") == spec.at("containers.0.name"))
      return job;
  }
  return nullptr;
}

// Or of a stand-in. Nothing while its TrainJob is being read.
std::optional<Result<bool>> WebhookHandler::is_of_copy(const webhook::Review& review) {
  const Meta meta = decode_meta(review.object);
  if (runs_in_place_of_another(meta)) return true;
  const bool has_train_job = meta.controller && meta.controller->kind == "TrainJob";
  const Kind* kind = has_train_job ? readable_kind(*meta.controller, caches_.config) : nullptr;
  if (kind == nullptr) return false;
  const std::optional<Result<Meta>>& owner = look_up(*kind, review.ns, *meta.controller).answer;
  if (!owner) return {};
  return runs_in_place_of_another(TRY(within("cannot read its TrainJob", *owner)));
}

std::optional<Result<Json>> WebhookHandler::mutate(const webhook::Review& review) {
  if (!webhook::is_job_set_with_claims(review)) return review_object(review);
  const std::optional<Result<bool>> is_copy = is_of_copy(review);
  if (!is_copy) return {};
  if (!TRY(*is_copy)) return review_object(review);
  const Json set = webhook::with_lasting_claims(
      review, [&](const Key& key) { return caches_.volume_claims.find(key); });
  return review_object({review.api_version, review.kind, review.ns, set, review.old_object,
                        review.deferred, review.subresource, review.is_dry_run, review.user});
}

std::optional<Result<Json>> WebhookHandler::review_object(const webhook::Review& review) {
  if (const std::optional<Result<void>> verdict = guard_quota(review))
    return *verdict ? Result<Json>(review.object) : std::unexpected(verdict->error());
  const jobs::Job* stored = stored_job(review);
  const Workload* workload = stored != nullptr ? workload_of(*stored) : nullptr;
  std::optional<Result<Json>> answer;
  if (review.object.is_null() || !review.subresource.empty()) {
    answer = review.object;
  } else {
    caches_.jobs.expect({.api_version = review.api_version, .kind = review.kind},
                        caches_.cluster.now().wall);
    answer =
        webhook::mutate(review, {scheduler_.listers(), caches_.config,
                                 [&] { return lineage_of(decode_meta(review.object), review.ns); },
                                 workload, original_of(review)});
  }
  if (stored == nullptr || !answer || !*answer) return answer;
  // The cache may be behind the object that the request changes.
  const bool has_version = !review.old_object.is_null();
  TRY(webhook::check_dispatched(
      review, has_version ? stored->adapter->decode(review.old_object) : *stored, workload));
  return answer;
}

}  // namespace kferry::core
