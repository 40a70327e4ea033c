// What must be gone from a cluster once all its work has ended.
#pragma once

#include <string>

#include "e2e/simulation/network.h"

namespace kferry::simulation {

// Empty for nothing.
std::string leftover_in(const FakeCluster& site);

}  // namespace kferry::simulation
