// The subresource workloads/proxy: the core API of the worker that has a job, narrowed to that
// job's Pods and their Events. The caller's rights to Pods in the hub's namespace decide, and the
// hub's account on the worker acts.
#pragma once

#include "manager/proxy/workers.h"

namespace kferry::proxy {

std::unique_ptr<aggregated::Group> make_proxy(Workers& workers, const Config& config);

}  // namespace kferry::proxy
