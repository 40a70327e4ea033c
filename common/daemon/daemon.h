// What the two daemons have in common, from the command line to a clean exit.
#pragma once

#include "common/core/controllers.h"
#include "common/metrics/scrape.h"

namespace kferry::aggregated {
class Server;
}

namespace kferry::daemon {

struct Program {
  // Also the name of its chart, ServiceAccount and MutatingWebhookConfiguration.
  std::string_view name;
  std::string_view summary;
  // Optional: starts the controllers that only this daemon's leader runs, until the result is
  // dropped.
  std::function<std::shared_ptr<void>(kube::Cluster&, core::Controllers&, const Config&)> extend;
  // Optional, and likewise: what measures them.
  std::function<std::shared_ptr<metrics::Source>(kube::Cluster&, core::Controllers&, const Config&)>
      measure;
  // Optional: adds to the aggregated API, which every replica serves. The function gives the
  // controllers or null, and may be called only on that loop.
  std::function<void(aggregated::Server&, const Config&, kube::Loop&,
                     std::function<core::Controllers*()>)>
      extend_api;
};

// Returns the exit status: 0 after SIGTERM, 1 if it cannot start, 2 for bad flags.
int run(const Program& program, int argc, const char* const* argv);

}  // namespace kferry::daemon
