#include "manager/forecast/snapshot.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace kferry::forecast {
namespace {

std::map<Key, Meta> jobs_that_choose(core::Controllers& core) {
  std::set<const Workload*> workloads;
  // Where another controller has named the Workloads.
  std::set<std::string> namespaces;
  for (const jobs::Job* job : core.jobs().choosing_clusters()) {
    if (job->adapter->traits.is_external()) namespaces.insert(job->meta.key.ns);
    for (const Key& key : core.jobs().workloads_of(*job))
      workloads.insert(core.workloads().find(key));
  }
  for (const std::string& ns : namespaces) {
    for (const Workload* each : core.workloads().all(ns)) workloads.insert(each);
  }
  std::map<Key, Meta> found;
  for (const Workload* each : workloads) {
    if (each == nullptr || each->status.admitted()) continue;
    const jobs::Job* job = core.jobs().owner_of(*each);
    if (job != nullptr && job->chooses_clusters()) found.emplace(each->meta.key, job->meta);
  }
  return found;
}

}  // namespace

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
                           .jobs = jobs_that_choose(core),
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
  std::vector<Cached<Workload>> workloads = core.scheduler().workloads();
  for (Cached<Workload>& each : workloads) each = each.detached();
  return {std::move(snapshot), std::move(workloads)};
}

}  // namespace kferry::forecast
