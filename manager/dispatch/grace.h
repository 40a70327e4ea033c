// How long a job's Pods may take to stop.
#pragma once

#include "common/api/workload.h"

namespace kferry::dispatch {

// The longest terminationGracePeriodSeconds among its pod sets.
Duration grace_period_of(const Workload& workload);

}  // namespace kferry::dispatch
