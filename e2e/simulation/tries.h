// What `kubectl kferry try` and `get` make a manager do.
#pragma once

#include "e2e/simulation/world.h"

namespace kferry::simulation {

// Asks each manager about an urgent twin of each job, and for all expected starts.
void try_jobs(World& world);

}  // namespace kferry::simulation
