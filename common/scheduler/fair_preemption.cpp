// Preemption under fair sharing: takes from whoever has borrowed the most for their weight, as
// long as that leaves the shares more even than they were.
#include <map>
#include <optional>
#include <vector>

#include "common/scheduler/preemption_simulation.h"
#include "common/scheduler/share_order.h"

namespace kferry::scheduler {
namespace {

// The ancestor of `node`, or itself, that is a sibling of one of `other`'s.
const QuotaNode& side_of(const QuotaNode& node, const QuotaNode& other) {
  const QuotaNode* side = &node;
  while (!other.is_under(*side->parent)) side = side->parent;
  return *side;
}

// With the preemptor counted in.
bool evens_shares(FairStrategy strategy, const QuotaNode& own, const Victim& victim) {
  const Share ours = side_of(own, *victim.queue).share();
  const QuotaNode& theirs = side_of(*victim.queue, own);
  if (strategy == FairStrategy::LessThanInitialShare) return ours < theirs.share();
  victim.queue->remove_usage(UsageView::Projected, victim.reservation->usage);
  const Share afterwards = theirs.share();
  victim.queue->add_usage(UsageView::Projected, victim.reservation->usage);
  return ours <= afterwards;
}

}  // namespace

bool has_lower_share(const QuotaNode& queue, const QuotaNode& other) {
  return side_of(queue, other).share() < side_of(other, queue).share();
}

std::optional<Preemption> fair_preemptions(const Preemptor& preemptor, const Candidates& candidates,
                                           const Usage& need, const Usage& lacking) {
  const QuotaNode& own = preemptor.queue;
  const std::vector<FairStrategy>& strategies = preemptor.config.fair_sharing;
  PreemptionSimulation simulation(preemptor, need, PreemptionSimulation::Borrowing::Allowed);
  const PreemptionReason across_queues =
      own.borrows_any(lacking) ? PreemptionReason::FairSharing : PreemptionReason::Reclamation;
  ShareOrder remaining(candidates, preemptor.queue);
  remaining.add_all();
  std::map<QuotaNode*, Victim> first_skipped;

  while (ShareOrder::Queue* queue = remaining.pop()) {
    // Shares only change with a victim, so the same queue has the highest until one is found.
    while (!queue->victims.empty()) {
      Victim victim = queue->victims.back();
      queue->victims.pop_back();
      if (victim.queue != &own) victim.reason = across_queues;
      if (victim.reason == PreemptionReason::FairSharing &&
          !evens_shares(strategies[0], own, victim)) {
        first_skipped.try_emplace(victim.queue, victim);
        continue;
      }
      if (simulation.take(victim)) return simulation.needed_victims();
      break;
    }
    if (!queue->victims.empty()) remaining.push(*queue);
  }
  if (strategies.size() == 1) return {};
  // The second strategy may overshoot, so it takes one Workload from each queue at the most.
  ShareOrder skipped(candidates, preemptor.queue);
  for (const auto& [node, victim] : first_skipped) skipped.add(victim);
  while (const ShareOrder::Queue* queue = skipped.pop()) {
    const Victim& victim = queue->victims.back();
    if (evens_shares(strategies[1], own, victim) && simulation.take(victim))
      return simulation.needed_victims();
  }
  return {};
}

}  // namespace kferry::scheduler
