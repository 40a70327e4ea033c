// Asks the manager when the jobs that wait will start.
#pragma once

#include "manager/kubectl/cli/server.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {

// Sets the expected start of each that waits. If the manager does not say, that says why not.
void add_expected_starts(Server& hub, std::span<report::JobView> jobs);

}  // namespace kferry::kubectl
