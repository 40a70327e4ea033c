// What is measured on simulated time.
#pragma once

#include "e2e/bench/figures.h"
#include "e2e/bench/sizes.h"
#include "e2e/bench/trace.h"

namespace kferry::bench {

Figures measure_cost(const Sizes& sizes);
Figures measure_fleet(const Sizes& sizes);
// The contender is "allatonce" or "bestfit".
Figures replay(const Trace& trace, const Fleet& fleet, const std::string& contender,
               const Sizes& sizes);

}  // namespace kferry::bench
