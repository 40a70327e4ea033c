// A worker's answer to an offer.
#pragma once

#include "manager/dispatch/reconcile.h"

namespace kferry::dispatch {

// With what the next step depends on, which is not stored.
struct WorkerVerdict : Verdict {
  // Of a worker that is full: whether it could preempt or provision nodes if its gates were open,
  // is preempting, or needs no more victims.
  enum class Victims { None, Needed, Stopping, Stopped };

  Victims victims = Victims::None;
  // It is requesting nodes, or would if its gate were open.
  bool needs_nodes = false;
  WallTime admitted_at;
  Duration lost_for{};
  // Of a rejection: the hub will learn of any change that cures it.
  bool is_lasting = false;
};

// What a Workload's own status says, without the cluster.
WorkerVerdict verdict_in(const WorkloadStatus& copy);
WorkerVerdict verdict_of(const Worker& worker, const Workload& hub, int64_t attempt,
                         SteadyTime now);

}  // namespace kferry::dispatch
