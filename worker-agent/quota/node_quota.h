// Keeps the quota of each ClusterQueue that asks for it at what its flavors' nodes offer.
#pragma once

#include "common/core/controllers.h"

namespace kferry::agent::quota {

class NodeQuota {
 public:
  // Nodes come and go in groups, and each write has every waiting Workload tried again.
  static constexpr Duration kInterval = 2s;

  NodeQuota(kube::Cluster& cluster, core::Controllers& core, const Config& config);

 private:
  void enqueue_all();
  Plan decide(const Key& key) const;

  core::Controllers& core_;
  const Config& config_;
  std::set<Key> queues_;
  kube::Reconciler reconciler_;
};

}  // namespace kferry::agent::quota
