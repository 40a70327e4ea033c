// `kubectl kferry try`: what would become of a job. Nothing is created, here or on a worker.
#pragma once

#include "manager/forecast/forecaster.h"

namespace kferry::forecast {

// The request's body is the job. The caller must be allowed to create it.
Task<Json> serve_trial(const aggregated::Call* call, Key local_queue, Forecaster* forecaster,
                       proxy::Workers* workers, const Config* config);

}  // namespace kferry::forecast
