// The queues of a large cohort do not fit into the processor's cache, and a try would spend most of
// its time waiting for memory. So a cycle asks early for what its next tries will read.
#pragma once

#include <span>

#include "common/scheduler/entry_order.h"

namespace kferry::scheduler {

// `coming` are the queues that have yet to be nominated, in that order.
void prefetch_queues(std::span<ClusterQueueState* const> coming);
void prefetch_entries(const EntryOrder& order);

}  // namespace kferry::scheduler
