// What the scheduler has decided about Workloads, until their status shows it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "common/scheduler/demand.h"
#include "common/scheduler/usage.h"

namespace kferry::scheduler {

// On a hub: why a Workload must not preempt for an admission.
struct NoWorker {
  std::string why;
  bool is_final = true;  // Or else some worker has yet to answer.
};
using WorkerCheck = std::function<std::optional<NoWorker>(const Workload&, const Admission&)>;

// On a hub: what a preemptor lacks on one worker, in the hub's flavors, and who is using that.
struct WorkerShortfall {
  std::string worker;
  Usage lacking;
  std::set<Key> running;
};
// One for each worker that it could wait for. Nothing if the hub's quota is all that it lacks.
using RoomCheck =
    std::function<std::optional<std::vector<WorkerShortfall>>(const Workload&, const Admission&)>;

// A preemption that is yet to be written.
struct PendingPreemption {
  std::string reason;
  std::string message;
  Key preemptor;
  std::string preemptor_uid;
  std::string preemptor_queue;
};

struct Decision {
  // For a Workload that has one already: the same, with its unhealthy nodes replaced or its Pods
  // placed at last, or else one for the pod sets that it has now.
  std::optional<Admission> admission;
  bool nodes_are_irreplaceable = false;
  bool is_recharged = false;
  bool is_replaced = false;  // By a slice that is admitted.
  // Its admission is not ours, and what it takes has been given to others. An earlier leader's
  // write has landed late.
  bool is_late_admission = false;
  // Held by pointer, since many pending Workloads share one answer, and few are preempted.
  std::shared_ptr<const Explanation> wait;
  std::unique_ptr<const PendingPreemption> preemption;
  // While it is pending, what it asks for.
  const Demand* demand = nullptr;
};

// What needs to be reconciled.
struct Changes {
  std::vector<Key> workloads;
  std::set<Key> cohorts;
  std::vector<Key> cluster_queues;
  std::vector<Key> local_queues;
  // Something other than usage has changed, so what was refused for good may not be any more.
  bool capacity_changed = false;
};

}  // namespace kferry::scheduler
