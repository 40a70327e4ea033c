#include "common/scheduler/usage_tracker.h"

namespace kferry::scheduler {
namespace {

void add_to(Usage& sum, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) {
    Quantity& total = sum[key];
    total += sign > 0 ? amount : Quantity{} - amount;
    if (sign < 0 && !total.positive()) sum.erase(key);
  }
}

void count_in(QueueUsage& usage, const WorkloadInfo& info, int sign) {
  if (!info.reservation) {
    usage.pending += sign;
    return;
  }
  usage.reserving += sign;
  add_to(usage.reserved_usage, info.reservation->usage, sign);
  if (!info.admitted) return;
  usage.admitted += sign;
  add_to(usage.admitted_usage, info.reservation->usage, sign);
}

}  // namespace

void UsageTracker::apply(const WorkloadInfo& info, int sign) {
  if (!info.is_pending && !info.reservation) return;
  count_in(info.local->usage, info, sign);
  changes_.mark(*info.local);

  if (info.queue == nullptr) return;
  ClusterQueueState& queue = *info.queue;
  count_in(queue.usage, info, sign);
  changes_.mark(queue);

  if (!info.reservation) return;
  const Reservation& reservation = *info.reservation;
  if (info.unready) unready_ += sign;
  tas_.apply(reservation, sign);
  ++queue.usage_version;
  queue.reservations.apply(reservation, sign);
  if (queue.node != nullptr) queue.node->apply(reservation, sign);
}

}  // namespace kferry::scheduler
