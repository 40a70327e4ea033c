// Makes one worker's copies agree with the hub's DispatchState: the next writes there.
//
// This acts only on what the hub has stored, and each worker has a queue of its own for it, so a
// worker that hangs holds up neither the hub nor another worker.
#pragma once

#include "manager/remote/flavors.h"
#include "manager/remote/worker_view.h"

namespace kferry::remote {

// What the hub's policy says about giving the job to the worker.
struct Options {
  // Being nominated is not enough, as an external dispatcher may nominate anybody at any time.
  bool may_offer = false;
  bool require_node_fit = false;
  bool gate_preemption = false;
  bool gate_provisioning = false;
  std::optional<Duration> fence_after;
  Duration retain_finished{};
  Duration min_run_time{};
  // Absent while it has no quota on the hub, or one of its flavors is missing.
  std::optional<FlavorConstraints> flavors;
  std::vector<const Kind*> propagate;
  std::string claimed_devices;  // The annotation's value, if templates are propagated.
  std::string hub_id;
};

// A copy of an earlier job of ours, which has the name that a new one needs.
struct Namesake {
  const jobs::Job* copy = nullptr;
  bool is_held = false;  // The hub has no record of it, and must not delete it.
};

// All that the decision about one job's copies on one worker depends on.
struct Observation {
  const Workload* hub = nullptr;
  // Without a Workload, only a job that has finished.
  const jobs::Job* hub_job = nullptr;
  WorkerView worker;
  // By name, for what Adapter::unsent() gives.
  std::map<std::string, Namesake> namesakes;
  Options options;
  std::string_view origin;
  Now now;

  // Only if there is a Workload.
  Attempt attempt() const { return {*hub, hub_job, worker}; }
};

Plan reconcile(const Observation& seen);

}  // namespace kferry::remote
