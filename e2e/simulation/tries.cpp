#include "e2e/simulation/tries.h"

#include "manager/forecast/snapshot.h"

namespace kferry::simulation {
namespace {

template <typename T>
std::map<Key, T> objects_on(const FakeCluster& site) {
  return forecast::decode_all<T>(site.server.list(T::kKind));
}

}  // namespace

void try_jobs(World& world) {
  const FakeCluster& hub = world.hub();
  for (const Daemon& daemon : world.daemons) {
    if (&daemon.machine.home != &hub || daemon.webhook() == nullptr) continue;
    fleet::Snapshot snapshot =
        forecast::snapshot_of(*daemon.webhook(), world.setting.config_for(hub),
                              world.timeline.now().wall)
            .open();
    snapshot.configs = objects_on<MultiKueueConfig>(hub);
    snapshot.policies = objects_on<DispatchPolicy>(hub);
    for (auto& [key, cluster] : objects_on<MultiKueueCluster>(hub)) {
      const FakeCluster& worker = world.site(key.name);
      snapshot.workers[key] = {std::move(cluster), objects_on<LocalQueue>(worker),
                               objects_on<ClusterQueue>(worker)};
    }
    fleet::forecast_starts(snapshot);
    for (const auto& each : snapshot.workloads) {
      Workload twin{{.key = in_team("twin"), .uid = "twin", .created = snapshot.now}, each->spec};
      twin.spec.priority = 100;
      const fleet::Trial trial = fleet::try_workload(snapshot, twin, twin.meta);
      world.timeline.note(trial.victims.empty() ? "try" : "try that would preempt",
                          each->meta.key.name);
    }
  }
}

}  // namespace kferry::simulation
