#include "manager/api/usage.h"

#include "common/base/text.h"
#include "common/core/controllers.h"
#include "common/kube/credentials/url.h"
#include "manager/usage/report.h"

namespace kferry::api {
namespace {

using aggregated::Refusal;

struct Live {
  WallTime now;
  std::vector<std::shared_ptr<const Workload>> workloads;
  usage::Prices prices;
  std::map<std::string, Json> budgets;  // Their conditions, by ClusterQueue.
};

Live live_state(core::Controllers& core, WallTime now) {
  Live live{now};
  for (const Cached<Workload>& each : core.scheduler().workloads()) {
    if (!each.is_idle()) live.workloads.push_back(each.share());
  }
  for (const ResourceFlavor* flavor : core.flavors().all()) live.prices.add(*flavor);
  for (const ClusterQueue* queue : core.cluster_queues().all()) {
    const Json& verdict = find_condition(queue->status["conditions"], condition::kWithinBudget);
    if (!verdict.is_null()) live.budgets[queue->meta.key.name] = verdict;
  }
  return live;
}

// In one list, so that they are of one moment.
Task<std::vector<usage::Record>> records_for(kube::Client* hub, std::string ns, usage::Query query,
                                             WallTime now) {
  std::set<std::string> months{"journal"};
  for (WallTime time = now; day_of(time) >= query.since; time -= std::chrono::days(1)) {
    if (day_of(time) <= query.until) months.insert(day_of(time).substr(0, 7));
  }
  const std::string selector = fmt::format("{} in ({})", usage::kLabel, fmt::join(months, ","));
  const Result<Json> list =
      co_await kube::call(*hub, {.path = kube::path_of(kinds::kConfigMap, {.ns = ns}) +
                                         "?labelSelector=" + kube::url_escape(selector)});
  if (!list) throw Refusal(503, "the manager cannot read the usage: " + list.error().message);
  co_return (*list)["items"].map_items(usage::Record::decode);
}

Task<bool> may_see(const aggregated::Call* call, std::string ns) {
  try {
    co_await call->authorize({"list", std::string(kinds::kKueue), "workloads", "", ns});
  } catch (const Refusal& refusal) {
    if (refusal.code != 403) throw;
    co_return false;
  }
  co_return true;
}

}  // namespace

Task<Json> serve_usage(const aggregated::Call* call, std::string ns,
                       forecast::Forecaster* forecaster, const Config* config) {
  const serve::HttpRequest& http = call->http;
  if (http.method != "GET") throw Refusal(405, "usage cannot be changed");
  co_await call->authorize({"list", std::string(kinds::kKueue), "workloads", "", ns});
  std::shared_ptr<void> turn = co_await forecaster->take_turn();
  const Live live = co_await forecaster->with_controllers<Live>(
      [forecaster](core::Controllers& core) { return live_state(core, forecaster->now()); });
  const Result<usage::Query> query = usage::Query::parse(
      http.parameter("since"), http.parameter("until"), http.parameter("by"), live.now);
  if (!query) throw Refusal(400, query.error().message);
  const std::vector<usage::Record> records =
      co_await records_for(&call->cluster, config->own_namespace, *query, live.now);

  std::vector<const usage::Record*> stored;
  std::vector<const Workload*> workloads;
  stored.reserve(records.size());
  workloads.reserve(live.workloads.size());
  for (const usage::Record& each : records) stored.push_back(&each);
  for (const auto& each : live.workloads) workloads.push_back(each.get());
  usage::Totals totals = usage::all_usage(stored, workloads, query->since, live.now);
  turn.reset();
  std::map<std::string, bool> visible{{ns, true}};
  std::set<std::string> queues;
  for (auto it = totals.rows.begin(); it != totals.rows.end();) {
    const std::string& its = it->first[usage::kNamespace];
    if (!visible.contains(its))
      visible[its] = ns.empty() || (http.parameter("others") == "true" && is_dns_label(its) &&
                                    co_await may_see(call, its));
    if (visible.at(its)) queues.insert(it->first[usage::kClusterQueue]);
    it = visible.at(its) ? std::next(it) : totals.rows.erase(it);
  }

  Json report = usage::report_of(totals, *query, live.prices);
  report.edit("apiVersion") = kinds::kForecast.api_version();
  report.edit("kind") = "Usage";
  report.edit("budgets") = Json::array();
  for (const auto& [name, verdict] : live.budgets) {
    if (ns.empty() || queues.contains(name))
      report.edit("budgets").push(Json::object(
          {{"clusterQueue", name}, {"state", verdict["reason"]}, {"message", verdict["message"]}}));
  }
  report.edit("problems") = Json::array();
  for (const auto& [flavor, problem] : live.prices.problems) report.edit("problems").push(problem);
  for (const usage::Record& each : records) {
    if (!each.is_readable)
      report.edit("problems")
          .push(fmt::format("ConfigMap {} cannot be read, so its hours are missing",
                            each.meta.key.text()));
  }
  co_return report;
}

}  // namespace kferry::api
