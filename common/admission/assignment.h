// Picks a flavor for each resource of each pod set, or says what is short.
#pragma once

#include <expected>

#include "common/admission/catalog.h"
#include "common/admission/demand.h"
#include "common/admission/usage.h"

namespace kferry::admission {

std::expected<Admission, Explanation> assign_flavors(const Demand& demand,
                                                     const ClusterQueue& queue, const Usage& in_use,
                                                     const Catalog& catalog);

}  // namespace kferry::admission
