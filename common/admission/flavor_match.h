// Whether a pod set could run on the nodes that a flavor stands for.
#pragma once

#include <optional>

#include "common/admission/demand.h"
#include "common/api/queues.h"

namespace kferry::admission {

// The cause, if it could not. Only the labels that the flavor sets are judged.
std::optional<std::string> flavor_mismatch(const PodSetDemand& pod_set,
                                           const ResourceFlavor& flavor);

}  // namespace kferry::admission
