#include "common/scheduler/preemption_candidates.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <span>

namespace kferry::scheduler {
namespace {

bool is_protected(const Preemptor& preemptor, const QuotaNode& its_queue,
                  const Reservation& reservation) {
  if (!reservation.has_started || reservation.evicting) return false;
  if (preemptor.spares_running) return true;
  const Duration least = std::max(its_queue.min_run_time,
                                  preemptor.is_copy ? reservation.hubs_min_run_time : Duration{});
  const WallTime until = reservation.has_run_for(least);
  if (least == Duration{} || until <= preemptor.now) return false;
  if (preemptor.protected_until != nullptr)
    *preemptor.protected_until = std::min(*preemptor.protected_until, until);
  return true;
}

// Not in the usual case: a queue that is over its quota, and would be even without all that it may
// preempt of its own.
bool others_can_help(const Preemptor& preemptor, const Usage& need, const CandidateList& own) {
  const auto fits_own_quota = [&](const auto& each) {
    const auto& [key, amount] = each;
    Quantity left = preemptor.queue.projected(key) + amount;
    for (const Candidate& one : own) left -= amount_in(one.victim.reservation->usage, key);
    return !amount.positive() || left <= preemptor.queue.quota(key);
  };
  return std::ranges::all_of(need, fits_own_quota) || may_reclaim_to_borrow(preemptor, need);
}

// Under admission fair sharing, a queue's victims trade ranks among themselves, so that those of
// the LocalQueue with the highest score come first.
void order_by_usage(std::span<Candidate> of_one_queue) {
  std::multimap<double, Victim, std::greater<>> by_score;
  for (const Candidate& each : of_one_queue)
    by_score.emplace(each.victim.reservation->past_usage->score, each.victim);
  auto place = of_one_queue.begin();
  for (const auto& [score, victim] : by_score) (place++)->victim = victim;
}

}  // namespace

bool may_reclaim(const Preemptor& preemptor) {
  return preemptor.spec.preemption.reclaim != PreemptionPolicy::Never &&
         preemptor.queue.parent != nullptr;
}

bool may_reclaim_to_borrow(const Preemptor& preemptor, const Usage& need) {
  if (!preemptor.config.fair_sharing.empty() || preemptor.spec.preemption.while_borrowing)
    return true;
  // A cohort below the root may take back its own quota.
  if (preemptor.queue.parent->parent == nullptr) return false;
  const QuotaNode* covering = preemptor.queue.covering(need);
  return covering != nullptr && covering->parent != nullptr;
}

bool may_take_priority(const Preemptor& preemptor, PreemptionPolicy policy, int64_t priority) {
  using enum PreemptionPolicy;
  return policy == Any || (policy != Never && priority < preemptor.priority) ||
         (policy == LowerOrNewerEqualPriority && priority == preemptor.priority);
}

bool policy_allows(const Preemptor& preemptor, PreemptionPolicy policy,
                   const Reservation& reservation, const Usage& lacking) {
  const bool lower = reservation.priority < preemptor.priority;
  const bool newer_equal = reservation.priority == preemptor.priority &&
                           reservation.queued_since > preemptor.queued_since;
  const bool allowed = policy == PreemptionPolicy::Any ||
                       (policy != PreemptionPolicy::Never && lower) ||
                       (policy == PreemptionPolicy::LowerOrNewerEqualPriority && newer_equal);
  if (!allowed || reservation.worker_lost) return false;
  const WorkerShortfall* worker = preemptor.worker;
  return uses_any(reservation.usage, lacking) ||
         (worker != nullptr && worker->running.contains(*reservation.key) &&
          uses_any(reservation.usage, worker->lacking));
}

bool may_preempt(const Preemptor& preemptor, const QuotaNode& its_queue,
                 const Reservation& reservation, const Usage& lacking) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const PreemptionPolicy policy =
      &its_queue == &preemptor.queue ? rules.within_queue : rules.reclaim;
  return policy_allows(preemptor, policy, reservation, lacking) &&
         !is_protected(preemptor, its_queue, reservation);
}

Candidates::Candidates(const Preemptor& preemptor, const Usage& need, const Usage& lacking)
    : preemptor_(preemptor), lacking_(lacking) {
  static const Borrowers kNone;
  borrowers_ = &kNone;
  QuotaNode& queue = preemptor.queue;
  if (may_take_priority(preemptor, preemptor.spec.preemption.within_queue,
                        queue.reservations->lowest_priority()))
    append(queue, own_);
  if (!may_reclaim(preemptor) || !others_can_help(preemptor, need, own_)) return;
  would_borrow_ = std::ranges::any_of(need, [&](const auto& each) {
    const auto& [key, amount] = each;
    return amount.positive() && queue.projected(key) + amount > queue.quota(key);
  });
  const WorkerShortfall* worker = preemptor.worker;
  borrowers_ = &queue.index->borrowers(lacking, worker != nullptr ? &worker->lacking : nullptr);
  if (preemptor.protected_until != nullptr) find_first_protection();
}

// The search may never get to the candidate whose protection ends first.
void Candidates::find_first_protection() const {
  for (const VictimIndex::Protection& each :
       preemptor_.queue.index->protections_after(preemptor_.now)) {
    if (each.until >= *preemptor_.protected_until) return;
    // Asking lowers protected_until, if only that stands in the way.
    if (each.queue != &preemptor_.queue && each.queue->borrows_any(lacking_))
      includes(*each.queue, *each.reservation);
  }
}

bool Candidates::includes(const QuotaNode& queue, const Reservation& reservation) const {
  // With several resources, the policies can favor each of several borrowers in turn. No
  // borrower takes from the same Workload twice, so such a cycle of preemptions ends.
  if (would_borrow_ && &queue != &preemptor_.queue &&
      std::ranges::count(reservation.preempted_by, preemptor_.uid) > 0)
    return false;
  if (only_on_worker_ && !preemptor_.worker->running.contains(*reservation.key)) return false;
  return may_preempt(preemptor_, queue, reservation, lacking_);
}

bool Candidates::has_any_in(const QuotaNode& queue) const {
  return std::ranges::any_of(queue.reservations->active,
                             [&](const Reservation* each) { return includes(queue, *each); });
}

void Candidates::append(QuotaNode& queue, CandidateList& list) const {
  const size_t before = list.size();
  for (const Reservation* each : queue.reservations->active) {
    if (includes(queue, *each)) list.push_back({each->rank(), {each, &queue}});
  }
  const std::span added(list.data() + before, list.size() - before);
  std::ranges::sort(added, std::less(), &Candidate::rank);
  if (queue.orders_by_usage) order_by_usage(added);
}

CandidateList Candidates::all() const {
  CandidateList list = own_;
  for (const auto& [rank, queue] : *borrowers_) {
    if (!may_reclaim_from(rank)) break;
    if (queue != &preemptor_.queue) append(*queue, list);
  }
  return list;
}

bool Candidates::may_reclaim_from(const PreemptionRank& rank) const {
  return may_take_priority(preemptor_, preemptor_.spec.preemption.reclaim, rank.priority);
}

Candidates Candidates::on_worker() const {
  Candidates there = *this;
  there.only_on_worker_ = true;
  there.own_.clear();
  there.append(preemptor_.queue, there.own_);
  return there;
}

}  // namespace kferry::scheduler
