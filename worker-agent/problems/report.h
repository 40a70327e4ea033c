// Decides what a Workload's copy tells the hub of Pods that are refused, or do not run.
#pragma once

#include "common/fit/cluster.h"
#include "common/workload/draft.h"

namespace kferry::problems {

// Most Pods are unschedulable, or lack their Service, for a moment.
constexpr Duration kTimeToBeStuck = 3s;
// Between the first refusal and a later one. A controller tries three times meanwhile.
constexpr Duration kTimeToBeRefused = 5s;
// The least time between two changes of the condition, each of which costs the hub a write too.
constexpr Duration kReportInterval = 10s;

// From a Warning Event.
struct Warning {
  PodProblem problem;
  WallTime first;
  WallTime last;
};

struct ObservedPod {
  const fit::Pod* pod = nullptr;
  const Warning* warning = nullptr;  // Its kubelet's latest.
  bool lacks_service = false;
};

struct Observation {
  std::vector<ObservedPod> pods;
  // What controllers have said of Pods that they could not create for it.
  std::vector<const Warning*> refusals;
  // When one of its Pods last ended or went, as far as is known.
  WallTime pod_gone_at;
  // For how long it may wait for its first node. 0 unless it has a flavor that is autoscaled.
  Duration scale_up_timeout{};
};

// A job that gets no Pod at all, or no node in time, fails to start, which its hub takes as a
// rejection. Any other problem goes into the condition kferry.io/PodProblem.
void report(workload::Draft& draft, const Observation& seen);

}  // namespace kferry::problems
