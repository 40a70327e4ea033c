// The group hub.kferry.io: the proxy to a job's Pods, forecasts, and usage.
#pragma once

#include "manager/forecast/forecaster.h"

namespace kferry::api {

std::unique_ptr<aggregated::Group> make_hub_api(kube::Loop& loop, forecast::Daemon daemon,
                                                const Config& config);

}  // namespace kferry::api
