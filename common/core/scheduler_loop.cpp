#include "common/core/scheduler_loop.h"

namespace kferry::core {

SchedulerLoop::SchedulerLoop(Caches& caches, scheduler::Scheduler& scheduler, Listener on_changes)
    : cluster_(caches.cluster), scheduler_(scheduler), on_changes_(std::move(on_changes)) {
  const auto update = [this](const auto& change) {
    scheduler_.update(change.key(), change.after);
    wake();
  };
  caches.workloads.on_change([this](const auto& change) {
    scheduler_.update(change.key(), change.kept);
    wake();
  });
  caches.cluster_queues.on_change(update);
  caches.local_queues.on_change(update);
  caches.flavors.on_change(update);
  caches.checks.on_change(update);
  caches.namespaces.on_change(update);
  caches.cohorts.on_change(update);
  caches.limit_ranges.on_change(update);
  caches.runtime_classes.on_change(update);
  caches.topologies.on_change(update);
  caches.claim_templates.on_change(update);
  caches.device_classes.on_change(update);
  caches.resource_slices.on_change([this](const auto& change) {
    scheduler_.update_slice(change.before.get(), change.after.get());
    wake();
  });
  caches.service_accounts.on_change([this](const auto& change) {
    scheduler_.update_reference(kinds::kServiceAccount, change.key(), change.after != nullptr);
    wake();
  });
  caches.volume_claims.on_change([this](const auto& change) {
    scheduler_.update_reference(kinds::kPersistentVolumeClaim, change.key(),
                                change.after != nullptr);
    wake();
  });
  // No wake-up: a class changes a queue's order only through the Workloads that take its value.
  caches.workload_priority_classes.on_change([this](const auto& change) {
    scheduler_.update_priority_class(kinds::kWorkloadPriorityClass, change.key(), change.after);
  });
  caches.pod_priority_classes.on_change([this](const auto& change) {
    scheduler_.update_priority_class(kinds::kPriorityClass, change.key(), change.after);
  });
}

void SchedulerLoop::wake() {
  if (!turn_) turn_ = cluster_.loop().after({}, [this] { run(); });
}

void SchedulerLoop::run() {
  // Then the event loop's other work gets a turn.
  constexpr size_t kTriesPerTurn = 256;
  turn_.reset();
  // Before every Workload is known, free quota is not.
  if (!cluster_.live()) return;
  const WallTime now = cluster_.now().wall;
  scheduler_.set_time(now);
  if (cluster_.is_leader() && scheduler_.schedule(kTriesPerTurn)) wake();
  const std::optional<WallTime> next = scheduler_.next_retry();
  if (std::exchange(retry_at_, next) != next && next) {
    retry_ = cluster_.loop().after(*next - now, [this] {
      retry_at_.reset();
      wake();
    });
  }
  on_changes_(scheduler_.take_changes());
}

}  // namespace kferry::core
