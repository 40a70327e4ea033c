// What the copies on a worker look like.
#pragma once

#include "manager/remote/reconcile.h"

namespace kferry::remote {

Json workload_copy(const Observation& seen);
// Of the hub's job, or of one Pod of its group, for the Workload's copy that the worker has.
Json job_copy(const Observation& seen, const jobs::Job& original);

// The merge patch that makes a job name its prebuilt Workload.
Json naming_workload(const std::string& name);

// A worker must not run more Pods than the hub has charged.
int64_t offered_count(const Observation& seen, const PodSet& pod_set);

bool is_provisioning_gated(const Observation& seen);
bool is_gated(const Observation& seen);
Json preemption_gates(const Observation& seen);

}  // namespace kferry::remote
