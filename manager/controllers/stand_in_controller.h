// Reconciles the stand-ins on the hub, as a RemoteReconciler does the copies on a worker.
#pragma once

#include "common/core/controllers.h"

namespace kferry::manager {

class StandInController {
 public:
  StandInController(kube::Cluster& hub, core::Controllers& core, const Config& config);

  const jobs::Job* find(const Key& workload) const;
  // Whether a Workload that fell back has Pods on the hub's nodes.
  bool has_pods(const Workload& workload) const;
  // Why the hub would not have the stand-in under this reservation.
  std::optional<Rejection> refusal(const Workload& workload) const;

 private:
  void enqueue(const Key& workload);
  Plan decide(const Key& key);
  void on_write_result(const Key& key, const Action& action, const Result<Json>& answer);
  void refuse(const Key& key, Rejection rejection);

  core::Controllers& core_;
  core::JobCaches stand_ins_;
  // Dropped when the Workload leaves the hub's queue. After a restart they are simply met again.
  std::map<Key, Rejection> refusals_;
  kube::Reconciler reconciler_;
};

}  // namespace kferry::manager
