// Most searches for victims are made only to learn whether there are enough. Sums of usage often
// tell that without reading Workloads one by one.
#pragma once

#include "common/scheduler/preemption.h"

namespace kferry::scheduler {

// Whether find_victims() would choose victims after which the preemptor does not borrow. Some are
// of its own queue only if it would borrow otherwise. False says nothing.
bool is_sure_to_reclaim(const Preemptor& preemptor, const Usage& need, const Usage& lacking);

}  // namespace kferry::scheduler
