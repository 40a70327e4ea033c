#include "manager/kubectl/console/usage_calls.h"

#include "manager/kubectl/jobs/usage_query.h"
#include "manager/kubectl/output/usage_table.h"

namespace kferry::kubectl::console {

Result<Json> read_usage(Session& session, HubWatcher& /*watcher*/, const Json& input) {
  UsageQuery query;
  query.since = input["since"].str_or(query.since);
  query.by = input["by"].str_or(query.by);
  return query_usage(session.hub, session.ns, query);
}

Result<Json> read_usage_csv(Session& session, HubWatcher& watcher, const Json& input) {
  const Json report = TRY(read_usage(session, watcher, input));
  return Json::object(
      {{"name", fmt::format("usage-{}-to-{}.csv", report["since"].str(), report["until"].str())},
       {"csv", usage_csv(report)}});
}

}  // namespace kferry::kubectl::console
