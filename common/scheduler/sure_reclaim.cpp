#include "common/scheduler/sure_reclaim.h"

#include <algorithm>

#include "common/scheduler/preemption_candidates.h"

namespace kferry::scheduler {
namespace {

// A lower bound on what the preemptor gets back from one borrower.
Quantity reclaimable_from(const QuotaNode& borrower, const Preemptor& preemptor,
                          const FlavorResource& key) {
  const Quantity borrowed = borrower.projected(key) - borrower.quota(key);
  if (!borrowed.positive() || &borrower == &preemptor.queue ||
      borrower.parent != preemptor.queue.parent)
    return {};
  Quantity held;
  for (const auto& [priority, sum] : borrower.reservations->priorities) {
    if (preemptor.spec.preemption.reclaim != PreemptionPolicy::Any &&
        priority >= preemptor.priority)
      break;
    if (sum.may_be_exempt == 0) held += amount_in(sum.usage, key);
    if (held >= borrowed) return borrowed;
  }
  return held;
}

bool borrowers_cover(const Candidates& candidates, const Preemptor& preemptor,
                     const FlavorResource& key, Quantity missing) {
  for (const auto& [rank, borrower] : candidates.borrowers()) {
    if (!candidates.may_reclaim_from(rank)) break;
    missing -= reclaimable_from(*borrower, preemptor, key);
    if (!missing.positive()) return true;
  }
  return false;
}

// Whether priorities and amounts alone decide, and all that a sibling gives back is the
// preemptor's.
bool is_plain_reclaim(const Preemptor& preemptor) {
  const QuotaNode& queue = preemptor.queue;
  return may_reclaim(preemptor) && queue.parent->parent == nullptr &&
         preemptor.config.fair_sharing.empty() && preemptor.tas == nullptr &&
         preemptor.worker == nullptr && !preemptor.spares_running &&
         !queue.index->has_protections();
}

}  // namespace

bool is_sure_to_reclaim(const Preemptor& preemptor, const Usage& need, const Usage& lacking) {
  const QuotaNode& queue = preemptor.queue;
  const auto has_unused_quota = [&](const auto& each) {
    return queue.projected(each.first) < queue.quota(each.first);
  };
  if (!is_plain_reclaim(preemptor) || !std::ranges::all_of(lacking, has_unused_quota) ||
      queue.will_have_room_for(need))
    return false;
  if (preemptor.spec.preemption.while_borrowing && queue.covering(need) != &queue) return false;
  // There are no borrowers among these unless its own candidates can bring it within its quota.
  const Candidates candidates(preemptor, need, lacking);
  return std::ranges::all_of(need, [&](const auto& each) {
    const auto& [key, amount] = each;
    const Quantity missing = amount - queue.available(UsageView::Projected, key);
    return !amount.positive() || !missing.positive() ||
           (lacking.contains(key) && borrowers_cover(candidates, preemptor, key, missing));
  });
}

}  // namespace kferry::scheduler
