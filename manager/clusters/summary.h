// Shows a worker's version and quota on its MultiKueueCluster, for those who can read only the hub.
// Nothing is decided by it, so it may trail: it changes at most once in each interval.
#pragma once

#include <algorithm>

#include "common/api/federation.h"
#include "common/api/worker_summary.h"
#include "common/kube/controller/cache.h"

namespace kferry::clusters {

class Summary {
 public:
  static constexpr Duration kInterval = 10s;
  // Longer in a large fleet, which thus costs the hub ten writes a second at the most.
  static Duration interval_among(size_t workers) {
    return std::max<Duration>(kInterval, static_cast<int64_t>(workers) * 100ms);
  }

  Summary(kube::Cluster& worker, kube::Cache<ClusterQueue>& queues);

  // The listener returns the time until the next change.
  void on_change(std::function<Duration()> listener) { listener_ = std::move(listener); }
  // The write that makes the stored condition say so, if it does not.
  Plan report(const MultiKueueCluster& cluster, WallTime now) const;

 private:
  void ask_for_version();
  void update_soon();
  void update();

  kube::Cluster& worker_;
  kube::Cache<ClusterQueue>& queues_;
  std::function<Duration()> listener_;
  bool was_live_ = false;
  std::string version_;
  std::optional<WorkerSummary> summary_;
  SteadyTime next_update_;
  kube::Handle asking_;
  kube::Handle updating_;
};

}  // namespace kferry::clusters
