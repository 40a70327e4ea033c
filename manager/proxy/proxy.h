// The subresource workloads/proxy: the core API of the worker that has a job, narrowed to that
// job's Pods and their Events. The caller's rights to Pods in the hub's namespace decide, and the
// hub's account on the worker acts.
#pragma once

#include "common/config/config.h"

namespace kferry::aggregated {
class Server;
}

namespace kferry::proxy {

void add_to(aggregated::Server& server, const Config& config);

}  // namespace kferry::proxy
