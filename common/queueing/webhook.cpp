#include "common/queueing/webhook.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/text.h"
#include "common/queueing/job_workload.h"

namespace kferry::queueing {
namespace {

using admission::Catalog;

constexpr std::string_view kDefault = "default";

// Nothing while the queue or one of its checks is unknown.
std::optional<jobs::Destination> destination_of(const Key& local_queue, const Catalog& catalog) {
  const ClusterQueue* queue = catalog.queue_behind(local_queue);
  if (queue == nullptr) return {};
  if (catalog.multikueue_check(queue->spec) != nullptr) return jobs::Destination::Workers;
  const bool all_known = std::ranges::all_of(queue->spec.checks, [&](const CheckRule& rule) {
    return catalog.checks.named(rule.name) != nullptr;
  });
  return all_known ? std::optional(jobs::Destination::ThisCluster) : std::nullopt;
}

std::string_view label_of(const Json& object, std::string_view name) {
  return object.at("metadata.labels")[name].str();
}

void apply_default_labels(Json& object, const std::string& ns, const Catalog& catalog) {
  if (label_of(object, label::kQueueName).empty() &&
      catalog.local_queues.find({ns, std::string(kDefault)}) != nullptr) {
    object.edit_at("metadata.labels").edit(label::kQueueName) = kDefault;
  }
  if (!label_of(object, label::kQueueName).empty() &&
      label_of(object, label::kPriorityClass).empty() &&
      catalog.workload_priority_classes.named(kDefault) != nullptr) {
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

Result<void> check_update(const jobs::Job& before, const jobs::Job& after) {
  const auto changed = [&](std::string_view name) {
    return before.meta.annotation_or_label(name) != after.meta.annotation_or_label(name);
  };
  if (before.outcome || before.meta.deleting) return {};
  if (!before.adapter->traits.finalizer.empty() &&
      (changed(label::kManaged) || after.meta.label(label::kQueueName).empty() ||
       before.meta.label(label::kManaged).empty())) {
    return invalid("a pod can join or leave a queue only when it is created");
  }
  if (changed(label::kPriorityClass) && after.meta.label(label::kPriorityClass).empty()) {
    return invalid("label {} cannot be removed", label::kPriorityClass);
  }
  if (!(before.started && after.started) && !before.altered) return {};
  for (const std::string_view name :
       {label::kQueueName, label::kMaxExecTime, annotation::kPrebuiltWorkload}) {
    if (changed(name)) return invalid("{} cannot be changed while the job is running", name);
  }
  if (changed(label::kPriorityClass) && before.meta.label(label::kPriorityClass).empty()) {
    return invalid("label {} cannot be added while the job is running", label::kPriorityClass);
  }
  return {};
}

// A Deployment is not queued itself: each of its Pods is, by the labels passed on here.
Json label_template(Json deployment) {
  for (const std::string_view name : {label::kQueueName, label::kPriorityClass}) {
    const std::string value(label_of(deployment, name));
    if (!value.empty()) deployment.edit_at("spec.template.metadata.labels").edit(name) = value;
  }
  const std::string clusters = deployment.at("metadata.annotations")[annotation::kClusters].str();
  deployment.edit_at("spec.template.metadata.annotations")
      .set_nonempty(annotation::kClusters, clusters)
      .edit(annotation::kSuspendingParent) = "deployment";
  return deployment;
}

const jobs::Adapter* adapter_for(const serve::Review& review, const Config& config) {
  for (const jobs::Adapter* adapter : jobs::enabled_adapters(config)) {
    const Kind& kind = adapter->traits.kind;
    if (review.kind == kind.name && review.api_version == kind.api_version()) return adapter;
  }
  return nullptr;
}

}  // namespace

std::optional<Result<Json>> mutate(const serve::Review& review, const WebhookContext& context) {
  const auto& [catalog, config, owner_is_queued] = context;
  // The registration selects namespaces too, and is to be trusted over a cache that lags.
  const Namespace* space = catalog.namespaces.named(review.ns);
  if (owner_is_queued ||
      (space != nullptr && !config.manages_namespace(review.ns, space->meta.labels))) {
    return review.object;
  }
  const jobs::Adapter* adapter = adapter_for(review, config);
  const bool is_deployment = review.kind == kinds::kDeployment.name && config.enables("deployment");
  if (adapter == nullptr && !is_deployment) return review.object;
  Json object = review.object;
  const bool creating = review.old_object.is_null();
  if (creating) apply_default_labels(object, review.ns, catalog);
  const std::string queue(label_of(object, label::kQueueName));
  if (is_deployment) return queue.empty() ? object : label_template(std::move(object));

  Result<void> allowed = check_labels(object);
  if (allowed && !creating) {
    allowed = check_update(adapter->decode(review.old_object), adapter->decode(object));
  }
  if (!allowed) return std::unexpected(allowed.error());
  if (queue.empty()) return object;
  if (!creating) {
    const bool joins = label_of(review.old_object, label::kQueueName).empty();
    if (joins && adapter->traits.restartable) adapter->hold(object, jobs::Destination::ThisCluster);
    return object;
  }
  if (const Result<void> valid = check_topology_requests(adapter->decode(object), config); !valid) {
    return std::unexpected(valid.error());
  }
  const std::optional<jobs::Destination> destination = destination_of({review.ns, queue}, catalog);
  if (!destination && adapter->traits.restartable && review.deferred < kWaitForQueue) return {};
  adapter->hold(object, destination.value_or(jobs::Destination::ThisCluster));
  return object;
}

}  // namespace kferry::queueing
