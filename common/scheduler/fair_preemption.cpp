// Preemption under fair sharing: takes from whoever has borrowed the most for their weight, as
// long as that leaves the shares more even than they were.
#include <algorithm>
#include <deque>

#include "common/scheduler/preemption_simulation.h"

namespace kferry::scheduler {
namespace {

// Candidates by their queue, each queue's in the order in which they go.
using CandidatesByQueue = std::map<const QuotaNode*, std::deque<Victim>>;

// The candidates of the queue that is reached by following the highest share down from `node`.
std::deque<Victim>* highest_share(CandidatesByQueue& candidates, const QuotaNode& node,
                                  const QuotaNode& own) {
  if (!own.is_under(node) && node.parent != nullptr && !node.borrows_any()) return nullptr;
  if (node.reservations != nullptr) {
    const auto found = candidates.find(&node);
    return found != candidates.end() && !found->second.empty() ? &found->second : nullptr;
  }
  std::deque<Victim>* best = nullptr;
  std::pair<Share, bool> best_key;
  for (const QuotaNode* child : node.children) {
    std::deque<Victim>* theirs = highest_share(candidates, *child, own);
    if (theirs == nullptr) continue;
    // Of a cohort and a queue with equal shares, the cohort gives.
    const std::pair key(child->share(), child->reservations == nullptr);
    if (best == nullptr || key > best_key ||
        (key == best_key && is_preempted_before(theirs->front(), best->front(), own))) {
      best = theirs;
      best_key = key;
    }
  }
  return best;
}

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

std::optional<Preemption> fair_preemptions(const Preemptor& preemptor,
                                           std::vector<Victim> candidates, const Usage& need,
                                           const Usage& lacking) {
  const QuotaNode& own = preemptor.queue;
  const std::vector<FairStrategy>& strategies = preemptor.config.fair_sharing;
  PreemptionSimulation simulation(preemptor, need, PreemptionSimulation::Borrowing::Allowed);
  const PreemptionReason across_queues =
      own.borrows_any(lacking) ? PreemptionReason::FairSharing : PreemptionReason::Reclamation;
  CandidatesByQueue remaining;
  CandidatesByQueue skipped;
  std::ranges::sort(
      candidates, [&](const Victim& a, const Victim& b) { return is_preempted_before(a, b, own); });
  order_by_usage(candidates);
  for (const Victim& victim : candidates) remaining[victim.queue].push_back(victim);

  while (std::deque<Victim>* victims = highest_share(remaining, own.root(), own)) {
    // Shares only change with a victim, so the same queue has the highest until one is found.
    while (!victims->empty()) {
      Victim victim = victims->front();
      victims->pop_front();
      if (victim.queue != &own) victim.reason = across_queues;
      if (victim.reason == PreemptionReason::FairSharing &&
          !evens_shares(strategies[0], own, victim)) {
        skipped[victim.queue].push_back(victim);
        continue;
      }
      if (simulation.take(victim)) return simulation.needed_victims();
      break;
    }
  }
  if (strategies.size() == 1) return {};
  // The second strategy may overshoot, so it takes one Workload from each queue at the most.
  while (std::deque<Victim>* victims = highest_share(skipped, own.root(), own)) {
    const Victim victim = victims->front();
    victims->clear();
    if (evens_shares(strategies[1], own, victim) && simulation.take(victim))
      return simulation.needed_victims();
  }
  return {};
}

}  // namespace kferry::scheduler
