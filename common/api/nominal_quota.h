// For those who set a ClusterQueue's nominal quotas in its owner's place.
#pragma once

#include <functional>

#include "common/api/queues.h"

namespace kferry {

using NominalQuota = std::function<Quantity(const ResourceGroup& group, const std::string& flavor,
                                            const std::string& resource)>;

// The patch that sets them all, which is empty if nothing changes. A lending limit must not exceed
// the quota. One that is held down to it is noted in an annotation, and returns when the quota
// does, unless it has been edited meanwhile.
Json with_nominal_quotas(const ClusterQueue& queue, const NominalQuota& amount);

}  // namespace kferry
