#include "common/scheduler/preemption.h"

#include <algorithm>
#include <array>
#include <set>

#include "common/api/names.h"
#include "common/scheduler/preemption_candidates.h"
#include "common/scheduler/preemption_simulation.h"
#include "common/scheduler/tas_assigner.h"

namespace kferry::scheduler {
namespace {

size_t count_evicting(const Preemptor& preemptor, const Usage& lacking) {
  const PreemptionRules& rules = preemptor.spec.preemption;
  const auto count_in = [&](const std::set<const Reservation*>& some, PreemptionPolicy policy) {
    return static_cast<size_t>(std::ranges::count_if(some, [&](const Reservation* each) {
      return policy_allows(preemptor, policy, *each, lacking);
    }));
  };
  const std::set<const Reservation*>& own = preemptor.queue.reservations->evicting;
  size_t count = count_in(own, rules.within_queue);
  if (!may_reclaim(preemptor)) return count;
  const bool tells_apart =
      preemptor.worker != nullptr || rules.reclaim == PreemptionPolicy::LowerOrNewerEqualPriority;
  for (const auto& [kind, alike] : preemptor.queue.index->evicting()) {
    if (tells_apart) {
      count += count_in(alike, rules.reclaim);
    } else if (policy_allows(preemptor, rules.reclaim, **alike.begin(), lacking)) {
      count += alike.size();
    }
  }
  // The tree's include its own.
  return count - count_in(own, rules.reclaim);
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
  if (rules.reclaim == PreemptionPolicy::Never && rules.within_queue == PreemptionPolicy::Never)
    return {};
  if (preemptor.queue.will_have_room_for(need) && preemptor.will_fit_topology()) {
    const size_t evicting = count_evicting(preemptor, lacking);
    if (evicting == 0 && !preemptor.has_claim) return {};
    return Preemption{.awaited = evicting};
  }
  const Candidates candidates(preemptor, need, lacking);
  if (candidates.own().empty() && candidates.borrowers().empty()) return {};
  if (preemptor.tas != nullptr) {
    // Each victim that is tried costs a look at every node, so first see whether all of them would
    // be enough.
    const CandidateList all = candidates.all();
    fit::DomainUsage freed;
    for (const Candidate& each : all) freed.add(each.victim.reservation->domain_usage, +1);
    if (all.empty() || !preemptor.will_fit_topology(freed)) return {};
  }
  const auto choose =
      preemptor.config.fair_sharing.empty() ? classical_preemptions : fair_preemptions;
  if (const WorkerShortfall* worker = preemptor.worker) {
    const Candidates there = candidates.on_worker();
    Usage freed;
    for (const Candidate& each : there.all()) add(freed, each.victim.reservation->usage);
    if (!covers(freed, worker->lacking)) return {};
    if (auto chosen = choose(preemptor, there, need, lacking)) return chosen;
  }
  return choose(preemptor, candidates, need, lacking);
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
