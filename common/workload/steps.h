// The steps of the Workload controller that edit a Draft and need no knowledge of its job.
#pragma once

#include "common/config/config.h"
#include "common/scheduler/decision.h"
#include "common/scheduler/eligibility.h"
#include "common/scheduler/listers.h"
#include "common/workload/draft.h"

namespace kferry::workload {

// In lifecycle.cpp. Writes down what the scheduler decided: a reservation, a preemption, what
// becomes of unhealthy nodes, or why it waits.
void apply_decision(Draft& draft, const scheduler::Decision& decision,
                    const scheduler::Listers& listers);

// Evicts for deactivation, a stopped queue or an admission check.
void enforce(Draft& draft, const scheduler::Listers& listers);
// `cause` is why a check has asked for a retry, if that is known.
void enforce_checks(Draft& draft, std::string_view cause = "");

// Asks for `spec.active: false`, which takes a write of the status and then one of the spec.
void deactivate(Draft& draft, std::string_view cause, std::string_view message);

// Admits once quota is reserved and every check is ready.
void sync_admitted(Draft& draft, const scheduler::Listers& listers);
// Lets an evicted Workload back into the queue once nothing keeps it out.
void sync_requeued(Draft& draft, const scheduler::Listers& listers);

// Keeps a Workload out of the queue, which evicts it, until it is called with an empty reason.
void hold(Draft& draft, std::string_view why);

void finish(Draft& draft, std::string_view reason, std::string_view message);

// In eviction.cpp.
struct Eviction {
  std::string reason;
  std::string cause;
  std::string message;
};

// Does nothing, and returns false, unless the Workload holds quota and is not yet evicted.
bool evict(Draft& draft, const Eviction& eviction);
void release_quota(Draft& draft);

// The parts of those steps that also serve a Workload which never started.
void record_eviction(Draft& draft, const Eviction& eviction);
void drop_reservation(Draft& draft, std::string_view reason, std::string_view message);

// Counts one more requeue, and keeps the Workload out of the queue for longer each time.
void back_off(Draft& draft, Duration base, Duration limit);

// In time_limits.cpp. Stored times are rounded down, and nothing may be cut off early.
constexpr Duration kRounding = 1s;

// Keeps the PodsReady condition true to the job.
void track_readiness(Draft& draft, bool pods_ready);

// Evicts with a back-off, or deactivates once the back-offs are used up.
void enforce_readiness(Draft& draft, const PodsReadyConfig& config);

void enforce_execution_time(Draft& draft);
void deactivate_for_execution_time(Draft& draft);

// In node_failure.cpp. Keeps `unhealthyNodes` true. `pods` are the Workload's.
void track_nodes(Draft& draft, std::span<const fit::Pod* const> pods,
                 const scheduler::Listers& listers);

// For the nodes in that list.
void evict_for_failed_nodes(Draft& draft);

}  // namespace kferry::workload
