// One story, from its seed to the moment when all is quiet again.
#pragma once

#include <array>

#include "e2e/simulation/timeline.h"

namespace kferry::simulation {

// A run of many seeds in which one of these never occurs has tested less than it claims.
constexpr auto kExpected = std::to_array<std::string_view>({
    "410",
    "abandonment",
    "cordon",
    "crash of a manager",
    "crash of an agent",
    "crash with a write on its way",
    "deactivation",
    "deletion",
    "deletion in the foreground",
    "deletion of a Workload",
    "deletion of a copy",
    "deletion that orphans",
    "drain",
    "failure",
    "fallback",
    "fenced",
    "frozen daemon",
    "given up",
    "given up on an operator's word",
    "given up under Fence",
    "hand-over",
    "held sweep",
    "hold on a worker",
    "hold on the hub's quota",
    "isolated daemon",
    "late reply",
    "late request",
    "loss of a node",
    "lost reply",
    "lost request",
    "name used again",
    "partition",
    "preemption on a worker",
    "preemption on the hub",
    "readiness timeout",
    "reason for not running",
    "refusal by an API server",
    "rejection by all",
    "restart of an API server",
    "restored hub",
    "rival write",
    "run by a later attempt",
    "second run that the policy allows",
    "server error",
    "stale cache",
    "stranger",
    "success",
    "sweep that is resumed",
    "try",
    "try that would preempt",
    "waiting for a lost worker",
    "write that landed unawaited",
});

// If `aloud`, prints the story and the daemons' log. With `tries`, forecasts are made all along,
// which must leave the history as it is without them.
Report simulate(uint64_t seed, bool aloud, bool tries);

}  // namespace kferry::simulation
