// The table of `kubectl kferry get`: where each job is, and why if it waits.
#pragma once

#include <span>
#include <string>

#include "common/api/workload.h"

namespace kferry::kubectl {

enum class Namespaces { One, All };

std::string job_table(std::span<const Workload> workloads, Namespaces namespaces);

}  // namespace kferry::kubectl
