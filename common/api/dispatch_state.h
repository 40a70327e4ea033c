// Where the hub has sent a Workload, and why it is where it is.
//
// Eviction clears `clusterName` while the copy still runs, and Kueue's schema has no field for any
// of this. So it is JSON in the condition kferry.io/DispatchState, which is written with the rest
// of the status. The condition kferry.io/Dispatched says the same to people.
#pragma once

#include <set>

#include "common/api/meta.h"
#include "common/api/verdict.h"

namespace kferry {

// The names of both are stored. docs/internals/dispatch.md has the transitions.
// clang-format off
BOOST_DEFINE_ENUM_CLASS(DispatchPhase,
  None,      // It has never had quota in a federated queue.
  Pending,   // No offer is out, and no copy of the job exists.
  Offered,   // The nominated workers have copies of the Workload. None has the job.
  Placed,    // `cluster` was chosen, and may have the job.
  Stopping,  // It is evicted, and keeps its quota until the copy on `cluster` has stopped.
  Lost,      // `cluster` has been out of sight for too long, and may still run the job.
  Rejected,  // No worker will take it. It backs off, in the fallback queue if there is one.
  OnHub)     // It has quota in the fallback queue.

BOOST_DEFINE_ENUM_CLASS(DispatchCause,
  None,
  NotReady,         // Pending: something must happen before it is offered.
  GivenUp,          // Pending: its last worker was lost.
  AwaitingAnswers,  // Offered: the verdicts are not stored until all are in.
  CannotWrite,      // Placed, Stopping: the worker fails to create, update or stop the copy.
  LeftToFinish,     // Placed: its worker is being drained, and it could not start again.
  BlocksDrain,      // Placed: its worker is being drained, and no other cluster could take it.
  AwaitsMove,       // Placed: it is to move to a worker that has no room yet.
  Timeout)          // Rejected, OnHub: the workers did not reject it, but stayed full.
// clang-format on

// The names of flavors, by the name of a pod set.
using FlavorsByPodSet = std::map<std::string, std::set<std::string>, std::less<>>;

// What the scheduler must know of a Workload that every worker has rejected.
struct RejectionHistory {
  // Those in which that has happened, and that it is not given again for now.
  FlavorsByPodSet flavors;
  std::optional<WallTime> at;
  // For each worker, a digest of all that its answer depended on. The Workload is offered again as
  // soon as one of these is out of date.
  std::vector<std::string> inputs;
  // Nothing but such a change is likely to help.
  bool is_lasting = false;
  // They have rejected it in all its flavors, and nothing has changed since.
  bool in_all_flavors = false;

  bool operator==(const RejectionHistory&) const = default;
};

struct DispatchState {
  DispatchPhase phase = DispatchPhase::None;
  DispatchCause cause = DispatchCause::None;
  std::string message;  // For people.
  // Counts the rounds of offers. Copies carry it, and those of earlier ones are removed.
  int64_t attempt = 0;
  // Set in Placed, Stopping and Lost, and only then.
  std::string cluster;
  // A digest of the address that `cluster` had, if the job must not run twice.
  std::string server;
  // The silence after which the agent on `cluster` stops the job, if it has agreed to.
  std::optional<Duration> fence_after;
  // In Offered: the one worker that may preempt, or provision nodes, for it.
  std::string preemptor;
  std::optional<WallTime> provisions_since;  // If it is for nodes.
  // In Offered: set if the first copy was made before the reservation was stored. A copy that is
  // marked with another value was made for a reservation that never was.
  std::string early_offer;
  std::vector<Verdict> verdicts;
  std::optional<Verdict> hub_verdict;  // Of the fallback queue.
  RejectionHistory rejection;
  // While it has no place: the worker of its last run, which may have its checkpoint.
  std::string ran_on;
  // The end of the UID of the Workload's copy that was admitted on `cluster`.
  std::string copy;

  // Leaves nothing of the last cause. The messages are cut to fit, and the reasons never are.
  void enter(DispatchPhase new_phase, DispatchCause new_cause = DispatchCause::None,
             std::string_view new_message = "", std::vector<Verdict> new_verdicts = {});
  void set_hub_verdict(Verdict verdict);

  // These three give the condition kferry.io/Dispatched. The first is empty in phase None.
  std::string_view reason() const;
  std::string detail() const;
  std::string sentence() const;

  // Phase None unless the text is of the version that this program writes.
  static DispatchState decode(std::string_view text);
  std::string encode() const;

  bool operator==(const DispatchState&) const = default;
};

}  // namespace kferry
