// What the screens Fleet and Queues show: the report of `status`, and quota by flavor.
#pragma once

#include "manager/kubectl/jobs/hub_listings.h"

namespace kferry::kubectl::console {

// Amounts are numbers, in cores, bytes or pieces.
Json fleet_view(const HubListings& hub, const std::map<Key, Cohort>& cohorts);

}  // namespace kferry::kubectl::console
