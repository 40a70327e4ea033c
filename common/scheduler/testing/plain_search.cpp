#include "common/scheduler/testing/plain_search.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "common/scheduler/preemption_simulation.h"

namespace kferry::scheduler {
namespace {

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

template <typename Classified, typename VictimOf = std::identity>
void order_by_usage(std::vector<Classified>& candidates, VictimOf victim_of = {}) {
  std::map<const QuotaNode*, std::vector<size_t>> places;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Victim& victim = std::invoke(victim_of, candidates[i]);
    if (victim.queue->orders_by_usage) places[victim.queue].push_back(i);
  }
  for (const auto& [queue, indexes] : places) {
    std::multimap<double, Classified, std::greater<>> by_score;
    for (const size_t i : indexes)
      by_score.emplace(std::invoke(victim_of, candidates[i]).reservation->past_usage->score,
                       candidates[i]);
    auto place = indexes.begin();
    for (const auto& [score, candidate] : by_score) candidates[*place++] = candidate;
  }
}

size_t count_evicting(const Preemptor& preemptor, const QuotaNode& node, const Usage& lacking) {
  size_t count = 0;
  for (const QuotaNode* child : node.children) count += count_evicting(preemptor, *child, lacking);
  if (node.reservations == nullptr) return count;
  for (const Reservation* reservation : node.reservations->evicting) {
    if (may_preempt(preemptor, node, *reservation, lacking)) ++count;
  }
  return count;
}

bool others_can_help(const Preemptor& preemptor, const Usage& need, std::span<const Victim> own) {
  if (!preemptor.config.fair_sharing.empty() || preemptor.spec.preemption.while_borrowing) {
    return true;
  }
  const auto fits_own_quota = [&](const auto& each) {
    const auto& [key, amount] = each;
    Quantity left = preemptor.queue.projected(key) + amount;
    for (const Victim& victim : own) left -= amount_in(victim.reservation->usage, key);
    return !amount.positive() || left <= preemptor.queue.quota(key);
  };
  if (std::ranges::all_of(need, fits_own_quota)) return true;
  const QuotaNode* covering = covering_node(preemptor.queue, need);
  return covering != nullptr && covering->parent != nullptr;
}

void collect_others(const Preemptor& preemptor, QuotaNode& node, const Usage& lacking,
                    bool would_borrow, std::vector<Victim>& candidates) {
  for (QuotaNode* child : node.children)
    collect_others(preemptor, *child, lacking, would_borrow, candidates);
  if (node.reservations == nullptr || &node == &preemptor.queue || !node.borrows_any(lacking))
    return;
  for (const Reservation* each : node.reservations->active) {
    if (would_borrow && std::ranges::count(each->preempted_by, preemptor.uid) > 0) continue;
    if (may_preempt(preemptor, node, *each, lacking)) candidates.push_back({each, &node});
  }
}

enum class Basis { Hierarchy, Priority, OwnQueue };

struct Classified {
  Victim victim;
  Basis basis = Basis::OwnQueue;
};

bool branch_borrows(const QuotaNode& theirs, const QuotaNode& ours, const Usage& lacking) {
  for (const QuotaNode* node = &theirs; !ours.is_under(*node); node = node->parent) {
    if (!node->borrows_any(lacking)) return false;
  }
  return true;
}

std::vector<Classified> classify(const Preemptor& preemptor, std::vector<Victim> victims,
                                 const Usage& need, const Usage& lacking) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const QuotaNode* covering = covering_node(preemptor.queue, need);
  std::vector<Classified> candidates;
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
  std::ranges::sort(candidates, [&](const Classified& a, const Classified& b) {
    return a.basis != b.basis ? a.basis < b.basis
                              : is_preempted_before(a.victim, b.victim, preemptor.queue);
  });
  order_by_usage(candidates, &Classified::victim);
  return candidates;
}

std::optional<Preemption> attempt(const Preemptor& preemptor,
                                  const std::vector<Classified>& candidates, const Usage& need,
                                  const Usage& lacking, PreemptionSimulation::Borrowing borrowing) {
  PreemptionSimulation simulation(preemptor, need, borrowing);
  for (const auto& [victim, basis] : candidates) {
    const bool only_for_own_quota =
        basis == Basis::Priority && victim.reason == PreemptionReason::Reclamation;
    if (only_for_own_quota && borrowing == PreemptionSimulation::Borrowing::Allowed) continue;
    if (branch_borrows(*victim.queue, preemptor.queue, lacking) && simulation.take(victim)) {
      return simulation.needed_victims();
    }
  }
  return {};
}

