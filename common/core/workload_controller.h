// The shell around common/workload: observes a Workload and its job, and carries out the plan.
#pragma once

#include <functional>

#include "common/core/caches.h"
#include "common/core/node_watch.h"
#include "common/core/provisioning_watch.h"
#include "common/kube/controller/walk.h"
#include "common/workload/reconcile.h"

namespace kferry::core {

// Dispatch on a hub, and the fence on a worker. It may edit the draft. The job is null if gone.
using DispatchStep = std::function<workload::DispatchResult(workload::Draft&, const jobs::Job*)>;

class WorkloadController {
 public:
  WorkloadController(Caches& caches, scheduler::Scheduler& scheduler, const NodeWatch& node_watch);

  void set_dispatch_step(DispatchStep step) { dispatch_ = std::move(step); }
  void enqueue(const Key& workload);
  void enqueue_under_way(const Key& workload) { reconciler_.add(workload, true); }
  void enqueue(const jobs::Job& job);

 private:
  void on_priority_class_event();
  std::optional<Key> enqueue_after(const Key& last);
  Plan decide(const Key& key);
  std::optional<Plan> take_over_slices(const Key& key, const Workload* workload);
  void on_write_result(const Key& key, const Action& action, const Result<Json>& answer);

  Caches& caches_;
  scheduler::Scheduler& scheduler_;
  const NodeWatch& node_watch_;
  ProvisioningWatch provisioning_;
  DispatchStep dispatch_;
  // By Workload, the refusal of a write that the last Event was about.
  std::map<Key, std::string> refusals_;
  // Likewise, that of a ProvisioningRequest or its template, until the next write has landed.
  std::map<Key, std::string> provisioning_refusals_;
  // Those that some job names without owning them, or that are missing.
  std::set<Key> unowned_;
  bool has_begun_ = false;  // Until it has, all are waiting for their first pass.
  kube::Walk whole_walk_;
  kube::Reconciler reconciler_;
};

}  // namespace kferry::core
