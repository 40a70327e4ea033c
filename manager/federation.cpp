#include "manager/federation.h"

#include "manager/dispatch/record.h"
#include "manager/federated_pass.h"

namespace kferry::manager {

using dispatch::Record;

Federation::Federation(kube::Cluster& hub, queueing::Queueing& queueing, const Config& config)
    : hub_(hub),
      queueing_(queueing),
      config_(config),
      stand_ins_(hub, queueing, config),
      fleet_(hub, queueing.checks(), config,
             {.on_link = [this](clusters::Link& link) { return tend(link); },
              .on_change = [this] { look_at_all_soon(); },
              .on_new_prospects = [this] { lapse_soon("", {}); }}) {
  queueing_.set_dispatch_step(
      [this](admission::Draft& draft, const jobs::Job* job) { return step(draft, job); });
  queueing_.workloads().on_change([this](const kube::Cache<Workload>::Change& change) {
    if (change.before) tell_workers(*change.before);
    if (change.after) tell_workers(*change.after);
    if (!change.after || change.after->status.finished()) forget(change.key());
  });
  queueing_.jobs().on_change([this](const queueing::JobCaches::Change& change) {
    const Workload* workload = queueing_.workloads().find(change.either().workload_key());
    if (workload != nullptr) tell_workers(*workload);
  });
  queueing_.checks().on_change([this](const auto& /*change*/) { look_at_all_soon(); });
  hub_.on_state_change([this] { look_at_all_soon(); });
}

std::shared_ptr<CopyController> Federation::tend(clusters::Link& link) {
  const std::string& name = link.cluster.name();
  const auto policy_of = [this](const Workload& workload) {
    const AdmissionCheck* check = check_for(workload.meta, workload.status);
    return check != nullptr ? fleet_.policy(check->multikueue_config) : nullptr;
  };
  auto controller =
      std::make_shared<CopyController>(hub_, queueing_, link, memories_[name], config_, policy_of);
  controllers_[name] = controller;
  link.on_queue_change([this, name](const Key& local_queue) { lapse_soon(name, local_queue); });
  return controller;
}

CopyController* Federation::controller_of(const std::string& worker) const {
  return fleet_.connected(worker) != nullptr ? controllers_.at(worker).lock().get() : nullptr;
}

void Federation::tell_workers(const Workload& hub) {
  std::vector<std::string> concerned = hub.status.nominated_clusters;
  concerned.push_back(Record::of(hub.status).cluster);
  for (const std::string& worker : concerned) {
    if (CopyController* controller = controller_of(worker)) controller->look_at(hub.meta.key);
  }
}

void Federation::forget(const Key& workload) {
  for (auto& [worker, memories] : memories_) memories.erase(workload);
  lapsed_.erase(workload);
}

void Federation::lapse_soon(const std::string& worker, const Key& local_queue) {
  to_lapse_.emplace(worker, local_queue);
  if (lapsing_) return;
  lapsing_ = hub_.loop().after({}, [this] {
    lapsing_.reset();
    for (const auto& [its_worker, queue] : std::exchange(to_lapse_, {})) lapse(its_worker, queue);
  });
}

void Federation::lapse(const std::string& worker, const Key& local_queue) {
  for (const Workload* workload : queueing_.workloads().all(local_queue.ns)) {
    const Key& key = workload->meta.key;
    const std::string_view origin = workload->meta.annotation(annotation::kFallbackFrom);
    if (!local_queue.name.empty() &&
        local_queue.name != (origin.empty() ? workload->spec.queue_name : origin))
      continue;
    const bool backs_off = Record::of(workload->status).state == Record::State::Rejected;
    if (backs_off) lapsed_[key] = workload->status.requeue_count;
    const bool refused =
        !worker.empty() && memories_[worker].contains(key) && memories_[worker].at(key).refusal;
    if (refused) memories_[worker].at(key).refusal->retry_at = hub_.now().steady;
    if (!backs_off && !refused) continue;
    queueing_.look_at(key);
    tell_workers(*workload);
  }
}

void Federation::look_at_all_soon() {
  if (!looking_) looking_ = hub_.loop().after({}, [this] { look_at_all(); });
}

void Federation::look_at_all() {
  looking_.reset();
  if (!hub_.live()) return;
  for (const Workload* workload : queueing_.workloads().all()) {
    if (workload->status.finished() || workload->status.checks.empty()) continue;
    queueing_.look_at(workload->meta.key);
    tell_workers(*workload);
  }
  for (const auto& [worker, unused] : controllers_) {
    if (CopyController* controller = controller_of(worker)) controller->sweep();
  }
}

const AdmissionCheck* Federation::check_for(const Meta& workload,
                                            const WorkloadStatus& status) const {
  const admission::Catalog& catalog = queueing_.catalog();
  for (const CheckState& state : status.checks) {
    const AdmissionCheck* check = catalog.checks.named(state.name);
    if (check != nullptr && check->is_multikueue()) return check;
  }
  // One that fell back is still under the policy of the queue that it came from.
  const ClusterQueue* origin = catalog.queue_behind(
      {workload.key.ns, std::string(workload.annotation(annotation::kFallbackFrom))});
  return origin != nullptr ? catalog.multikueue_check(origin->spec) : nullptr;
}

dispatch::WorkerView Federation::view_of(const std::string& worker, const Workload& hub) {
  if (const CopyController* controller = controller_of(worker))
    return controller->view(hub.meta.key);
  return {.name = worker,
          .lost_for = fleet_.lost_for(worker),
          .memory = &recall(memories_[worker], &hub)};
}

queueing::Elsewhere Federation::step(admission::Draft& draft, const jobs::Job* job) {
  const Workload& workload = draft.seen;
  const AdmissionCheck* check = check_for(workload.meta, draft.status);
  const jobs::Job* stand_in = stand_ins_.find(workload.meta.key);
  const auto lapsed = lapsed_.find(workload.meta.key);
  const Record record = Record::of(workload.status);
  if (check == nullptr && record.state == Record::State::None && stand_in == nullptr) return {};
  const std::optional<Owner>& owner = workload.meta.controller;
  dispatch::View view{
      .job = job,
      .owner_is_supported = owner && queueing_.jobs().follows(*owner),
      .worker_lost_timeout = config_.worker_lost_timeout,
      .verdicts_lapsed = lapsed != lapsed_.end() && lapsed->second == workload.status.requeue_count,
      .stand_in = stand_in,
      .hub_refusal = stand_ins_.refusal(workload),
      .now = hub_.now().steady};
  if (!record.cluster.empty()) view.placed = view_of(record.cluster, workload);
  if (check != nullptr) {
    view.check = check->meta.key.name;
    view.policy = fleet_.policy(check->multikueue_config);
    if (view.policy != nullptr && view.policy->worker_lost_timeout) {
      view.worker_lost_timeout = *view.policy->worker_lost_timeout;
    }
    const MultiKueueConfig* config = fleet_.config(check->multikueue_config);
    if (config != nullptr && (draft.status.reserved() || record.attempt > 0)) {
      for (const std::string& name : config->clusters)
        view.workers.push_back(view_of(name, workload));
    }
  }
  return advance(draft, view, queueing_.catalog(), config_);
}

}  // namespace kferry::manager
