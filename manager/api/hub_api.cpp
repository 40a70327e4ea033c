#include "manager/api/hub_api.h"

#include "manager/api/usage.h"
#include "manager/forecast/trial.h"
#include "manager/proxy/proxy.h"

namespace kferry::api {
namespace {

using forecast::Daemon;
using forecast::Forecaster;

class HubApi final : public aggregated::Group {
 public:
  HubApi(kube::Loop& loop, Daemon daemon, const Config& config)
      : config_(config),
        workers_(loop, config),
        proxy_(proxy::make_proxy(workers_, config)),
        forecaster_(loop, std::move(daemon), config, workers_) {}

  std::string_view api_version() const override { return proxy_->api_version(); }

  std::vector<aggregated::Resource> resources() const override {
    std::vector<aggregated::Resource> all = proxy_->resources();
    all.push_back({"localqueues/forecast", true, kinds::kForecast.name, {"get", "create"}});
    // With no verbs, so that what lists all of a namespace's objects passes it by.
    all.push_back({"usage", true, "Usage", {}});
    return all;
  }

  Task<Json> serve(const aggregated::Call* call) override {
    const std::vector<std::string>& path = call->path;
    if (path.size() == 1 && path[0] == "usage")
      return serve_usage(call, "", &forecaster_, &config_);
    if (path.size() == 3 && path[0] == "namespaces" && path[2] == "usage")
      return serve_usage(call, path[1], &forecaster_, &config_);
    if (path.size() != 5 || path[0] != "namespaces" || path[2] != "localqueues" ||
        path[4] != "forecast")
      return proxy_->serve(call);
    const Key queue{path[1], path[3]};
    if (call->http.method == "POST")
      return forecast::serve_trial(call, queue, &forecaster_, &workers_, &config_);
    return serve_starts(call, queue);
  }

 private:
  Task<Json> serve_starts(const aggregated::Call* call, Key queue) {
    if (call->http.method != "GET") throw aggregated::Refusal(405, "a forecast cannot be changed");
    co_await call->authorize({"list", std::string(kinds::kKueue), "workloads", "", queue.ns});
    const std::shared_ptr<const Forecaster::Starts> all =
        co_await forecaster_.starts(&call->cluster);
    Json json = Json::object({{"apiVersion", kinds::kForecast.api_version()},
                              {"kind", kinds::kForecast.name},
                              {"expectedStarts", Json::object()}});
    if (!all->contains(queue)) co_return json;
    for (const auto& [name, start] : all->at(queue))
      json.edit("expectedStarts").edit(name) = start.encode();
    co_return json;
  }

  const Config& config_;
  proxy::Workers workers_;
  std::unique_ptr<aggregated::Group> proxy_;
  Forecaster forecaster_;
};

}  // namespace

std::unique_ptr<aggregated::Group> make_hub_api(kube::Loop& loop, Daemon daemon,
                                                const Config& config) {
  return std::make_unique<HubApi>(loop, std::move(daemon), config);
}

}  // namespace kferry::api
