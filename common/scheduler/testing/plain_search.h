// The rules of preemption without any index: every candidate of the tree is listed and sorted, and
// victims are taken one by one. It knows nothing of topologies.
#pragma once

#include <optional>

#include "common/scheduler/preemption.h"

namespace kferry::testing {

std::optional<scheduler::Preemption> find_victims_plainly(const scheduler::Preemptor& preemptor,
                                                          const scheduler::Usage& need,
                                                          const scheduler::Usage& lacking);

}  // namespace kferry::testing
