// Topology-aware scheduling (TAS). Room on the nodes is reserved like quota: from the
// decision until the release.
#pragma once

#include <list>

#include "common/fit/topology/placement.h"
#include "common/scheduler/demand.h"
#include "common/scheduler/quota_tree.h"

namespace kferry::scheduler {

// What all reservations together use of the topologies' domains.
class TasUsage {
 public:
  // With a negative sign, subtracts it.
  void apply(const Reservation& reservation, int sign);
  // Sets or drops what the queue's preemptor will have once its victims have gone. Returns whether
  // that gives up an earlier claim.
  bool set_claim(const QuotaNode* queue, std::optional<fit::DomainUsage> claim);

  // As a Workload of that queue finds it: now, and once the evictions have finished.
  fit::UsageOverlay now(const QuotaNode* queue) const;
  fit::UsageOverlay eventually(const QuotaNode* queue) const;
  // Grows whenever room is reserved or claimed.
  uint64_t version() const { return version_; }

 private:
  fit::DomainUsage reserved_;
  fit::DomainUsage evicting_;  // The part of `reserved_` that is about to be released.
  std::map<const QuotaNode*, fit::DomainUsage> claims_;
  uint64_t version_ = 0;
};

// One demand's pod sets in the flavors that they were given.
class TasAssigner {
 public:
  TasAssigner(const Demand& demand, const Admission& admission, const Listers& listers,
              fit::ExistingPods existing = fit::ExistingPods::NonTas);
  TasAssigner(const TasAssigner&) = delete;
  TasAssigner& operator=(const TasAssigner&) = delete;

  // None of the flavors has a topology.
  bool empty() const { return requests_.empty(); }
  bool fits(fit::UsageOverlay overlay) const;
  // Writes the topology assignments into the admission, or says which pod set has no room.
  Result<void> place(Admission& admission, fit::UsageOverlay overlay) const;

 private:
  std::list<fit::PodConstraints> constraints_;
  std::list<fit::TopologyTree> trees_;
  std::vector<fit::PodSetRequest> requests_;
  std::vector<size_t> indexes_;  // For each request, its index in the admission.
};

fit::DomainUsage domain_usage_of(const Admission& admission, const Workload& workload,
                                 const Listers& listers);

// The Workload's admission with its unhealthy nodes replaced, if that can be done.
std::optional<Admission> replace_unhealthy_nodes(const Workload& workload, const Listers& listers,
                                                 fit::UsageOverlay overlay);

}  // namespace kferry::scheduler
