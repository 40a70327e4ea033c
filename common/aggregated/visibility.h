// Kueue's visibility API: the Workloads that wait for quota, in the scheduler's order.
#pragma once

#include "common/aggregated/api.h"
#include "common/scheduler/scheduler.h"

namespace kferry::aggregated {

using PendingWorkloads = std::vector<scheduler::PendingWorkload>;

// Those of a ClusterQueue, or of the one behind a LocalQueue, whose key has a namespace.
using FindPending = std::function<Result<PendingWorkloads>(const Key& queue)>;

// `find` is called on `owner`, the loop that owns the scheduler.
std::unique_ptr<Group> make_visibility(kube::Loop& own, kube::Loop& owner, FindPending find);

struct Page {
  int64_t offset = 0;
  int64_t limit = 0;  // 0 for the default.
};

// The answer for that queue, from the ClusterQueue's Workloads in their order.
Json summary_of(const PendingWorkloads& sorted, const Key& queue, Page page);

}  // namespace kferry::aggregated
