// The size that an elastic job has on its worker, where an autoscaler may change it at any time.
#pragma once

#include "common/api/workload.h"

namespace kferry {

// Nothing unless an agent that can resize the job has admitted it.
std::optional<PodCounts> wanted_pods_in(const Conditions& conditions);
void store_wanted_pods(Conditions& conditions, const PodCounts& counts, WallTime now);

}  // namespace kferry
