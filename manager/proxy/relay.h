// Passes a log, an exec or a port-forward between a caller and a worker, a buffer at a time.
#pragma once

#include "manager/proxy/workers.h"

namespace kferry::proxy {

// Asks the worker with the caller's query, as far as `parameters` names it. The answer has a
// connection, and anything else is a refusal.
Task<kube::Response> open_stream(Worker* worker, const serve::HttpRequest* asked, std::string path,
                                 std::span<const std::string_view> parameters, bool upgrades);

// Until either side ends.
Task<> relay(kube::Response opened, kube::Connection* caller);

}  // namespace kferry::proxy
