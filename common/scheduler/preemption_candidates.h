// The Workloads that policy lets a preemptor take, and that would help it. Other queues are read
// only when a search asks for them.
#pragma once

#include <boost/container/small_vector.hpp>

#include "common/scheduler/preemption.h"

namespace kferry::scheduler {

struct Candidate {
  // Under admission fair sharing it may be that of another Workload of the victim's queue.
  PreemptionRank rank;
  Victim victim;
};
using CandidateList = boost::container::small_vector<Candidate, 16>;

// Whether it has other queues to take from.
bool may_reclaim(const Preemptor& preemptor);
// Of one that has: whether it may do so for a need that is beyond its queue's own quota.
bool may_reclaim_to_borrow(const Preemptor& preemptor, const Usage& need);
// If not, it may take no higher priority either.
bool may_take_priority(const Preemptor& preemptor, PreemptionPolicy policy, int64_t priority);
// Whether the policy lets the preemptor take this Workload's quota, and it would help.
bool policy_allows(const Preemptor& preemptor, PreemptionPolicy policy,
                   const Reservation& reservation, const Usage& lacking);
// The same under the policy for that queue, unless the Workload is protected.
bool may_preempt(const Preemptor& preemptor, const QuotaNode& its_queue,
                 const Reservation& reservation, const Usage& lacking);

class Candidates {
 public:
  // Lowers the preemptor's protected_until. It is valid until the next is made for that tree.
  Candidates(const Preemptor& preemptor, const Usage& need, const Usage& lacking);

  // In the order in which they go.
  const CandidateList& own() const { return own_; }
  // What a queue uses of its own quota is never taken by another, so only these can have
  // candidates. The preemptor's own queue may be among them.
  const Borrowers& borrowers() const { return *borrowers_; }
  // If not, neither this borrower nor any later one has a candidate.
  bool may_reclaim_from(const PreemptionRank& rank) const;

  bool has_any_in(const QuotaNode& queue) const;
  // Those of one queue, in the order in which they go.
  void append(QuotaNode& queue, CandidateList& list) const;
  CandidateList all() const;
  // Only those that run on the preemptor's worker.
  Candidates on_worker() const;

 private:
  bool includes(const QuotaNode& queue, const Reservation& reservation) const;
  void find_first_protection() const;

  const Preemptor& preemptor_;
  const Usage& lacking_;
  bool would_borrow_ = false;
  bool only_on_worker_ = false;
  CandidateList own_;
  const Borrowers* borrowers_ = nullptr;
};

}  // namespace kferry::scheduler
