// A what-if on the projected usage: the preemptor is added, and victims are removed one by one.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "common/scheduler/preemption_candidates.h"

namespace kferry::scheduler {

class PreemptionSimulation {
 public:
  enum class Borrowing { Allowed, Forbidden };

  PreemptionSimulation(const Preemptor& preemptor, const Usage& need, Borrowing borrowing)
      : preemptor_(preemptor),
        need_(need),
        borrowing_(borrowing),
        admitted_(preemptor.queue, need) {}
  ~PreemptionSimulation();

  // Counts all of these victims as taken, before any other, but asks for the next only when it
  // could change an answer. That is sound only if a further victim never keeps the preemptor from
  // fitting, and none may be of its own queue.
  void take_on_demand(std::function<std::optional<Victim>()> next) { next_ = std::move(next); }
  bool fits();
  // Returns whether the preemptor fits now.
  bool take(const Victim& victim);
  // Once it fits: spares, from the last taken to the first, all whom it can do without.
  Preemption needed_victims();

 private:
  // No victim of another queue changes this.
  bool exceeds_own_limit() const;
  bool has_room() const;
  void spare_needless(std::vector<Victim>& victims);
  // With a negative sign, puts back what the victim holds.
  void free(const Victim& victim, int sign);

  const Preemptor& preemptor_;
  const Usage& need_;
  Borrowing borrowing_;
  AssumedUsage admitted_;
  fit::DomainUsage freed_;
  Usage freed_on_worker_;
  std::vector<Victim> taken_;
  std::function<std::optional<Victim>()> next_;
  std::vector<Victim> taken_on_demand_;
};

// The two ways of choosing. Each is given the Workloads that policy allows.
std::optional<Preemption> classical_preemptions(const Preemptor& preemptor,
                                                const Candidates& candidates, const Usage& need,
                                                const Usage& lacking);
std::optional<Preemption> fair_preemptions(const Preemptor& preemptor, const Candidates& candidates,
                                           const Usage& need, const Usage& lacking);

}  // namespace kferry::scheduler
