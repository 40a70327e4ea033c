// The queues of a large cohort do not fit into the processor's cache, and a try would spend most of
// its time waiting for memory. So a cycle asks early for what its next tries will read.
#pragma once

#include <cstddef>
#include <span>

#include "common/scheduler/entry_order.h"
#include "common/scheduler/heads.h"

namespace kferry::scheduler {

// Fewer queues stay in the processor's cache from one cycle to the next.
inline constexpr size_t kLargeCycle = 64;

// `coming` have yet to be read, in that order.
void prefetch_queues(std::span<ClusterQueueState* const> coming);
void prefetch_heads(std::span<const Head> coming);
void prefetch_entries(const EntryOrder& order);

}  // namespace kferry::scheduler
