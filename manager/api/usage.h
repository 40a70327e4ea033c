// `kubectl kferry usage`: the stored totals, and what runs now.
#pragma once

#include "manager/forecast/forecaster.h"

namespace kferry::api {

using kube::Task;

// Of one namespace, or with the empty one of all. The parameter `others` adds those in which the
// caller may list Workloads too.
Task<Json> serve_usage(const aggregated::Call* call, std::string ns,
                       forecast::Forecaster* forecaster, const Config* config);

}  // namespace kferry::api
