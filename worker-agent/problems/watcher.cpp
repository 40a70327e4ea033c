#include "worker-agent/problems/watcher.h"

#include <algorithm>
#include <array>

#include "common/api/names.h"

namespace kferry::problems {
namespace {

// A Pod's status says nothing of these.
constexpr std::array kKubeletReasons{"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"};
// Of Kubernetes' controllers, Kubeflow's and KubeRay.
constexpr std::array kRefusalReasons{"FailedCreate", "FailedCreatePod", "FailedToCreateHeadPod",
                                     "FailedToCreateWorkerPod"};
constexpr Kind kRayCluster{"ray.io", "v1", "RayCluster", "rayclusters"};

}  // namespace

Watcher::WarningEvent Watcher::WarningEvent::decode(const Json& object) {
  const Meta meta = decode_meta(object);
  const std::string& latest = object.at("series.lastObservedTime").str();
  const WallTime last = parse_time(object["lastTimestamp"].str_or(latest)).value_or(meta.created);
  return {{.key = meta.key, .uid = meta.uid, .version = meta.version},
          Owner::decode(object["involvedObject"]),
          {{object["reason"].str(), object["message"].str()}, meta.created, last}};
}

Watcher::Watcher(kube::Cluster& cluster, core::Controllers& core, const Config& config)
    : cluster_(cluster),
      core_(core),
      config_(config),
      // Without the most frequent ones.
      events_(cluster, {.kind = &kinds::kEvent,
                        .field_selector = "type=Warning,reason!=FailedScheduling,reason!=BackOff,"
                                          "reason!=Unhealthy,reason!=Failed"}),
      services_(cluster, {.kind = &kinds::kService}) {
  events_.on_change([this](const auto& change) { on_event(change); });
  services_.on_change([this](const kube::Cache<Named>::Change& change) {
    if (change.before && change.after) return;
    for (const fit::Pod* pod : core_.node_watch().pods().all(change.key().ns)) {
      if (pod->subdomain == change.key().name) core_.enqueue(Key{change.key().ns, pod->workload});
    }
  });
  core_.node_watch().pods().on_change([this](const kube::Cache<fit::Pod>::Change& change) {
    const fit::Pod& pod = change.either();
    const Key workload{change.key().ns, pod.workload};
    if (core_.workloads().find(workload) == nullptr) return;
    if (change.before && !change.before->has_ended() && (!change.after || pod.has_ended()))
      pod_gone_at_[workload] = cluster_.now().wall;
    if (pod.problem || (change.before && change.before->problem) || !pod.subdomain.empty() ||
        of_pods_.contains(pod.meta.uid) || refusals_.contains(workload))
      core_.enqueue(workload);
  });
  core_.workloads().on_change([this](const kube::Cache<Workload>::Change& change) {
    if (change.after) return;
    refusals_.erase(change.key());
    pod_gone_at_.erase(change.key());
  });
}

void Watcher::on_event(const kube::Cache<WarningEvent>::Change& change) {
  const WarningEvent& event = change.either();
  const std::string& reason = event.warning.problem.reason;
  if (!change.after) {
    if (const auto known = of_pods_.find(event.about.uid);
        known != of_pods_.end() && known->second->meta.key == event.meta.key)
      of_pods_.erase(known);
    for (auto& [workload, events] : refusals_) events.erase(event.meta.key.name);
  } else if (std::ranges::count(kKubeletReasons, reason) > 0) {
    of_pods_[event.about.uid] = change.after;
    const fit::Pod* pod = core_.node_watch().pods().find({change.key().ns, event.about.name});
    if (pod != nullptr && !pod->workload.empty())
      core_.enqueue(Key{change.key().ns, pod->workload});
  } else if (std::ranges::count(kRefusalReasons, reason) > 0) {
    find_workload_of(change.after);
  }
}

// Admission has put the Workload's name on the pod templates of a job's children too.
void Watcher::find_workload_of(const EventPtr& refusal) {
  const std::string& ns = refusal->meta.key.ns;
  const Owner& about = refusal->about;
  const jobs::Job* job = core_.jobs().find(ns, about);
  if (job != nullptr && job->prebuilt) {
    add_refusal(job->workload_key(), refusal);
    return;
  }
  if (!about.is(kinds::kJob) && !about.is(kRayCluster)) return;
  if (std::ranges::none_of(core_.workloads().all_but_idle(ns), [](const Workload* each) {
        return each->is_copy() && each->status.reserved();
      }))
    return;
  reads_[about.uid] = cluster_.apply(
      read(about.is(kinds::kJob) ? kinds::kJob : kRayCluster, {ns, about.name},
           "read a job's child"),
      [this, refusal](const Result<Json>& child) {
        const Json spec = child.value_or(Json())["spec"];
        const Json& pod =
            spec["template"].is_null() ? spec.at("headGroupSpec.template") : spec["template"];
        const Key workload{refusal->meta.key.ns,
                           pod.at("metadata.annotations")[annotation::kWorkload].str()};
        if (child && decode_meta(*child).controller) add_refusal(workload, refusal);
        reads_.erase(refusal->about.uid);
      });
}

void Watcher::add_refusal(const Key& workload, const EventPtr& refusal) {
  if (core_.workloads().find(workload) == nullptr) return;
  refusals_[workload][refusal->meta.key.name] = refusal;
  core_.enqueue(workload);
}

void Watcher::step(workload::Draft& draft) const {
  const Key& key = draft.seen.meta.key;
  const WorkloadStatus& status = draft.status;
  if (!draft.seen.is_copy() || !status.reserved() || !status.admitted() || status.evicted()) return;
  const auto gone = pod_gone_at_.find(key);
  Observation seen{.pod_gone_at = gone != pod_gone_at_.end() ? gone->second : started_};
  for (const PodSetAssignment& each : status.admission->pod_sets) {
    // Only the condition PodsReady remembers that it has run.
    if (config_.pods_ready.enabled && core_.listers().is_autoscaled(each))
      seen.scale_up_timeout = config_.scale_up_timeout;
  }
  for (const fit::Pod* pod : core_.node_watch().pods_of(key)) {
    const auto warned = of_pods_.find(pod->meta.uid);
    seen.pods.push_back(
        {pod, warned != of_pods_.end() ? &warned->second->warning : nullptr,
         !pod->subdomain.empty() && services_.find({key.ns, pod->subdomain}) == nullptr});
  }
  if (const auto found = refusals_.find(key); found != refusals_.end()) {
    for (const auto& [name, event] : found->second) seen.refusals.push_back(&event->warning);
  }
  report(draft, seen);
}

}  // namespace kferry::problems
