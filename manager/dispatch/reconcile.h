// The state machine of dispatch. docs/internals/dispatch.md has its diagram and its transitions.
//
// It edits the draft of the hub's Workload, and calls no worker. What it stores is what each
// worker's own controller then acts on: see manager/remote/reconcile.h.
#pragma once

#include "common/api/federation.h"
#include "common/scheduler/listers.h"
#include "common/workload/reconcile.h"
#include "manager/fleet/placement.h"
#include "manager/remote/worker_view.h"

namespace kferry::dispatch {

struct Worker : remote::WorkerView {
  // Why it must not be given this job. What it runs already may stay, unless it is draining.
  std::optional<Rejection> excluded;
  bool draining = false;
  bool draining_by_force = false;
  // The first attempt of this term to reach it has yet to end.
  bool untried = false;
  // For so much longer, the job's namespace is expected to open at any moment.
  Duration opening_for{};
  // It runs a job of the same name that the hub has no record of.
  bool has_unknown_namesake = false;
  // If set, what would go wrong there without our agent.
  std::string_view needs_agent;

  // The rest is about the job's queue there. It is observed only while the job is not admitted.

  // Under BestFit: whether it seems able to start the job now, or to preempt for it.
  bool has_room = false;
  bool may_preempt = false;
  fleet::Preference preference;
  // Another job has preempted to make room there, and is on its way.
  bool is_claimed = false;
  bool lacks_queue = false;
  bool queue_is_inactive = false;
  // A digest of all on the worker that a rejection depends on and the hub can see, and when that
  // last changed for any job.
  std::string queue_digest;
  WallTime queues_changed_at;
  // What it said just now to a job of the same shape.
  const Rejection* rejected_alike = nullptr;
  SteadyTime answered_at;  // For any job.
};

// What the job's annotation kferry.io/move-to asks for.
struct Move {
  // The first is while the worker has yet to say, or the job has no place to leave.
  enum class State { Undecided, Impossible, Full, Possible };

  std::string to;
  State state = State::Undecided;
  std::string obstacle;  // If it is impossible.
  Duration age{};
};

// All that the dispatch of one Workload depends on, as plain data.
struct Observation {
  const scheduler::Listers& listers;
  const jobs::Job* job = nullptr;  // On the hub.
  // The owner is of a kind that can be dispatched, whether or not it still exists.
  bool owner_is_supported = false;
  std::string why_no_job;  // Only if nothing else will end the Workload.
  // Set if the job must run where another Workload does. That one is null if it does not exist.
  std::optional<const Workload*> first_group;

  std::string check;  // The name of the queue's MultiKueue check; empty if it has none.
  const DispatchPolicy* policy = nullptr;
  Dispatcher dispatcher = Dispatcher::AllAtOnce;
  int64_t incremental_step = 1;
  Duration worker_lost_timeout{};
  PodScheduledMirror pod_scheduled = PodScheduledMirror::KeepGated;

  // Those of the config's clusters that matter to this pass, in its order, and the job's copies on
  // workers that have left the config. A job that is running its first attempt needs neither.
  std::vector<Worker> workers;
  size_t workers_in_config = 0;
  // Set if it sees only a sample of the fleet, however long it waits.
  std::optional<size_t> most_nominees;
  std::vector<const jobs::Job*> copies_outside_config;
  // A worker that may be running it, whatever is stored. See ClusterController::unverified_since().
  std::string unverified_worker;

  // The cluster of the DispatchState, which need not be in the config any more.
  Worker placed;
  // Whether another cluster could take the job. Only worked out if its worker is being drained.
  bool can_run_elsewhere = false;
  // The write that stores the DeletionRecord of its attempt, if that is yet to be stored. Only
  // worked out if its worker is not plainly there.
  std::optional<Action> deletion_record;

  std::optional<Move> move;

  // The job that runs in its place on the hub, or the Pods that one has left behind.
  const jobs::Job* stand_in = nullptr;
  bool has_pods_on_hub = false;
  // What the hub's API said against a stand-in.
  std::optional<Rejection> hub_refusal;

  WallTime term_began;  // When this manager began to lead.
  SteadyTime now;
};

workload::DispatchResult reconcile(workload::Draft& draft, const Observation& seen);

}  // namespace kferry::dispatch
