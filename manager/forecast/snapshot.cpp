#include "manager/forecast/snapshot.h"

namespace kferry::forecast {

fleet::Snapshot HubState::open() && {
  for (const Cached<Workload>& each : workloads) {
    if (!each->status.finished()) snapshot.workloads.push_back(each.share());
  }
  std::ranges::sort(snapshot.workloads, {}, [](const auto& each) { return each->meta.version; });
  return std::move(snapshot);
}

HubState snapshot_of(core::Controllers& core, const Config& config, WallTime now) {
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
  for (const jobs::Job* chooser : core.jobs().all_but_idle()) {
    if (!chooser->chooses_clusters()) continue;
    for (const Key& key : core.jobs().workloads_of(*chooser)) {
      const Workload* workload = snapshot.jobs.contains(key) ? nullptr : core.workloads().find(key);
      if (workload == nullptr || workload->status.admitted()) continue;
      if (const jobs::Job* job = core.jobs().owner_of(*workload))
        snapshot.jobs.emplace(key, job->meta);
    }
  }
  std::vector<Cached<Workload>> workloads = core.scheduler().workloads();
  for (Cached<Workload>& each : workloads) each = each.detached();
  return {std::move(snapshot), std::move(workloads)};
}

}  // namespace kferry::forecast
