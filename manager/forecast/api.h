// The group hub.kferry.io: the proxy to a job's Pods, and the subresource localqueues/forecast.
#pragma once

#include "manager/forecast/forecaster.h"

namespace kferry::forecast {

std::unique_ptr<aggregated::Group> make_hub_api(kube::Loop& loop, Daemon daemon,
                                                const Config& config);

}  // namespace kferry::forecast
