// The status of ClusterQueues and LocalQueues, from the scheduler's books.
#pragma once

#include "common/admission/catalog.h"
#include "common/admission/usage.h"
#include "common/api/plan.h"

namespace kferry::queueing {

Plan decide_status(const ClusterQueue& queue, const admission::Tally& tally,
                   const admission::Catalog& catalog, WallTime now);
Plan decide_status(const LocalQueue& queue, const admission::Tally& tally,
                   const admission::Catalog& catalog, WallTime now);

}  // namespace kferry::queueing
