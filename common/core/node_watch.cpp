#include "common/core/node_watch.h"

#include "common/api/names.h"
#include "common/workload/elastic.h"
#include "common/workload/topology_gates.h"

namespace kferry::core {

NodeWatch::NodeWatch(kube::Cluster& cluster, scheduler::Scheduler& scheduler,
                     kube::Cache<Workload>& workloads, Listener listener)
    : cluster_(cluster),
      scheduler_(scheduler),
      workloads_(workloads),
      listener_(std::move(listener)),
      nodes_(cluster),
      pods_(cluster, {.kind = &kinds::kPod, .pool = kube::ConnectionPool::BusyWatches}),
      gate_reconciler_(cluster, {.decide = [this](const Key& key) { return decide(key); }}),
      clean_up_reconciler_(cluster,
                           {.decide = [this](const Key& key) { return decide_clean_up(key); }}) {
  nodes_.on_change([this](const auto& change) { on_node_event(change); });
  pods_.on_change([this](const auto& change) { on_pod_event(change); });
  workloads_.on_change([this](const auto& change) { on_workload_event(change); });
}

std::vector<const fit::Pod*> NodeWatch::pods_of(const Key& workload) const {
  std::vector<const fit::Pod*> pods;
  const Workload* slice = slices_.empty() ? nullptr : workloads_.find(workload);
  const auto found = pods_by_workload_.find(
      slice != nullptr ? Key{workload.ns, std::string(slice->name_on_pods())} : workload);
  if (found == pods_by_workload_.end()) return pods;
  pods.reserve(found->second.size());
  for (const Key& key : found->second) pods.push_back(pods_.find(key));
  return pods;
}

void NodeWatch::on_node_event(const kube::Cache<fit::Node>::Change& change) {
  if (change.before && change.after && change.before->schedules_like(*change.after)) return;
  scheduler_.update(change.key(), change.after);
  listener_.wake_scheduler();
  if (node_recheck_) return;
  node_recheck_ = cluster_.loop().after({}, [this] {
    node_recheck_.reset();
    for (const Key& workload : placed_) enqueue(workload);
  });
}

void NodeWatch::on_pod_event(const kube::Cache<fit::Pod>::Change& change) {
  const Key& key = change.key();
  if (scheduler_.update_pod(change.before.get(), change.after) && !room_timer_) {
    room_timer_ = cluster_.loop().after(kRoomInterval, [this] {
      room_timer_.reset();
      scheduler_.on_node_capacity_freed();
      listener_.wake_scheduler();
    });
  }
  if (change.after && change.after->failure)
    listener_.enqueue_workload({key.ns, change.after->workload});
  if (change.after && change.after->cleans_up_redis) clean_up_reconciler_.add(key);
  if (change.either().is_daemon_or_static) listener_.wake_scheduler();
  for (const fit::Pod* pod : {change.before.get(), change.after.get()}) {
    if (pod == nullptr || pod->workload.empty()) continue;
    const Key workload{key.ns, pod->workload};
    std::set<Key>& pods = pods_by_workload_[workload];
    if (pod == change.after.get()) {
      pods.insert(key);
    } else if (pods.erase(key); pods.empty()) {
      pods_by_workload_.erase(workload);
    }
    if (placed_.contains(workload)) enqueue(workload);
    if (const auto later = slices_.find(workload); later != slices_.end()) {
      for (const Key& slice : later->second) enqueue(slice);
    }
  }
}

void NodeWatch::on_workload_event(const kube::Cache<Workload>::Change& change) {
  const Workload* workload = change.after.get();
  const Key first{change.key().ns, std::string(change.either().name_on_pods())};
  if (first != change.key() && workload != nullptr && !workload->status.finished()) {
    slices_[first].insert(change.key());
  } else if (slices_.contains(first) && slices_[first].erase(change.key()) > 0 &&
             slices_[first].empty()) {
    slices_.erase(first);
  }
  if (workload == nullptr || !workload->status.reserved() ||
      !(workload->status.admission->has_topology() || workload->is_elastic())) {
    placed_.erase(change.key());
    return;
  }
  placed_.insert(change.key());
  gate_reconciler_.add(change.key());
}

void NodeWatch::enqueue(const Key& workload) {
  gate_reconciler_.add(workload);
  listener_.enqueue_workload(workload);
}

Plan NodeWatch::decide(const Key& workload) const {
  const Workload* found = workloads_.find(workload);
  if (found == nullptr) return {};
  const std::vector<const fit::Pod*> pods = pods_of(workload);
  Plan plan = workload::decide_elastic_gates(*found, pods);
  if (!plan.actions.empty()) return plan;
  return workload::decide_gates(*found, pods, scheduler_.listers().nodes, cluster_.now().wall);
}

// Its Workload may have ended, and its RayCluster cannot go before it has run.
Plan NodeWatch::decide_clean_up(const Key& pod) const {
  const fit::Pod* found = pods_.find(pod);
  if (found == nullptr || !(found->has_gate(gate::kElastic) || found->has_gate(gate::kTopology)) ||
      found->has_gate(gate::kAdmission))
    return {};
  return {.actions = {workload::remove_gates(*found, {gate::kElastic, gate::kTopology})}};
}

}  // namespace kferry::core
