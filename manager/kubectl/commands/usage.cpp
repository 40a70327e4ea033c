// `kubectl kferry usage`: resource-hours, and their cost.
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/usage_query.h"
#include "manager/kubectl/output/terminal.h"
#include "manager/kubectl/output/usage_table.h"

namespace kferry::kubectl {

Result<void> run_usage(Session& session) {
  const Options& options = session.options;
  const Json report = TRY(query_usage(
      session.hub, session.ns,
      {options.since, options.until, options.by, options.all_namespaces ? "" : options.ns}));
  if (options.wants_document()) {
    print_document(report, options.output);
  } else if (options.output == "csv") {
    print(usage_csv(report));
  } else if (report["rows"].empty()) {
    print_stderr(fmt::format("Nothing has run from {} to {}.", report["since"].str(),
                             report["until"].str()));
  } else {
    print(usage_table(report, session.style));
  }
  for (const Json& each : report["budgets"].items()) {
    if (each["state"].str() != "WithinBudget")
      print_stderr(fmt::format("warning: ClusterQueue {}: {}", each["clusterQueue"].str(),
                               each["message"].str()));
  }
  for (const Json& each : report["problems"].items()) print_stderr("warning: " + each.str());
  return {};
}

}  // namespace kferry::kubectl
