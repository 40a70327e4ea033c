#include "common/scheduler/shortage.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/scheduler/preemption_candidates.h"

namespace kferry::scheduler {
namespace {

// An upper bound, since it ignores ages and minimum run times.
Quantity held_by_own_candidates(const Preemptor& preemptor, const FlavorResource& key) {
  Quantity held;
  for (const auto& [priority, sum] : preemptor.queue.reservations->priorities) {
    if (!may_take_priority(preemptor, preemptor.spec.preemption.within_queue, priority)) break;
    held += amount_in(sum.usage, key);
  }
  return held;
}

// A resource that no victims can free enough of, and how much would be missing.
std::optional<std::pair<FlavorResource, Quantity>> missing_for(const Usage& need,
                                                               const Preemptor& preemptor) {
  const QuotaNode& queue = preemptor.queue;
  if (may_reclaim(preemptor) && may_reclaim_to_borrow(preemptor, need)) return {};
  Usage more;
  bool only_own_victims = !may_reclaim(preemptor);
  for (const auto& [key, amount] : need) {
    if (!amount.positive()) continue;
    const Quantity rest = more[key] = amount - held_by_own_candidates(preemptor, key);
    only_own_victims = only_own_victims || queue.projected(key) + rest > queue.quota(key);
  }
  for (const auto& [key, amount] : more) {
    const Quantity missing = amount - queue.available(UsageView::Projected, key);
    // A queue that is at its quota already must make room among its own.
    if (missing.positive() && (only_own_victims || queue.projected(key) >= queue.quota(key)))
      return std::pair(key, missing);
  }
  return {};
}

}  // namespace

std::optional<Shortage> Shortage::of(std::span<const Usage> needs, const Preemptor& preemptor,
                                     const Usage& claimed) {
  QuotaNode& queue = preemptor.queue;
  Shortage shortage;
  if (!claimed.empty()) queue.remove_usage(UsageView::Projected, claimed);
  for (const Usage& need : needs) {
    const auto missing = missing_for(need, preemptor);
    if (!missing) break;
    shortage.awaited_.push_back(*missing);
  }
  if (!claimed.empty()) queue.add_usage(UsageView::Projected, claimed);
  if (needs.empty() || shortage.awaited_.size() < needs.size()) return {};

  // Below the root, the usage of a cohort's other members decides whether the queue may reclaim,
  // and how much its claim takes from the cohort.
  const QuotaNode* cohort = queue.parent;
  if (cohort == nullptr ||
      (cohort->parent != nullptr && (may_reclaim(preemptor) || !claimed.empty())))
    return shortage;
  shortage.cohort_ = cohort;
  for (auto& [key, amount] : shortage.awaited_)
    amount += cohort->available(UsageView::Projected, key);
  return shortage;
}

bool Shortage::persists() const {
  return cohort_ != nullptr && std::ranges::all_of(awaited_, [&](const auto& each) {
           return cohort_->available(UsageView::Projected, each.first) < each.second;
         });
}

}  // namespace kferry::scheduler
