// A what-if on the projected usage: the preemptor is added, and victims are removed one by one.
#pragma once

#include "common/scheduler/preemption.h"

namespace kferry::scheduler {

// Who is preempted first: another queue's, the lower priority, one that has not started, the one
// that has run for less long.
bool is_preempted_before(const Victim& a, const Victim& b, const QuotaNode& preemptor_queue);

// Under admission fair sharing, a queue's victims trade places among themselves, so that those of
// the LocalQueue with the highest score come first.
template <typename Candidate, typename VictimOf = std::identity>
void order_by_usage(std::vector<Candidate>& candidates, VictimOf victim_of = {}) {
  std::map<const QuotaNode*, std::vector<size_t>> places;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Victim& victim = std::invoke(victim_of, candidates[i]);
    if (victim.queue->orders_by_usage) places[victim.queue].push_back(i);
  }
  for (const auto& [queue, indexes] : places) {
    std::multimap<double, Candidate, std::greater<>> by_score;
    for (const size_t i : indexes)
      by_score.emplace(std::invoke(victim_of, candidates[i]).reservation->past_usage->score,
                       candidates[i]);
    auto place = indexes.begin();
    for (const auto& [score, candidate] : by_score) candidates[*place++] = candidate;
  }
}

// The lowest node from the queue upwards whose quota covers all that it needs.
const QuotaNode* covering_node(QuotaNode& queue, const Usage& need);

class PreemptionSimulation {
 public:
  enum class Borrowing { Allowed, Forbidden };

  PreemptionSimulation(const Preemptor& preemptor, const Usage& need, Borrowing borrowing)
      : preemptor_(preemptor),
        need_(need),
        borrowing_(borrowing),
        admitted_(preemptor.queue, need) {}
  ~PreemptionSimulation();

  bool fits() const;
  // Returns whether the preemptor fits now.
  bool take(const Victim& victim);
  // Once it fits: spares, from the last taken to the first, all whom it can do without.
  Preemption needed_victims();

 private:
  // With a negative sign, puts back what the victim holds.
  void free(const Victim& victim, int sign);

  const Preemptor& preemptor_;
  const Usage& need_;
  Borrowing borrowing_;
  AssumedUsage admitted_;
  fit::DomainUsage freed_;
  Usage freed_on_worker_;
  std::vector<Victim> taken_;
};

// The two ways of choosing. Each is given the Workloads that policy allows.
std::optional<Preemption> classical_preemptions(const Preemptor& preemptor,
                                                std::vector<Victim> victims, const Usage& need,
                                                const Usage& lacking);
std::optional<Preemption> fair_preemptions(const Preemptor& preemptor,
                                           std::vector<Victim> candidates, const Usage& need,
                                           const Usage& lacking);

}  // namespace kferry::scheduler
