#include "common/scheduler/preemption_simulation.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace kferry::scheduler {

// NOLINTNEXTLINE(bugprone-exception-escape): the accounts exist, so nothing is allocated.
PreemptionSimulation::~PreemptionSimulation() {
  for (const std::vector<Victim>* victims : {&taken_, &taken_on_demand_}) {
    for (const Victim& victim : *victims)
      victim.queue->add_usage(UsageView::Projected, victim.reservation->usage);
  }
}

bool PreemptionSimulation::fits() {
  if (exceeds_own_limit()) return false;
  while (!has_room()) {
    const std::optional<Victim> victim = next_ ? next_() : std::nullopt;
    if (!victim) return false;
    free(*victim, +1);
    taken_on_demand_.push_back(*victim);
  }
  return true;
}

bool PreemptionSimulation::exceeds_own_limit() const {
  const QuotaNode& queue = preemptor_.queue;
  if (borrowing_ == Borrowing::Forbidden) return queue.borrows_any(need_);
  return std::ranges::any_of(need_, [&](const auto& each) {
    const auto& [key, amount] = each;
    return amount.positive() &&
           queue.projected(key) > queue.quota(key) + queue.borrowing_limit(key);
  });
}

bool PreemptionSimulation::has_room() const {
  const QuotaNode& queue = preemptor_.queue;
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
  if (preemptor_.tas != nullptr) freed_.add(victim.reservation->domain_usage, sign);
  if (preemptor_.worker != nullptr && preemptor_.worker->running.contains(*victim.reservation->key))
    add(freed_on_worker_, victim.reservation->usage, sign);
}

bool PreemptionSimulation::take(const Victim& victim) {
  free(victim, +1);
  taken_.push_back(victim);
  return fits();
}

void PreemptionSimulation::spare_needless(std::vector<Victim>& victims) {
  for (auto it = victims.end(); it != victims.begin();) {
    free(*--it, -1);
    if (fits()) {
      it = victims.erase(it);
    } else {
      free(*it, +1);
    }
  }
}

Preemption PreemptionSimulation::needed_victims() {
  spare_needless(taken_);
  // It fits without those that were never asked for, so they are the next to be spared.
  next_ = nullptr;
  spare_needless(taken_on_demand_);
  Preemption preemption{taken_on_demand_};
  preemption.victims.insert(preemption.victims.end(), taken_.begin(), taken_.end());
  return preemption;
}

}  // namespace kferry::scheduler
