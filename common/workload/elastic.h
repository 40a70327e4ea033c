// Elastic jobs. Such a job keeps its Workload as it is resized: the counts in the spec follow the
// job, those in the admission follow the quota, and a gate keeps the Pods to the lower of the two.
#pragma once

#include "common/workload/reconcile.h"

namespace kferry::workload {

// One step of a reconcile. The job may be null.
void resize(Draft& draft, const jobs::Job* job, const DispatchResult& dispatched,
            const Observation& seen);

// For an evicted Workload, which must not be queued again at a size that its job no longer has.
// Returns whether its counts have yet to be written.
bool resize_before_release(Draft& draft, const jobs::Job* job);

// Whether it has Pods that wait for quota, and all the others run. Those are no sign of a failure.
bool runs_all_it_may(const Workload& workload, std::span<const fit::Pod* const> pods);

// Lets as many Pods through as there is quota for. `pods` are the Workload's, by name.
Plan decide_elastic_gates(const Workload& workload, std::span<const fit::Pod* const> pods);
Action remove_gates(const fit::Pod& pod, std::initializer_list<std::string_view> names);

// For a job that Kueue has admitted under a name which cannot be worked out from the job: the write
// that makes the job name it. `owned` are the job's Workloads.
std::optional<Action> name_current_slice(const jobs::Job& job,
                                         std::span<const Workload* const> owned);

}  // namespace kferry::workload
