#include "manager/forecast/snapshot.h"

#include "common/api/names.h"

namespace kferry::forecast {

fleet::Snapshot snapshot_of(core::Controllers& core, const Config& config, WallTime now) {
  const scheduler::Listers& live = core.listers();
  fleet::Snapshot snapshot{.now = now,
                           .config = config,
                           .listers = {.cluster_queues = live.cluster_queues,
                                       .local_queues = live.local_queues,
                                       .cohorts = live.cohorts,
                                       .checks = live.checks,
                                       .namespaces = live.namespaces,
                                       .limit_ranges = live.limit_ranges,
                                       .runtime_classes = live.runtime_classes,
                                       .workload_priority_classes = live.workload_priority_classes,
                                       .pod_priority_classes = live.pod_priority_classes,
                                       .claim_templates = live.claim_templates},
                           .workloads = core.scheduler().workloads(),
                           .recent = core.recent_jobs()};
  snapshot.listers.referable = live.referable;
  // A forecast knows nothing of nodes and Pods.
  snapshot.config.pods_ready = {};
  snapshot.config.topology_aware = false;
  for (const auto& [key, flavor] : live.flavors.all()) {
    auto plain = std::make_shared<ResourceFlavor>(*flavor);
    plain->topology.clear();
    snapshot.listers.flavors.put(key, std::move(plain));
  }
  std::erase_if(snapshot.workloads, [](const auto& each) { return each->status.finished(); });
  std::ranges::sort(snapshot.workloads, {}, [](const auto& each) { return each->meta.version; });
  for (const std::shared_ptr<const Workload>& each : snapshot.workloads) {
    const jobs::Job* job = each->status.admitted() ? nullptr : core.jobs().owner_of(*each);
    if (job != nullptr && (job->meta.annotations.contains(annotation::kClusters) ||
                           job->meta.annotations.contains(annotation::kClusterSelector)))
      snapshot.jobs.emplace(each->meta.key, job->meta);
  }
  return snapshot;
}

}  // namespace kferry::forecast
