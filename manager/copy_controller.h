// Tends our copies on one worker, for as long as the link to it lasts.
#pragma once

#include "common/kube/reconciler.h"
#include "common/queueing/queueing.h"
#include "manager/clusters/link.h"
#include "manager/dispatch/view.h"

namespace kferry::manager {

// By the key of the hub's Workload. It outlives links, so that a new token forgets nothing.
using Memories = std::map<Key, dispatch::Memory>;

// The memory of this very Workload, or an empty one.
const dispatch::Memory& recall(const Memories& memories, const Workload* hub);

class CopyController {
 public:
  // The policy that one of the hub's Workloads is under, or null.
  using PolicyOf = std::function<const DispatchPolicy*(const Workload&)>;

  CopyController(kube::Cluster& hub, queueing::Queueing& queueing, clusters::Link& link,
                 Memories& memories, const Config& config, PolicyOf policy_of);

  void look_at(const Key& workload) { reconciler_.add(workload); }
  // Looks at every copy, which finds those that have lost their Workload meanwhile.
  void sweep();
  dispatch::WorkerView view(const Key& workload) const;

 private:
  Plan decide(const Key& key);
  void note_result(const Key& key, const Action& action, const Result<Json>& answer);
  void note_workload(const kube::Cache<Workload>::Change& change);
  void note_job(const queueing::JobCaches::Change& change);
  dispatch::Memory& memory_of(const Workload& hub);
  // The hub's Workload, if its record names this worker.
  const Workload* placed_here(const Key& key) const;

  kube::Cluster& hub_;
  queueing::Queueing& queueing_;
  clusters::Link& link_;
  Memories& memories_;
  const Config& config_;
  PolicyOf policy_of_;
  kube::Reconciler reconciler_;
};

}  // namespace kferry::manager
