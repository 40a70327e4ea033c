// One function for each phase, and the steps that several of them share.
#pragma once

#include "common/workload/draft.h"
#include "manager/dispatch/reconcile.h"
#include "manager/remote/adapter.h"

namespace kferry::dispatch {

// What the functions of the phases work on, during one pass over a Workload.
struct Pass {
  const Observation& seen;
  workload::Draft& draft;
  WorkloadStatus& status = draft.status;
  DispatchState& state = draft.status.dispatch;
  const remote::Adapter& adapter = remote::adapter_for(seen.job);

  // What the hub's job is to show.
  remote::Progress progress;
  // The worker is out of sight, but not yet for long enough that a deletion may go on without it.
  bool awaits_worker = false;
  // The attempt can end only once Observation::deletion_record is stored.
  bool needs_deletion_record = false;
  // If set, why the job cannot move as it was asked to.
  std::string move_obstacle = seen.move ? seen.move->obstacle : "";

  remote::Attempt attempt() const { return {draft.seen, seen.job, seen.placed}; }
  bool is_wanted() const { return remote::wants_to_run(draft.seen.meta, status, seen.job); }
  // Null unless the Workload is in a federated queue.
  CheckState* check() const { return status.check(seen.check); }
  bool has_federated_quota() const {
    return check() != nullptr && status.reserved() && !status.evicted();
  }
};

// For how long after the manager's start an older job waits for workers that have yet to answer.
constexpr Duration kFirstContactTimeout = 10s;

// In unplaced.cpp: no worker has the Workload, or a copy of it.
void reconcile_pending(Pass& pass);
void reconcile_rejected(Pass& pass);
void reconcile_on_hub(Pass& pass);
// Whether a run outside any worker has yet to end, so that no other may begin.
bool awaits_earlier_run(Pass& pass);

// In offer.cpp.
void reconcile_offered(Pass& pass);
// For a Workload with federated quota. If not, its state says what it waits for, or it was found
// running and is Placed.
bool may_offer(Pass& pass);
// What must happen before the job may be offered, or nothing. `check` is the MultiKueue one.
std::string why_not_yet(const WorkloadStatus& status, const std::string& check,
                        const jobs::Job& job);

// Stores which server has the copy, unless the job may be given up with a lost worker anyway.
void record_server(Pass& pass, const Worker& worker);
bool may_run_twice(const Observation& seen);
// Of the pod sets whose topology is left to a worker.
void set_delayed_topology(WorkloadStatus& status, PodSetAssignment::Delayed state);

// In placed.cpp: a worker may have the job, until its copy is known to have stopped.
void reconcile_placed(Pass& pass);
void reconcile_stopping(Pass& pass);
void reconcile_lost(Pass& pass);
// Evicts the Workload, so that it is tried again. `cause` is one word, which is counted.
void retry(Pass& pass, const std::string& cause, const std::string& why);
// The Workload becomes Pending. A job that cannot start twice ends instead, unless it never
// started.
void end_attempt(Pass& pass, DispatchCause cause, const std::string& why);

// In move.cpp. For a job that runs. Returns whether it has been evicted.
bool evict_to_move(Pass& pass);
// The write that takes the job's annotation off, once it has moved or cannot.
Plan conclude_move(Pass& pass);

// In lost_worker.cpp. Returns false, and does nothing, if the hub can see the worker's copies.
bool wait_if_out_of_sight(Pass& pass);
// For a copy that is out of reach. It is deleted when the worker is back.
void leave_to_deletion_record(Pass& pass);

// In result.cpp: what the Workload controller is told, and what the hub's job is to show.
workload::DispatchResult result_of(Pass& pass);

}  // namespace kferry::dispatch
