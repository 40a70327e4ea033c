// Counts what became of the work, so that a batch shows what it has tested.
#pragma once

#include "e2e/simulation/setting.h"

namespace kferry::simulation {

// For a change of a Workload.
void note_outcomes(Timeline& timeline, const Setting& setting, const FakeCluster& site,
                   const FakeServer::Change& change);
void note_start(Timeline& timeline, const FakeCluster& site, const Json& pod);

}  // namespace kferry::simulation
