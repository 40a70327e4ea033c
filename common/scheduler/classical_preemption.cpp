// Preemption without fair sharing. A preemptor that stays within the quota of its own branch of the
// tree may reclaim that from borrowers outside it. One that has to borrow itself may take from
// other queues only as borrowWithinCohort allows.
#include <algorithm>
#include <cstdint>
#include <optional>

#include "common/scheduler/preemption_simulation.h"

namespace kferry::scheduler {
namespace {

using Borrowing = PreemptionSimulation::Borrowing;

// Why another queue's Workloads may be taken, in the order in which they are.
enum class Basis { Hierarchy, Priority };

// Whether every node on the victim's side of the tree, below where it meets ours, is a borrower.
bool branch_borrows(const QuotaNode& theirs, const QuotaNode& ours, const Usage& lacking) {
  for (const QuotaNode* node = &theirs; !ours.is_under(*node); node = node->parent) {
    if (!node->borrows_any(lacking)) return false;
  }
  return true;
}

struct ClassicalSearch {
  const Preemptor& preemptor;
  const Candidates& candidates;
  const Usage& need;
  const Usage& lacking;
  const QuotaNode* covering = nullptr;

  // Whether any queue can have it.
  bool is_possible(Basis basis) const {
    return basis == Basis::Hierarchy ? covering != nullptr && covering->parent != nullptr
                                     : covering != &preemptor.queue;
  }

  bool gives_by(Basis basis, const QuotaNode& queue) const {
    const bool by_hierarchy = covering != nullptr && !queue.is_under(*covering);
    return &queue != &preemptor.queue && by_hierarchy == (basis == Basis::Hierarchy) &&
           branch_borrows(queue, preemptor.queue, lacking);
  }

  bool has_candidate(Basis basis) const {
    if (!is_possible(basis)) return false;
    for (const auto& [rank, queue] : candidates.borrowers()) {
      if (!candidates.may_reclaim_from(rank)) break;
      if (gives_by(basis, *queue) && candidates.has_any_in(*queue)) return true;
    }
    return false;
  }

  bool may_take_to_borrow(int64_t priority) const {
    const PreemptionRules& rules = preemptor.spec.preemption;
    return rules.while_borrowing && priority < preemptor.priority &&
           priority <= rules.max_priority_threshold.value_or(priority);
  }
};

// The other queues' candidates, by basis and then by rank. A queue is read only once its first
// Workload could be the next.
class BorrowerMerge {
 public:
  BorrowerMerge(const ClassicalSearch& search, Borrowing borrowing)
      : search_(search), borrowing_(borrowing) {
    start(Basis::Hierarchy);
  }

  std::optional<Victim> next() {
    while (std::optional<Victim> victim = next_by_rank()) {
      const bool while_borrowing =
          basis_ == Basis::Priority && search_.may_take_to_borrow(victim->reservation->priority);
      if (only_to_borrow() && !while_borrowing) continue;
      // Earlier victims may have brought that branch back within its quota.
      if (!branch_borrows(*victim->queue, search_.preemptor.queue, search_.lacking)) continue;
      victim->reason =
          while_borrowing ? PreemptionReason::ReclaimWhileBorrowing : PreemptionReason::Reclamation;
      return victim;
    }
    if (basis_ == Basis::Priority) return {};
    start(Basis::Priority);
    return next();
  }

 private:
  static bool goes_later(const Candidate& a, const Candidate& b) { return b.rank < a.rank; }

  bool only_to_borrow() const {
    return basis_ == Basis::Priority && borrowing_ == Borrowing::Allowed;
  }

  void start(Basis basis) {
    basis_ = basis;
    const Borrowers& all = search_.candidates.borrowers();
    unread_ = search_.is_possible(basis) ? all.begin() : all.end();
  }

  std::optional<Victim> next_by_rank() {
    for (; unread_ != search_.candidates.borrowers().end(); ++unread_) {
      const auto& [rank, queue] = *unread_;
      if (!heap_.empty() && heap_.front().rank < rank) break;
      if (!search_.candidates.may_reclaim_from(rank)) break;
      if (only_to_borrow() && !search_.may_take_to_borrow(rank.priority)) break;
      if (search_.gives_by(basis_, *queue)) read(*queue);
    }
    if (heap_.empty()) return {};
    std::pop_heap(heap_.begin(), heap_.end(), goes_later);
    const Victim victim = heap_.back().victim;
    heap_.pop_back();
    return victim;
  }

  void read(QuotaNode& queue) {
    size_t size = heap_.size();
    search_.candidates.append(queue, heap_);
    while (size < heap_.size()) std::push_heap(heap_.data(), heap_.data() + ++size, goes_later);
  }

  const ClassicalSearch& search_;
  Borrowing borrowing_;
  Basis basis_ = Basis::Hierarchy;
  Borrowers::const_iterator unread_;
  CandidateList heap_;
};

// The other queues' candidates are taken before its own.
std::optional<Preemption> attempt(const ClassicalSearch& search, Borrowing borrowing) {
  BorrowerMerge others(search, borrowing);
  PreemptionSimulation simulation(search.preemptor, search.need, borrowing);
  if (search.preemptor.tas == nullptr) {
    simulation.take_on_demand([&] { return others.next(); });
    if (simulation.fits()) return simulation.needed_victims();
  } else {
    // Placement is greedy, so it may fail with more room where it succeeded with less.
    while (const std::optional<Victim> victim = others.next()) {
      if (simulation.take(*victim)) return simulation.needed_victims();
    }
  }
  for (const Candidate& each : search.candidates.own()) {
    if (simulation.take(each.victim)) return simulation.needed_victims();
  }
  return {};
}

std::optional<Preemption> attempt_both(const ClassicalSearch& search, Borrowing first,
                                       Borrowing second) {
  if (auto chosen = attempt(search, first)) return chosen;
  return attempt(search, second);
}

}  // namespace

std::optional<Preemption> classical_preemptions(const Preemptor& preemptor,
                                                const Candidates& candidates, const Usage& need,
                                                const Usage& lacking) {
  using enum PreemptionSimulation::Borrowing;
  const QuotaNode& queue = preemptor.queue;
  ClassicalSearch search{preemptor, candidates, need, lacking};
  if (candidates.borrowers().empty()) return attempt(search, Allowed);
  search.covering = queue.covering(need);
  if (preemptor.spec.preemption.while_borrowing) return attempt_both(search, Allowed, Forbidden);
  const bool has_unused_quota = std::ranges::all_of(lacking, [&](const auto& each) {
    return queue.projected(each.first) < queue.quota(each.first);
  });
  // A queue that is at its quota already must make room among its own.
  if (!has_unused_quota) return attempt(search, Allowed);
  if (search.has_candidate(Basis::Hierarchy)) return attempt_both(search, Allowed, Forbidden);
  if (search.has_candidate(Basis::Priority)) return attempt_both(search, Forbidden, Allowed);
  return attempt(search, Allowed);
}

}  // namespace kferry::scheduler
