#include "common/core/job_caches.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/form.h"
#include "common/jobs/generic_adapter.h"
#include "common/jobs/pod_owner.h"

namespace kferry::core {
namespace {

using jobs::Job;
using Selection = JobCaches::Selection;

std::optional<kube::Scope> scope_for(const jobs::Adapter::Traits& traits, const Config& config,
                                     Selection selection) {
  kube::Scope scope{.kind = &traits.kind, .optional = traits.description != nullptr};
  if (selection == Selection::Copies) {
    // Selecting by origin means that an object which is not ours is never even seen.
    scope.label = label::kOrigin;
    scope.label_value = config.origin;
    scope.may_be_forbidden = true;
    scope.by_namespace = true;
  } else if (selection == Selection::StandIns) {
    if (!traits.is_suspendable()) return {};
    scope.label = label::kStandInFor;
  } else {
    const bool needs_no_label = config.manages_unlabelled && traits.label == label::kQueueName;
    if (!needs_no_label && !traits.is_external()) scope.label = traits.label;
    if (&traits.kind == &kinds::kJob || &traits.kind == &kinds::kPod)
      scope.pool = kube::ConnectionPool::BusyWatches;
  }
  return scope;
}

}  // namespace

JobCaches::JobCaches(kube::Cluster& cluster, const Config& config, Selection selection)
    : selection_(selection), manages_unlabelled_(config.manages_unlabelled) {
  for (const jobs::Adapter* adapter : jobs::enabled_adapters(config)) {
    if (std::optional<kube::Scope> scope = scope_for(adapter->traits, config, selection))
      kinds_.emplace_back(cluster, *adapter, std::move(*scope));
  }
  on_change([this](const Change& change) { index(change); });
  if (selection == Selection::Queued &&
      std::ranges::any_of(config.custom_kinds, [](const KindDescription& kind) {
        return kind.elastic && kind.elastic->in_ray_clusters;
      }))
    watch_ray_children(cluster);
  if (selection == Selection::Copies || !config.enables("trainer.kubeflow.org/trainjob")) return;
  const auto touch_users = [this](const kube::Cache<Document>::Change& change) {
    const Key& runtime = change.key();
    for (const Job* job : all_but_idle(runtime.ns)) {
      if (job->lacks_runtime && jobs::runtime_of(*job) == runtime) touch(job->workload_key());
    }
  };
  for (const Kind* kind : {&jobs::kTrainingRuntime, &jobs::kClusterTrainingRuntime}) {
    const kube::Scope scope{.kind = kind, .optional = true};
    runtimes_.emplace_back(cluster, scope).on_change(touch_users);
  }
}

// KubeRay gives them their owner's labels.
void JobCaches::watch_ray_children(kube::Cluster& cluster) {
  ray_children_.emplace(
      cluster, kube::Scope{.kind = &jobs::RayChild::kKind,
                           .label = std::string(manages_unlabelled_ ? "" : label::kQueueName),
                           .optional = true});
  ray_children_->on_change([this](const kube::Cache<jobs::RayChild>::Change& change) {
    const std::optional<Owner>& owner = change.either().meta.controller;
    const Job* job = owner ? find(change.key().ns, *owner) : nullptr;
    if (job != nullptr && job->sized_by_children) touch(job->workload_key());
  });
}

void JobCaches::on_change(const std::function<void(const Change&)>& listener) {
  for (OfKind& each : kinds_) each.cache.on_change(listener);
}

// Children often inherit their owner's labels.
bool JobCaches::is_selected(const Job& job) const {
  const Meta& meta = job.meta;
  if (selection_ == Selection::Copies) return !meta.controller || job.has_pod_owner();
  if (selection_ == Selection::StandIns)
    return !meta.controller || meta.controller->uid == meta.label(label::kStandInFor);
  return job.adapter->is_queued(job);
}

void JobCaches::index(const Change& change) {
  for (const jobs::JobPtr& job : {change.before, change.after}) {
    if (!job || !is_selected(*job)) continue;
    const std::vector<Key> workloads = workloads_of(*job);
    if (job == change.before) {
      index_.remove(*job, workloads);
    } else {
      index_.add(change.kept, workloads);
    }
    for (const Key& key : workloads) touch(key);
  }
}

void JobCaches::touch(const Key& workload) {
  composed_.erase(workload);
  for (const auto& listener : touch_listeners_) listener(workload);
}

std::vector<Key> JobCaches::workloads_of(const Job& job) const {
  if (!job.has_pod_owner()) return job.form_adapter().workloads_of(job);
  for (const auto& [adapter, cache] : kinds_) {
    const jobs::Adapter::Traits& traits = adapter.traits;
    if (traits.form != jobs::Form::PodOwner || traits.kind.name != job.parent.kind) continue;
    const Job* owner = cache.find({job.meta.key.ns, job.parent.name});
    if (owner == nullptr) break;
    return {Key{job.meta.key.ns, jobs::workload_of_group(*owner, job.group_index)}};
  }
  return {};
}

const std::list<Job>& JobCaches::composed(const Key& workload) const {
  const auto [entry, is_new] = composed_.try_emplace(workload);
  if (!is_new) return entry->second;
  entry->second = index_.compose(workload);
  for (Job& job : entry->second) {
    if (job.sized_by_children && ray_children_)
      jobs::take_counts_from_children(job, ray_children_->all(workload.ns));
    if (job.lacks_runtime) job = with_runtime(job);
  }
  return entry->second;
}

Job JobCaches::with_runtime(const Job& job) const {
  for (const kube::Cache<Document>& cache : runtimes_) {
    if (const Document* runtime = job.lacks_runtime ? cache.find(jobs::runtime_of(job)) : nullptr)
      return job.adapter->with_runtime(job, runtime->json["spec"]);
  }
  return job;
}

std::vector<const Job*> JobCaches::naming(const Key& workload) const {
  const std::vector<Cached<Job>>& objects = index_.naming(workload);
  std::vector<const Job*> found;
  for (const Cached<Job>& object : objects) {
    if (jobs::is_whole(*object)) found.push_back(object.get());
  }
  if (found.size() < objects.size()) {
    for (const Job& job : composed(workload)) found.push_back(&job);
  }
  // The webhook has not marked a child that is older than it. A Pod that it has gated needs us.
  std::erase_if(found, [&](const Job* job) {
    if (selection_ != Selection::Queued || !job->meta.controller || &job->kind() == &kinds::kPod)
      return false;
    const Job* owner = find(workload.ns, *job->meta.controller);
    return owner != nullptr && !owner->ignored && &owner->kind() != &kinds::kPod &&
           (manages_unlabelled_ || !owner->meta.label(label::kQueueName).empty());
  });
  return found;
}

const Job* JobCaches::owner_of(const Workload& workload) const {
  const Owner* owner = workload.owner();
  const jobs::Adapter* adapter = owner != nullptr ? adapter_of(*owner) : nullptr;
  if (adapter != nullptr && adapter->traits.is_external())
    return find(workload.meta.key.ns, *owner);
  const std::vector<const Job*> named = naming(workload.meta.key);
  const auto found =
      std::ranges::find_if(named, [&](const Job* job) { return job->owns(workload); });
  return found != named.end() ? *found : nullptr;
}

const Job* JobCaches::find(const Kind& kind, const Key& key) const {
  for (const OfKind& each : kinds_) {
    if (&each.adapter.traits.kind == &kind) return each.cache.find(key);
  }
  return nullptr;
}

const Job* JobCaches::find(const std::string& ns, const Owner& owner) const {
  const jobs::Adapter* adapter = adapter_of(owner);
  const Job* job = adapter != nullptr ? find(adapter->traits.kind, {ns, owner.name}) : nullptr;
  return job != nullptr && job->meta.uid == owner.uid ? job : nullptr;
}

std::vector<const Job*> JobCaches::collect(const std::string& ns, bool with_idle) const {
  std::vector<const Job*> found;
  for (const OfKind& each : kinds_) {
    std::ranges::copy_if(
        with_idle ? each.cache.all(ns) : each.cache.all_but_idle(ns), std::back_inserter(found),
        [&](const Job* job) { return is_selected(*job) && !job->has_pod_owner(); });
  }
  return found;
}

std::vector<const Job*> JobCaches::all_of(const Kind& kind, const std::string& ns) const {
  for (const OfKind& each : kinds_) {
    if (&each.adapter.traits.kind == &kind) return each.cache.all(ns);
  }
  return {};
}

std::vector<const Job*> JobCaches::choosing_clusters() const {
  std::vector<const Job*> found;
  for (const OfKind& each : kinds_)
    std::ranges::copy_if(each.cache.all_but_idle(), std::back_inserter(found),
                         &Job::chooses_clusters);
  return found;
}

const jobs::Adapter* JobCaches::adapter_of(const Owner& owner) const {
  const auto found = std::ranges::find_if(
      kinds_, [&](const OfKind& each) { return owner.is(each.adapter.traits.kind); });
  return found != kinds_.end() ? &found->adapter : nullptr;
}

std::vector<kube::Cluster::Feed*> JobCaches::add_namespace(const std::string& ns) {
  std::vector<kube::Cluster::Feed*> feeds;
  for (OfKind& each : kinds_) feeds.push_back(&each.cache.add_namespace(ns));
  return feeds;
}

void JobCaches::remove_namespace(const std::string& ns) {
  for (OfKind& each : kinds_) each.cache.remove_namespace(ns);
}

kube::Reflector& JobCaches::reflector(const Kind& kind, const std::string& ns) {
  return std::ranges::find(kinds_, &kind,
                           [](const OfKind& each) { return &each.adapter.traits.kind; })
      ->cache.reflector(ns);
}

size_t JobCaches::kinds_with_list_error(const std::string& ns) const {
  return static_cast<size_t>(std::ranges::count_if(
      kinds_, [&](const OfKind& each) { return each.cache.has_list_error(ns); }));
}

void JobCaches::expect(const Owner& type, WallTime now) {
  const jobs::Adapter* adapter = adapter_of(type);
  if (adapter == nullptr || adapter->traits.description == nullptr) return;
  reflector(adapter->traits.kind).confirm_list_error(now);
  if (ray_children_ && adapter->traits.kind.group == jobs::RayChild::kKind.group)
    ray_children_->reflector().confirm_list_error(now);
  if (adapter->traits.kind.group != jobs::kTrainingRuntime.group) return;
  for (kube::Cache<Document>& cache : runtimes_) cache.reflector().confirm_list_error(now);
}

}  // namespace kferry::core
