#include "common/scheduler/preemption.h"

#include <algorithm>
#include <array>

#include "common/api/names.h"
#include "common/scheduler/preemption_simulation.h"
#include "common/scheduler/tas_assigner.h"

namespace kferry::scheduler {
namespace {

bool is_protected(const Preemptor& preemptor, const QuotaNode& its_queue,
                  const Reservation& reservation) {
  if (!reservation.has_started || reservation.evicting) return false;
  if (preemptor.spares_running) return true;
  const Duration least = std::max(its_queue.min_run_time,
                                  preemptor.is_copy ? reservation.hubs_min_run_time : Duration{});
  // The stored time is rounded down, by up to a second.
  const WallTime until = reservation.started_at + 1s + least;
  if (least == Duration{} || until <= preemptor.now) return false;
  if (preemptor.protected_until != nullptr)
    *preemptor.protected_until = std::min(*preemptor.protected_until, until);
  return true;
}

// Whether the queue's policy lets the preemptor take this Workload's quota, and it would help.
bool may_preempt(const Preemptor& preemptor, const QuotaNode& its_queue,
                 const Reservation& reservation, const Usage& lacking) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const PreemptionPolicy policy =
      &its_queue == &preemptor.queue ? rules.within_queue : rules.reclaim;
  const bool lower = reservation.priority < preemptor.priority;
  const bool newer_equal = reservation.priority == preemptor.priority &&
                           reservation.queued_since > preemptor.queued_since;
  const bool allowed = policy == PreemptionPolicy::Any ||
                       (policy != PreemptionPolicy::Never && lower) ||
                       (policy == PreemptionPolicy::LowerOrNewerEqualPriority && newer_equal);
  const WorkerShortfall* worker = preemptor.worker;
  const bool helps = uses_any(reservation.usage, lacking) ||
                     (worker != nullptr && worker->running.contains(*reservation.key) &&
                      uses_any(reservation.usage, worker->lacking));
  return allowed && !reservation.worker_lost && helps &&
         !is_protected(preemptor, its_queue, reservation);
}

size_t count_evicting(const Preemptor& preemptor, const QuotaNode& node, const Usage& lacking) {
  if (node.evicting_count == 0) return 0;
  size_t count = 0;
  for (const QuotaNode* child : node.children) count += count_evicting(preemptor, *child, lacking);
  if (node.reservations == nullptr) return count;
  for (const Reservation* reservation : node.reservations->evicting) {
    if (may_preempt(preemptor, node, *reservation, lacking)) ++count;
  }
  return count;
}

// Saves a walk through the whole tree in the usual case: a queue that is over its quota, and would
// be even without all that it may preempt of its own.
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

// Adds the candidates of the other queues at or under `node`.
void collect_others(const Preemptor& preemptor, QuotaNode& node, const Usage& lacking,
                    bool would_borrow, std::vector<Victim>& candidates) {
  for (QuotaNode* child : node.children)
    collect_others(preemptor, *child, lacking, would_borrow, candidates);
  // What a queue uses of its own quota is never taken by another.
  if (node.reservations == nullptr || &node == &preemptor.queue || !node.borrows_any(lacking))
    return;
  for (const Reservation* each : node.reservations->active) {
    // With several resources, the policies can favor each of several borrowers in turn. No
    // borrower takes from the same Workload twice, so such a cycle of preemptions ends.
    if (would_borrow && std::ranges::count(each->preempted_by, preemptor.uid) > 0) continue;
    if (may_preempt(preemptor, node, *each, lacking)) candidates.push_back({each, &node});
  }
}

}  // namespace

bool Preemptor::will_fit_topology(const fit::DomainUsage& freed) const {
  if (tas == nullptr) return true;
  fit::UsageOverlay overlay = tas_usage->eventually(&queue);
  overlay.removed.push_back(&freed);
  return tas->fits(std::move(overlay));
}

std::optional<Preemption> find_victims(const Preemptor& preemptor, const Usage& need,
                                       const Usage& lacking) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const bool reclaims = rules.reclaim != PreemptionPolicy::Never;
  if (!reclaims && rules.within_queue == PreemptionPolicy::Never) return {};
  QuotaNode& queue = preemptor.queue;
  QuotaNode* scope = &queue;
  while (reclaims && scope->parent != nullptr) scope = scope->parent;
  if (queue.will_have_room_for(need) && preemptor.will_fit_topology()) {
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
  if (preemptor.tas != nullptr) {
    // Each victim that is tried costs a look at every node, so first see whether all of them would
    // be enough.
    fit::DomainUsage all;
    for (const Victim& each : candidates) all.add(each.reservation->domain_usage, +1);
    if (!preemptor.will_fit_topology(all)) return {};
  }
  const auto choose =
      preemptor.config.fair_sharing.empty() ? classical_preemptions : fair_preemptions;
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

std::string_view name_of(PreemptionReason reason) {
  constexpr std::array kNames{"InClusterQueue", "InCohortReclamation", "InCohortFairSharing",
                              "InCohortReclaimWhileBorrowing"};
  return kNames[static_cast<size_t>(reason)];
}

std::string preemption_message(const Meta& preemptor, const QuotaNode& its_queue,
                               const Victim& victim) {
  constexpr std::array kCauses{"prioritization in the ClusterQueue",
                               "reclamation within the cohort", "Fair Sharing within the cohort",
                               "reclamation within the cohort while borrowing"};
  const std::string_view job_uid = preemptor.label(label::kJobUid);
  // The hub's users know it only by this.
  const std::string_view on_hub = preemptor.annotation(annotation::kHubUid);
  return fmt::format(
      "Preempted to accommodate a workload (UID: {}, JobUID: {}) due to {}; preemptor path: {}; "
      "preemptee path: {}{}{}",
      preemptor.uid, job_uid.empty() ? "UNKNOWN" : job_uid,
      kCauses[static_cast<size_t>(victim.reason)], its_queue.path(), victim.queue->path(),
      on_hub.empty() ? "" : "; preemptor's UID on its hub: ", on_hub);
}

}  // namespace kferry::scheduler
