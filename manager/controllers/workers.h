// Each worker's reconciler, by the worker's name.
#pragma once

#include <set>
#include <unordered_map>

#include "manager/controllers/remote_reconciler.h"

namespace kferry::manager {

class Workers {
 public:
  struct Worker {
    RemoteStates states;
    std::unique_ptr<RemoteReconciler> reconciler;  // Null while it has no client.
  };

  explicit Workers(const clusters::ClusterController& clusters) : clusters_(clusters) {}

  // Null unless the worker is connected.
  RemoteReconciler* connected(const std::string& name) const {
    return clusters_.connected(name) != nullptr ? all.at(name).reconciler.get() : nullptr;
  }
  // Those that may have a copy of it or of the job, which may be null, or a memory of it.
  std::vector<const std::string*> involved_in(const Key& workload, const jobs::Job* job) const {
    std::vector<const std::string*> names;
    index.copies.append_to(names, workload);
    index.memories.append_to(names, workload);
    if (job != nullptr) index.copies.append_to(names, job->meta.key);
    return names;
  }
  void enqueue(const std::string& name, const Key& workload) const {
    if (RemoteReconciler* reconciler = connected(name)) reconciler->enqueue(workload);
  }
  // On each worker that the Workload's status names.
  void enqueue(const Workload& hub) const {
    for (const std::string& name : hub.status.nominated_clusters) enqueue(name, hub.meta.key);
    enqueue(hub.status.dispatch.cluster, hub.meta.key);
  }

  FleetIndex index;
  // None is ever removed.
  std::unordered_map<std::string, Worker> all;
  std::set<Key> keys;  // The same, in order.

 private:
  const clusters::ClusterController& clusters_;
};

}  // namespace kferry::manager
