// A policy's `sync`: makes the namespaces and LocalQueues of federated queues on their workers.
// What the hub has made carries its origin, and it changes nothing else. It deletes no namespace.
#pragma once

#include "common/core/controllers.h"
#include "manager/clusters/cluster_controller.h"

namespace kferry::clusters {

class QueueSync {
 public:
  QueueSync(kube::Cluster& hub, core::Controllers& core, const ClusterController& clusters,
            const Config& config);

  // Null comes before the worker's client is destroyed.
  void follow(const std::string& worker, RemoteClient* client);
  // After a change to the workers, the configs, the policies or the checks.
  void enqueue_all();
  void enqueue_on(const std::string& name);

 private:
  struct Worker {
    Worker(QueueSync& owner, RemoteClient& its_client);

    RemoteClient& client;
    std::map<Key, std::pair<std::string, std::string>> problems;  // With the policy's name.
    kube::Reconciler reconciler;
  };

  // The one under which this LocalQueue of the hub's is to be on the worker, or null.
  const DispatchPolicy* policy_for(const Key& local_queue, const std::string& worker) const;
  bool syncs(const DispatchPolicy& policy, const std::string& worker) const;
  bool syncs(const std::string& worker) const;
  void enqueue(const Key& local_queue);
  Plan decide(Worker& worker, const Key& key);
  void set_problem(Worker& worker, const Key& key, const std::string& problem);
  Plan report(const Key& policy) const;

  kube::Cluster& hub_;
  core::Controllers& core_;
  const ClusterController& clusters_;
  const Config& config_;
  std::map<std::string, Worker> workers_;
  kube::Reconciler reporter_;
};

}  // namespace kferry::clusters
