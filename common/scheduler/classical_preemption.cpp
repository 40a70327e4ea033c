// Preemption without fair sharing. A preemptor that stays within the quota of its own branch of the
// tree may reclaim that from borrowers outside it. One that has to borrow itself may take from
// other queues only as borrowWithinCohort allows.
#include <algorithm>

#include "common/scheduler/preemption_simulation.h"

namespace kferry::scheduler {
namespace {

// In the order in which they are taken.
enum class Basis { Hierarchy, Priority, OwnQueue };

struct Candidate {
  Victim victim;
  Basis basis = Basis::OwnQueue;
};

// Whether every node on the victim's side of the tree, below where it meets ours, is a borrower.
bool branch_borrows(const QuotaNode& theirs, const QuotaNode& ours, const Usage& lacking) {
  for (const QuotaNode* node = &theirs; !ours.is_under(*node); node = node->parent) {
    if (!node->borrows_any(lacking)) return false;
  }
  return true;
}

std::vector<Candidate> classify(const Preemptor& preemptor, std::vector<Victim> victims,
                                const Usage& need, const Usage& lacking) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const QuotaNode* covering = covering_node(preemptor.queue, need);
  std::vector<Candidate> candidates;
  for (Victim& victim : victims) {
    if (victim.queue == &preemptor.queue) {
      candidates.push_back({victim, Basis::OwnQueue});
      continue;
    }
    if (!branch_borrows(*victim.queue, preemptor.queue, lacking)) continue;
    const bool by_hierarchy = covering != nullptr && !victim.queue->is_under(*covering);
    const int64_t priority = victim.reservation->priority;
    const bool by_priority = rules.while_borrowing && priority < preemptor.priority &&
                             priority <= rules.max_priority_threshold.value_or(priority);
    victim.reason = !by_hierarchy && by_priority ? PreemptionReason::ReclaimWhileBorrowing
                                                 : PreemptionReason::Reclamation;
    candidates.push_back({victim, by_hierarchy ? Basis::Hierarchy : Basis::Priority});
  }
  std::ranges::sort(candidates, [&](const Candidate& a, const Candidate& b) {
    return a.basis != b.basis ? a.basis < b.basis
                              : is_preempted_before(a.victim, b.victim, preemptor.queue);
  });
  order_by_usage(candidates, &Candidate::victim);
  return candidates;
}

std::optional<Preemption> attempt(const Preemptor& preemptor,
                                  const std::vector<Candidate>& candidates, const Usage& need,
                                  const Usage& lacking, PreemptionSimulation::Borrowing borrowing) {
  PreemptionSimulation simulation(preemptor, need, borrowing);
  for (const auto& [victim, basis] : candidates) {
    const bool only_for_own_quota =
        basis == Basis::Priority && victim.reason == PreemptionReason::Reclamation;
    if (only_for_own_quota && borrowing == PreemptionSimulation::Borrowing::Allowed) continue;
    // Earlier victims may have brought that branch back within its quota.
    if (branch_borrows(*victim.queue, preemptor.queue, lacking) && simulation.take(victim)) {
      return simulation.needed_victims();
    }
  }
  return {};
}

}  // namespace

std::optional<Preemption> classical_preemptions(const Preemptor& preemptor,
                                                std::vector<Victim> victims, const Usage& need,
                                                const Usage& lacking) {
  using enum PreemptionSimulation::Borrowing;
  const std::vector<Candidate> candidates = classify(preemptor, std::move(victims), need, lacking);
  if (candidates.empty()) return {};
  const QuotaNode& queue = preemptor.queue;
  const bool while_borrowing = preemptor.spec.preemption.while_borrowing;
  const bool has_unused_quota = std::ranges::all_of(lacking, [&](const auto& each) {
    return queue.projected(each.first) < queue.quota(each.first);
  });
  const Basis best = candidates.front().basis;
  // A queue that is at its quota already must make room among its own.
  std::vector<PreemptionSimulation::Borrowing> tries{Allowed};
  if (best != Basis::OwnQueue && (while_borrowing || has_unused_quota)) {
    const bool own_quota_first = !while_borrowing && best != Basis::Hierarchy;
    tries.insert(own_quota_first ? tries.begin() : tries.end(), Forbidden);
  }
  for (const PreemptionSimulation::Borrowing borrowing : tries) {
    if (auto chosen = attempt(preemptor, candidates, need, lacking, borrowing)) return chosen;
  }
  return {};
}

}  // namespace kferry::scheduler
