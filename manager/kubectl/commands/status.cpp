// `kubectl kferry status`: the workers and the queues, from the hub alone. Whoever may not list the
// workers gets the LocalQueues of one namespace.
#include "manager/kubectl/cli/daemon_state.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/hub_listings.h"
#include "manager/kubectl/output/render.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

// For the ages, which change although no object does.
constexpr Duration kRedraw = 1s;

void show(const Session& session, const report::StatusReport& report, bool is_first) {
  const Options& options = session.options;
  if (options.wants_document()) {
    if (options.watch && options.output == "yaml") print("---\n");
    print_document(report.encode(), options.output);
    return;
  }
  using enum QuotaDetail;
  const bool redraws = options.watch && session.style.colour;
  const std::string lead = redraws ? "\x1b[H\x1b[J" : (is_first ? "" : "\n");
  print(lead + render(report, session.style,
                      options.output == "wide" ? AllResources : FullestResource, session.now()));
}

}  // namespace

Result<void> run_status(Session& session) {
  const Options& options = session.options;
  Server& hub = session.hub;
  HubListings listings;
  TRY(listings.load(hub, session.ns, options.selector, options.watch ? Watch::Yes : Watch::No));
  const DaemonState manager = read_manager_state(session);
  const bool redraws = session.style.colour && !options.wants_document();
  for (Json shown;;) {
    const report::StatusReport report = listings.status();
    const Json before = std::exchange(shown, report.encode());
    if (before != shown || redraws) show(session, report, before.is_null());
    if (before.is_null()) warn_if_idle(manager, session.now());
    if (!options.watch) return {};
    TRY(hub.await_change(kRedraw));
  }
}

}  // namespace kferry::kubectl
