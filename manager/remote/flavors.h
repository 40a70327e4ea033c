// Holds a dispatched job to the flavors that the hub has charged, and moves it on to the next.
#pragma once

#include "common/api/charged_flavors.h"
#include "common/api/dispatch_state.h"
#include "common/jobs/job.h"
#include "common/scheduler/listers.h"

namespace kferry::remote {

struct FlavorConstraints {
  // The flavors' node labels and tolerations, for each pod set. Empty if they have none.
  std::vector<jobs::Placement> placements;
  ChargedFlavors charged;
};

// Nothing while one of the admission's flavors is missing.
std::optional<FlavorConstraints> constraints_of(const Workload& workload,
                                                const Admission& admission,
                                                const scheduler::Listers& listers);

// The flavors to leave out so that the next admission is one that has not been tried, given those
// that were left out of this one. Nothing if this was the last.
std::optional<FlavorsByPodSet> flavors_to_skip_next(const Workload& workload,
                                                    const Admission& admission,
                                                    FlavorsByPodSet skipped,
                                                    const scheduler::Listers& listers);

// Whether two of its pod sets have different flavors for one resource.
bool mixes_flavors(const Admission& admission);

// Whether the node selectors and tolerations of all its pod sets allow the flavor.
bool matches_flavor(const Workload& workload, const std::string& name,
                    const scheduler::Listers& listers);

// The names of its flavors, each once.
std::vector<std::string> flavor_names(const Admission& admission);

}  // namespace kferry::remote
