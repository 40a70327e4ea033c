#include "common/core/controllers.h"

namespace kferry::core {

Controllers::Controllers(kube::Cluster& cluster, const Config& config)
    : scheduler_(config),
      caches_{cluster, config},
      webhook_(caches_, scheduler_),
      node_watch_(cluster, scheduler_, caches_.workloads,
                  {.wake_scheduler = [this] { scheduler_loop_.wake(); },
                   .enqueue_workload = [this](const Key& key) { enqueue(key); }}),
      scheduler_loop_(caches_, scheduler_, std::bind_front(&Controllers::on_scheduled, this)),
      workload_controller_(caches_, scheduler_, node_watch_),
      queue_status_(caches_, scheduler_) {
  const auto wake = [this] { scheduler_loop_.wake(); };
  scheduler_.require_finalizers();
  finalizers_.emplace_back(cluster, caches_.cluster_queues, scheduler_, wake);
  finalizers_.emplace_back(cluster, caches_.flavors, scheduler_, wake);
  finalizers_.emplace_back(cluster, caches_.topologies, scheduler_, wake);
  finalizers_.emplace_back(cluster, caches_.checks, scheduler_, wake);
  cluster.on_state_change(wake);
  caches_.workloads.on_change([this](const kube::Cache<Workload>::Change& change) {
    if (change.after && change.after->status.finished() &&
        !(change.before && change.before->status.finished()))
      recent_jobs_.add(change.after);
  });
}

void Controllers::set_scheduler_profiles(const SchedulerProfiles& profiles) {
  scheduler_.set_scheduler_profiles(profiles);
  scheduler_loop_.wake();
}

void Controllers::on_scheduled(const scheduler::Changes& changes) {
  for (const Key& key : changes.workloads) enqueue(key);
  for (InUseFinalizer& each : finalizers_) each.enqueue_deleted();
  for (const std::function<void()>& listener : on_capacity_changed_) {
    if (changes.capacity_changed) listener();
  }
  queue_status_.enqueue(changes);
  if (after_scheduling_) after_scheduling_();
}

}  // namespace kferry::core
