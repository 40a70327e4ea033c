// `quotaManagement: Automated`: keeps a federated ClusterQueue's quota at the sum of its workers'.
#pragma once

#include "common/core/controllers.h"
#include "manager/clusters/cluster_controller.h"

namespace kferry::clusters {

class QuotaSync {
 public:
  using Sums = std::map<std::string, Resources>;  // By resource, and then by flavor.

  QuotaSync(kube::Cluster& hub, core::Controllers& core, const ClusterController& clusters,
            const Config& config);

  void follow(RemoteClient& client);
  // After a change to the workers, the configs or the checks.
  void enqueue_all();

 private:
  const MultiKueueConfig* automating(const ClusterQueue& queue) const;
  void enqueue(const ClusterQueue& queue);
  void enqueue_all_soon();
  // Nothing while some worker is yet to be heard from.
  std::optional<Result<Sums>> sum_for(const ClusterQueue& queue,
                                      const MultiKueueConfig& config) const;
  Plan decide(const Key& key) const;

  kube::Cluster& hub_;
  core::Controllers& core_;
  const ClusterController& clusters_;
  const Config& config_;
  kube::Reconciler reconciler_;
  kube::Handle updating_;
};

}  // namespace kferry::clusters
