// Watches what provisioning checks depend on, and keeps their Active conditions true.
#pragma once

#include "common/core/caches.h"
#include "common/kube/controller/reconciler.h"
#include "common/workload/provisioning.h"

namespace kferry::core {

class ProvisioningWatch {
 public:
  ProvisioningWatch(Caches& caches, std::function<void(const Key&)> enqueue_workload);

  workload::Provisioning observe(const Workload& workload) const;

 private:
  void watch(kube::Cache<ProvisioningObject>& cache);
  void enqueue_checks();
  Plan decide_check(const Key& key);

  Caches& caches_;
  std::function<void(const Key&)> enqueue_workload_;
  kube::Cache<ProvisioningConfig> configs_;
  kube::Cache<ProvisioningObject> requests_;
  kube::Cache<ProvisioningObject> templates_;
  // By the UID of their Workload, the names of both.
  std::map<std::string, std::multiset<Key>> owned_;
  kube::Reconciler checks_;
};

}  // namespace kferry::core
