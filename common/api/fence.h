// What a hub and a worker's agent agree on under `onWorkerLost: Fence`.
//
// The hub asks with an annotation on the Workload's copy. The agent accepts with a condition that
// names a Lease, and stops the job once the hub has not renewed that for the agreed time.
#pragma once

#include "common/api/workload.h"

namespace kferry {

struct Fence {
  Key lease;
  Duration after{};

  // What the copy asks for, with the Lease that an agent in that namespace would name.
  static std::optional<Fence> asked_of(const Workload& copy, const std::string& agents_namespace);
  // Nothing unless an agent has accepted.
  static std::optional<Fence> of(const Workload& copy);
  // The message of the agent's condition.
  std::string acceptance() const;
};

// The message of the same condition on the hub's Workload, and the time that is stored in it.
std::string fence_message(Duration after, std::string_view worker);
std::optional<Duration> fenced_after(const WorkloadStatus& hub);

}  // namespace kferry
