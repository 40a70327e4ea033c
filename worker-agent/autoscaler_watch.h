// Tells the scheduler whether Cluster Autoscaler or Karpenter runs in this cluster.
#pragma once

#include "common/core/controllers.h"

namespace kferry::agent {

class AutoscalerWatch {
 public:
  AutoscalerWatch(kube::Cluster& cluster, core::Controllers& core)
      : status_(
            cluster,
            {.kind = &kinds::kConfigMap, .ns = "kube-system", .name = "cluster-autoscaler-status"}),
        node_pools_(cluster, {.kind = &kNodePool, .optional = true}) {
    const auto count = [this, &core](const kube::Cache<Named>::Change& change) {
      if (change.before && change.after) return;
      signs_ += change.after ? 1 : -1;
      core.set_has_autoscaler(signs_ > 0);
    };
    status_.on_change(count);
    node_pools_.on_change(count);
  }

 private:
  static constexpr Kind kNodePool{"karpenter.sh", "v1", "NodePool", "nodepools"};

  kube::Cache<Named> status_;
  kube::Cache<Named> node_pools_;
  int64_t signs_ = 0;
};

}  // namespace kferry::agent
