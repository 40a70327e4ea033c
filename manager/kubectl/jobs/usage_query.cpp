#include "manager/kubectl/jobs/usage_query.h"

#include "common/kube/credentials/url.h"
#include "manager/usage/report.h"

namespace kferry::kubectl {

Result<Json> query_usage(Server& hub, const std::string& own_namespace, const UsageQuery& query) {
  static constexpr Kind kUsage{kinds::kForecast.group, kinds::kForecast.version, "Usage", "usage"};
  TRY(usage::Query::parse(query.since, query.until, query.by,
                          std::chrono::floor<Duration>(std::chrono::system_clock::now())));
  const auto ask = [&](const std::string& ns, bool with_others) {
    return hub.call({.path = fmt::format(
                         "{}?since={}&until={}&by={}&others={}", kube::path_of(kUsage, {.ns = ns}),
                         kube::url_escape(query.since), kube::url_escape(query.until),
                         kube::url_escape(query.by), with_others)},
                    "get the usage");
  };
  Result<Json> report = ask(query.ns, false);
  if (!report && report.error().kind == Failure::NotFound)
    return invalid("the hub does not serve usage: its manager is older, or api.enabled is off");
  const bool is_forbidden = !report && report.error().kind == Failure::Rejected;
  return is_forbidden && query.ns.empty() ? ask(own_namespace, true) : report;
}

}  // namespace kferry::kubectl
