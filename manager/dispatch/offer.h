// The all-at-once dispatcher: offers a Workload to every worker, and records the first to admit it.
#pragma once

#include "common/admission/draft.h"
#include "manager/dispatch/verdict.h"

namespace kferry::dispatch {

// Workers usually answer together, so a partial tally is only written after this long.
constexpr Duration kPatienceForVerdicts = 2s;

// Of the pod sets whose topology is left to a worker.
void set_delayed_topology(WorkloadStatus& status, PodSetAssignment::Delayed state);

// For a Workload that has the MultiKueue check and no cluster in its record. Returns the verdicts
// if it is on offer and nobody has admitted it.
std::vector<Verdict> offer(admission::Draft& draft, const View& view);

}  // namespace kferry::dispatch
