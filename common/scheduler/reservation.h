// The quota that one Workload holds, and its place in the order of preemption.
#pragma once

#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "common/fit/topology/domain_usage.h"
#include "common/scheduler/usage.h"
#include "common/scheduler/usage_history.h"

namespace kferry::scheduler {

// The smaller is preempted first: the lower priority, one that has not started, the one that has
// run for less long. No two reservations have the same.
struct PreemptionRank {
  int64_t priority = 0;
  bool has_started = false;
  WallTime reserved_since;
  uint64_t sequence = 0;

  bool operator<(const PreemptionRank& other) const {
    return std::tie(priority, has_started, other.reserved_since, other.sequence) <
           std::tie(other.priority, other.has_started, reserved_since, sequence);
  }
};

// A Workload with a reservation, as preemption sees it.
struct Reservation {
  const Key* key = nullptr;
  int64_t priority = 0;
  WallTime queued_since;
  WallTime reserved_since;
  uint64_t sequence = 0;  // Orders the reservations of one second.
  Usage usage;
  bool evicting = false;  // Evicted, or about to be.
  // If not, it only waits for a worker or a check, and loses no work by being preempted.
  bool has_started = false;
  WallTime started_at;
  // Of a copy: for how long after that its hub's other jobs may not preempt it.
  Duration hubs_min_run_time{};
  bool has_time_limit = false;
  // Its worker is lost, so it can be neither stopped nor expected to release its quota.
  bool worker_lost = false;
  // The UIDs of the Workloads of other queues that have preempted it before.
  std::span<const std::string> preempted_by;
  fit::DomainUsage domain_usage;
  std::shared_ptr<const PastUsage> past_usage;  // Its LocalQueue's, under admission fair sharing.

  PreemptionRank rank() const { return {priority, has_started, reserved_since, sequence}; }
  // When a minimum run time ends. The stored start is rounded down, by up to a second.
  WallTime has_run_for(Duration least) const { return started_at + 1s + least; }
};

// Those of one ClusterQueue. The order within the sets means nothing.
struct Reservations {
  struct Sum {
    int64_t count = 0;
    int64_t may_be_exempt = 0;  // Those whose worker is lost, or that have been preempted before.
    Usage usage;
  };

  std::set<const Reservation*> active;
  std::set<const Reservation*> evicting;
  // The active, summed by priority.
  boost::container::small_flat_map<int64_t, Sum, 4> priorities;

  // With a negative sign, removes it.
  void apply(const Reservation& reservation, int sign);
  int64_t lowest_priority() const {
    return priorities.empty() ? INT64_MAX : priorities.begin()->first;
  }
};

}  // namespace kferry::scheduler
