#include "common/scheduler/preemption_simulation.h"

#include <algorithm>
#include <tuple>

namespace kferry::scheduler {

bool is_preempted_before(const Victim& a, const Victim& b, const QuotaNode& preemptor_queue) {
  const Reservation& x = *a.reservation;
  const Reservation& y = *b.reservation;
  return std::tuple(a.queue == &preemptor_queue, x.priority, x.has_started, y.reserved_since,
                    y.sequence) < std::tuple(b.queue == &preemptor_queue, y.priority, y.has_started,
                                             x.reserved_since, x.sequence);
}

const QuotaNode* covering_node(QuotaNode& queue, const Usage& need) {
  const AssumedUsage admitted(queue, need);
  const QuotaNode* node = &queue;
  while (node != nullptr && node->borrows_any(need)) node = node->parent;
  return node;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the accounts exist, so nothing is allocated.
PreemptionSimulation::~PreemptionSimulation() {
  for (const Victim& victim : taken_)
    victim.queue->add_usage(UsageView::Projected, victim.reservation->usage);
}

bool PreemptionSimulation::fits() const {
  const QuotaNode& queue = preemptor_.queue;
  if (borrowing_ == Borrowing::Forbidden && queue.borrows_any(need_)) return false;
  const auto is_covered = [&](const auto& each) {
    return !each.second.positive() ||
           queue.available(UsageView::Projected, each.first) >= Quantity{};
  };
  if (preemptor_.worker != nullptr && !covers(freed_on_worker_, preemptor_.worker->lacking))
    return false;
  return std::ranges::all_of(need_, is_covered) && preemptor_.will_fit_topology(freed_);
}

void PreemptionSimulation::free(const Victim& victim, int sign) {
  victim.queue->add_usage(UsageView::Projected, victim.reservation->usage, -sign);
  freed_.add(victim.reservation->domain_usage, sign);
  if (preemptor_.worker != nullptr && preemptor_.worker->running.contains(*victim.reservation->key))
    add(freed_on_worker_, victim.reservation->usage, sign);
}

bool PreemptionSimulation::take(const Victim& victim) {
  free(victim, +1);
  taken_.push_back(victim);
  return fits();
}

Preemption PreemptionSimulation::needed_victims() {
  for (auto it = taken_.end(); it != taken_.begin();) {
    free(*--it, -1);
    if (fits()) {
      it = taken_.erase(it);
    } else {
      free(*it, +1);
    }
  }
  return {taken_};
}

}  // namespace kferry::scheduler