std::optional<Preemption> choose_classically(const Preemptor& preemptor,
                                             std::vector<Victim> victims, const Usage& need,
                                             const Usage& lacking) {
  using enum PreemptionSimulation::Borrowing;
  const std::vector<Classified> candidates = classify(preemptor, std::move(victims), need, lacking);
  if (candidates.empty()) return {};
  const QuotaNode& queue = preemptor.queue;
  const bool while_borrowing = preemptor.spec.preemption.while_borrowing;
  const bool has_unused_quota = std::ranges::all_of(lacking, [&](const auto& each) {
    return queue.projected(each.first) < queue.quota(each.first);
  });
  const Basis best = candidates.front().basis;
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

using CandidatesByQueue = std::map<const QuotaNode*, std::deque<Victim>>;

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
    const std::pair key(child->share(), child->reservations == nullptr);
    if (best == nullptr || key > best_key ||
        (key == best_key && is_preempted_before(theirs->front(), best->front(), own))) {
      best = theirs;
      best_key = key;
    }
  }
  return best;
}

const QuotaNode& side_of(const QuotaNode& node, const QuotaNode& other) {
  const QuotaNode* side = &node;
  while (!other.is_under(*side->parent)) side = side->parent;
  return *side;
}

bool evens_shares(FairStrategy strategy, const QuotaNode& own, const Victim& victim) {
  const Share ours = side_of(own, *victim.queue).share();
  const QuotaNode& theirs = side_of(*victim.queue, own);
  if (strategy == FairStrategy::LessThanInitialShare) return ours < theirs.share();
  victim.queue->remove_usage(UsageView::Projected, victim.reservation->usage);
  const Share afterwards = theirs.share();
  victim.queue->add_usage(UsageView::Projected, victim.reservation->usage);
  return ours <= afterwards;
}

std::optional<Preemption> choose_fairly(const Preemptor& preemptor, std::vector<Victim> candidates,
                                        const Usage& need, const Usage& lacking) {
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
  while (std::deque<Victim>* victims = highest_share(skipped, own.root(), own)) {
    const Victim victim = victims->front();
    victims->clear();
    if (evens_shares(strategies[1], own, victim) && simulation.take(victim))
      return simulation.needed_victims();
  }
  return {};
}

std::optional<Preemption> list_and_choose(const Preemptor& preemptor, const Usage& need,
                                          const Usage& lacking) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const bool reclaims = rules.reclaim != PreemptionPolicy::Never;
  if (!reclaims && rules.within_queue == PreemptionPolicy::Never) return {};
  QuotaNode& queue = preemptor.queue;
  QuotaNode* scope = &queue;
  while (reclaims && scope->parent != nullptr) scope = scope->parent;
  if (queue.will_have_room_for(need)) {
    const size_t evicting = count_evicting(preemptor, *scope, lacking);
    if (evicting == 0 && !preemptor.has_claim) return {};
    return Preemption{.awaited = evicting};
  }
  std::vector<Victim> candidates;
  for (const Reservation* each : queue.reservations->active) {
    if (may_preempt(preemptor, queue, *each, lacking)) candidates.push_back({each, &queue});
  }
  if (scope != &queue && others_can_help(preemptor, need, candidates)) {
    const AssumedUsage admitted(queue, need);
    collect_others(preemptor, *scope, lacking, queue.borrows_any(need), candidates);
  }
  if (candidates.empty()) return {};
  const auto choose = preemptor.config.fair_sharing.empty() ? choose_classically : choose_fairly;
  if (const WorkerShortfall* worker = preemptor.worker) {
    std::vector<Victim> there;
    Usage freed;
    for (const Victim& each : candidates) {
      if (worker->running.contains(*each.reservation->key))
        add(freed, there.emplace_back(each).reservation->usage);
    }
    if (!covers(freed, worker->lacking)) return {};
    if (auto chosen = choose(preemptor, std::move(there), need, lacking)) return chosen;
  }
  return choose(preemptor, std::move(candidates), need, lacking);
}

}  // namespace
}  // namespace kferry::scheduler

namespace kferry::testing {

std::optional<scheduler::Preemption> find_victims_plainly(const scheduler::Preemptor& preemptor,
                                                          const scheduler::Usage& need,
                                                          const scheduler::Usage& lacking) {
  return scheduler::list_and_choose(preemptor, need, lacking);
}

}  // namespace kferry::testing
