// Watches the cluster's nodes and all its Pods: for the scheduler, and for the Workloads that were
// placed by topology or are elastic, whose Pods it lets through their gates.
#pragma once

#include "common/kube/controller/cache.h"
#include "common/kube/controller/reconciler.h"
#include "common/scheduler/scheduler.h"

namespace kferry::core {

class NodeWatch {
 public:
  // Pods end all the time, and each try of a Workload that waits for room looks at every node.
  static constexpr Duration kRoomInterval = 250ms;

  struct Listener {
    // Called when the scheduler has been told something.
    std::function<void()> wake_scheduler;
    // One of this Workload's nodes may have failed or recovered, or one of its Pods has failed.
    std::function<void(const Key&)> enqueue_workload;
  };

  NodeWatch(kube::Cluster& cluster, scheduler::Scheduler& scheduler,
            kube::Cache<Workload>& workloads, Listener listener);

  // In the order of their names.
  std::vector<const fit::Pod*> pods_of(const Key& workload) const;
  kube::Cache<fit::Node>& nodes() { return nodes_; }
  kube::Cache<fit::Pod>& pods() { return pods_; }

 private:
  void on_node_event(const kube::Cache<fit::Node>::Change& change);
  void on_pod_event(const kube::Cache<fit::Pod>::Change& change);
  void on_workload_event(const kube::Cache<Workload>::Change& change);
  void enqueue(const Key& workload);
  Plan decide(const Key& workload) const;
  Plan decide_clean_up(const Key& pod) const;

  kube::Cluster& cluster_;
  scheduler::Scheduler& scheduler_;
  kube::Cache<Workload>& workloads_;
  Listener listener_;
  kube::Cache<fit::Node> nodes_;
  kube::Cache<fit::Pod> pods_;
  std::map<Key, std::set<Key>> pods_by_workload_;
  std::set<Key> placed_;
  // From the name on the Pods to the slices that have it, where that is not their own.
  std::map<Key, std::set<Key>> slices_;
  kube::Reconciler gate_reconciler_;
  kube::Reconciler clean_up_reconciler_;
  kube::Handle node_recheck_;
  kube::Handle room_timer_;
};

}  // namespace kferry::core
