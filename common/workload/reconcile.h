// The next write for a Workload and its job, as two pure functions. A hub dispatches between them.
//
// A reconcile writes once to the Workload, or else to the job or to some of its Pods. The answer
// goes into the cache and brings the next reconcile, so the job is only ever acted on from a
// Workload that is already stored.
#pragma once

#include <set>
#include <variant>

#include "common/scheduler/decision.h"
#include "common/workload/job_workload.h"
#include "common/workload/metering.h"
#include "common/workload/provisioning.h"

namespace kferry::workload {

// What dispatch to other clusters has to say about a Workload.
struct DispatchResult {
  // Its job is for a worker to run, and must not be started here.
  bool federated = false;
  // It has fallen back, and a stand-in runs it here, on this cluster's clock.
  bool stood_in_for = false;
  bool stand_in_is_ready = false;
  // A copy may be running, so neither the quota nor a finalizer can be released.
  bool may_be_running = false;
  // The UIDs of a group's Pods of which that is so.
  std::set<std::string> members_running;
  // If set, why the Workload must not wait for quota.
  std::string on_hold;
  // A write to the job, such as its mirrored status, and an Event to go with it.
  Plan for_job;
  // Of an elastic job: the most Pods that its worker may be running, if that is known, and why that
  // worker gives it no more.
  std::optional<PodCounts> pods_on_worker;
  std::optional<scheduler::Explanation> why_no_growth;
  // What must be stored before a copy that is out of reach can be given up.
  std::optional<Action> deletion_record;
  std::optional<Metering> metering;  // Only on a hub.
  // For how long the draft's write may wait for something that would save it, or share it.
  Duration write_can_wait{};
};

struct Observation {
  const Workload* workload = nullptr;
  // The jobs that name the Workload, its owner among them or not.
  std::vector<const jobs::Job*> jobs;
  // Its owner is of a kind that we watch, so not finding it among the jobs means that it is gone.
  bool owner_is_watched = false;
  std::vector<const fit::Pod*> pods;
  const scheduler::Decision& decision;
  const scheduler::Listers& listers;
  const Config& config;
  WallTime now;
  const scheduler::Decision* growth = nullptr;  // Only for an elastic Workload.
  Provisioning provisioning;
};

// A reconcile that has come as far as dispatch, which may edit the draft.
struct Undispatched {
  Draft draft;
  const jobs::Job* job = nullptr;  // The Workload's owner. Null if it is gone, or not ours.
  JobSync sync;
  // About a job that names the Workload and does not own it.
  std::vector<Event> warnings;
  Plan provisioning;
};

// A plan ends the reconcile: there is no Workload yet, or a job that does not own it needs a write.
std::variant<Plan, Undispatched> decide_before_dispatch(const Observation& seen);
// `dispatched` is empty for a Workload that the daemon's own step left alone.
Plan decide_after_dispatch(const Observation& seen, Undispatched state, DispatchResult dispatched);

}  // namespace kferry::workload
