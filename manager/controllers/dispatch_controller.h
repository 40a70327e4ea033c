// Runs the state machine of dispatch in each pass over a Workload, and passes the hub's events on
// to the workers that they concern.
#pragma once

#include "manager/controllers/dispatch_observer.h"
#include "manager/controllers/hold_controller.h"
#include "manager/controllers/requeuer.h"
#include "manager/controllers/usage_controller.h"

namespace kferry::manager {

class DispatchController {
 public:
  // While a worker is away, this many deletions are remembered for it. See OrphanGuard.
  static constexpr size_t kMostDeletionsRemembered = 100'000;

  DispatchController(const Hub& hub, Workers& workers, RoomIndex& room_index, Requeuer& requeuer,
                     const UsageController& usage);

  void enqueue_all();
  // Those that have to do with the worker, and those that are looking for one.
  void enqueue_for(const std::string& worker);

 private:
  workload::DispatchResult reconcile(workload::Draft& draft, const jobs::Job* job);
  void assume_usage(const workload::Draft& draft, const dispatch::Observation& seen);
  void enqueue(const Workload& workload);
  void index_by_worker(const kube::Cache<Workload>::Change& change);
  void on_workload_event(const kube::Cache<Workload>::Change& change);
  void track_owners(const kube::Cache<Workload>::Change& change);
  void on_workload_end(const kube::Cache<Workload>::Change& change);
  void on_job_event(const core::JobCaches::Change& change);

  const Hub& hub_;
  core::Controllers& core_;
  Workers& workers_;
  RoomIndex& room_index_;
  Requeuer& requeuer_;
  const UsageController& usage_;
  WorkerRoom room_;
  HoldController holds_;
  Shortlist shortlist_;
  // The Workloads that each worker is nominated or chosen for.
  std::unordered_map<std::string, std::set<Key>> by_worker_;
  // Those whose last pass went by more workers than these.
  std::set<Key> looking_;
  kube::Walk looking_walk_;
  kube::Walk whole_walk_;
  // Those that other controllers have made, by the UID of their job.
  std::map<std::string, Key> external_workloads_;
};

}  // namespace kferry::manager
