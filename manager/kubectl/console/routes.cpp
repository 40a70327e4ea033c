#include "manager/kubectl/console/routes.h"

#include "common/base/text.h"
#include "manager/kubectl/console/answers.h"
#include "manager/kubectl/console/job_calls.h"
#include "manager/kubectl/console/usage_calls.h"
#include "manager/kubectl/console/worker_calls.h"

namespace kferry::kubectl::console {
namespace {

// The server closes the connection of a request that has waited for 15 s.
constexpr Duration kLongestCall = 14s;

using HubCall = Result<Json> (*)(Session&, HubWatcher&, const Json&);

const std::map<std::string_view, HubCall> kHubCalls{{"GET job", explain_job},
                                                    {"GET pods", list_pods},
                                                    {"GET manifests", read_manifests},
                                                    {"GET line", read_line},
                                                    {"GET priority-classes", list_priority_classes},
                                                    {"GET drain-plan", plan_drain},
                                                    {"GET usage", read_usage},
                                                    {"GET usage-csv", read_usage_csv},
                                                    {"POST job", change_job},
                                                    {"POST worker", change_worker}};

Result<Json> input_of(const serve::HttpRequest& request) {
  if (request.method != "GET") return within("the body", Json::parse(request.body));
  return Json::of(StringMap(request.query.begin(), request.query.end()));
}

std::optional<serve::HttpResponse> outcome_of(const serve::HttpRequest& request) {
  const auto& outcome = std::any_cast<const CallPool::Outcome&>(request.progress);
  if (outcome->wait_for(0s) == std::future_status::ready) return answer(outcome->get());
  if (request.deferred < kLongestCall) return {};
  return failure(503, "Unavailable",
                 fmt::format("the hub gave no answer within {}{}", format_duration(kLongestCall),
                             request.method == "GET" ? "" : "; the change may still be made"));
}

}  // namespace

std::optional<serve::HttpResponse> Routes::handle(const serve::HttpRequest& request) {
  std::optional<serve::HttpResponse> response =
      request.progress.has_value() ? outcome_of(request) : begin(request);
  if (response) response->headers = protective_headers();
  return response;
}

std::optional<serve::HttpResponse> Routes::begin(const serve::HttpRequest& request) {
  if (std::optional<serve::HttpResponse> refusal = guard_.refusal(request)) return refusal;
  if (!request.path.starts_with(kApiPrefix))
    return request.method == "GET" ? asset_at(request.path)
                                   : failure(405, "Invalid", "files can only be read");
  const Result<Json> input = input_of(request);
  if (!input) return answer(input);
  const std::string route = request.method + " " + request.path.substr(kApiPrefix.size());
  if (route == "GET overview") return serve::HttpResponse{200, watcher_.overview(), kJsonType};
  if (route == "GET jobs") {
    const std::optional<int64_t> since = parse_integer((*input)["since"].str_or("0"));
    if (!since) return answer(invalid("since: expected a revision"));
    return serve::HttpResponse{200, watcher_.jobs().changes_since(*since), kJsonType};
  }
  if (route == "POST log") return answer(logs_.open(*input));
  if (route == "GET log") return answer(logs_.read(*input));
  if (route == "DELETE log") return answer(logs_.close(*input));
  const auto call = kHubCalls.find(route);
  if (call == kHubCalls.end()) return failure(404, "NotFound", "there is no such call");
  request.progress = calls_.start([this, make = call->second, input = *input](Session& session) {
    return make(session, watcher_, input);
  });
  return {};
}

}  // namespace kferry::kubectl::console
