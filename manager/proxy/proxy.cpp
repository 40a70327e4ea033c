#include "manager/proxy/proxy.h"
#include <algorithm>

#include "common/base/text.h"
#include "common/jobs/job.h"
#include "common/kube/credentials/url.h"
#include "common/kube/loop/log.h"
#include "manager/proxy/job_pods.h"
#include "manager/proxy/relay.h"

namespace kferry::proxy {
namespace {

using aggregated::Call;

// A subresource of a Pod.
struct Stream {
  std::string_view name;
  // Since a WebSocket begins with a GET, these ask for the right to create whatever the method.
  bool upgrades = false;
  std::vector<std::string_view> parameters;
};

const std::vector<Stream> kStreams{
    {"log",
     false,
     {"container", "follow", "limitBytes", "previous", "sinceSeconds", "sinceTime", "tailLines",
      "timestamps"}},
    {"exec", true, {"command", "container", "stderr", "stdin", "stdout", "tty"}},
    {"portforward", true, {"ports"}}};

// What a path asks for.
struct Wanted {
  Key workload;
  std::string resource;
  std::string pod;
  const Stream* stream = nullptr;

  aggregated::Attributes attributes() const {
    const bool upgrades = stream != nullptr && stream->upgrades;
    return {.verb = upgrades ? "create" : (pod.empty() ? "list" : "get"),
            .resource = resource,
            .subresource = std::string(stream != nullptr ? stream->name : ""),
            .ns = workload.ns,
            .name = pod};
  }
};

// Enough for kubectl to take the proxy for a server. Null for any other path.
Json discovery_at(std::span<const std::string> path) {
  const std::string text = join(path, "/");
  if (text == "api")
    return Json::object({{"kind", "APIVersions"}, {"versions", Json::array({"v1"})}});
  if (text == "apis")
    return Json::object(
        {{"apiVersion", "v1"}, {"kind", "APIGroupList"}, {"groups", Json::array()}});
  if (text != "api/v1") return {};
  const std::vector<aggregated::Resource> resources{{"pods", true, "Pod", {"get", "list"}},
                                                    {"events", true, "Event", {"list"}}};
  Json list = aggregated::resource_list("v1", resources);
  for (Json& each : list.edit("resources").edit_items())
    each.edit("singularName") = lowercase(each["kind"].str());
  return list;
}

Wanted wanted_by(const serve::HttpRequest& request, const Key& workload,
                 std::span<const std::string> path) {
  if (path.size() < 5 || path.size() > 7 ||
      join(path.first(4), "/") != "api/v1/namespaces/" + workload.ns)
    aggregated::refuse_unknown_path();
  Wanted wanted{workload, path[4], path.size() > 5 ? path[5] : ""};
  if (wanted.resource != "pods" && (wanted.resource != "events" || path.size() > 5))
    aggregated::refuse_unknown_path();
  if (path.size() == 7) {
    const auto stream = std::ranges::find(kStreams, path[6], &Stream::name);
    if (stream == kStreams.end()) aggregated::refuse_unknown_path();
    wanted.stream = &*stream;
  }
  const bool upgrades = wanted.stream != nullptr && wanted.stream->upgrades;
  if (request.method != "GET" && !(upgrades && request.method == "POST"))
    throw Refusal(405, "a job's Pods on its worker cannot be changed from the hub");
  if (upgrades && request.header("upgrade").empty())
    throw Refusal(400, "this needs a WebSocket or SPDY");
  for (const std::string_view name : {"watch", "labelSelector", "fieldSelector"}) {
    if (!request.parameter(name).empty())
      throw Refusal(400, fmt::format("{} is not supported here", name));
  }
  return wanted;
}

// The requests that are under way, by user.
class Limiter {
 public:
  explicit Limiter(const StreamLimits& limits) : limits_(limits) {}

  // It counts until the result is dropped.
  std::shared_ptr<void> admit(const std::string& user) {
    if (std::cmp_greater_equal(users_.count(user), limits_.per_user)) {
      throw Refusal(429,
                    fmt::format("{} has {} logs, shells and forwarded ports open, which is the "
                                "limit for one user (kferry.streams.perUser)",
                                user, limits_.per_user));
    }
    if (std::ssize(users_) >= limits_.total) {
      throw Refusal(429, fmt::format("the manager has {} logs, shells and forwarded ports open, "
                                     "which is its limit (kferry.streams.total)",
                                     limits_.total));
    }
    return {nullptr, [this, entry = users_.insert(user)](void* /*none*/) { users_.erase(entry); }};
  }

 private:
  const StreamLimits& limits_;
  std::multiset<std::string> users_;
};

class Proxy final : public aggregated::Group {
 public:
  Proxy(Workers& workers, const Config& config) : config_(config), workers_(workers) {
    // They are made on first use, which must not be on two threads.
    jobs::enabled_adapters(config);
  }

  std::string_view api_version() const override { return api_version_; }

  std::vector<aggregated::Resource> resources() const override {
    return {{"workloads/proxy", true, kinds::kWorkloadProxy.name, {"get", "create"}}};
  }

  Task<Json> serve(const Call* call) override {
    const std::span<const std::string> path = call->path;
    if (path.size() < 5 || path[0] != "namespaces" || path[2] != "workloads" || path[4] != "proxy")
      aggregated::refuse_unknown_path();
    if (Json document = discovery_at(path.subspan(5)); !document.is_null()) co_return document;
    const Wanted wanted = wanted_by(call->http, {path[1], path[3]}, path.subspan(5));
    const std::shared_ptr<void> counted = limiter_.admit(call->user.name);
    if (wanted.stream == nullptr) co_return co_await read(call, &wanted);
    try {
      co_await stream(call, &wanted);
    } catch (const Refusal& refusal) {
      log::info("{}: refused: {}", describe(*call, wanted), refusal.what());
      throw;
    }
    co_return Json();
  }

 private:
  // For the log.
  static std::string describe(const Call& call, const Wanted& wanted) {
    Json parameters;
    for (const auto& [name, value] : call.http.query) {
      if (name == "command" || name == "container" || name == "ports")
        parameters.edit(name).push(value);
    }
    return fmt::format("user {}: {} of Pod {} of Workload {}{}", Json(call.user.name).dump(),
                       wanted.stream->name, wanted.pod, wanted.workload.text(),
                       parameters.is_null() ? "" : " with " + parameters.dump());
  }

  // Nothing is looked up, and so nothing is given away, before the caller's rights are known.
  Task<JobPods> pods_for(const Call* call, const Wanted* wanted) {
    co_await call->authorize(wanted->attributes());
    const Json object = co_await read_on_hub(&call->cluster, &kinds::kWorkload, wanted->workload);
    if (object.is_null())
      throw Refusal(404, fmt::format("Workload {} doesn't exist", wanted->workload.text()));
    Workload workload = Workload::decode(object);
    const std::string& cluster = workload.status.dispatch.cluster;
    if (cluster.empty())
      throw Refusal(
          409, "the job is on no worker. If it runs on the hub, its Pods are in the hub's own API");
    std::shared_ptr<Worker> worker = co_await workers_.connect(&call->cluster, cluster);
    co_return co_await JobPods::on(std::move(worker), std::move(workload), &config_);
  }

  Task<Json> read(const Call* call, const Wanted* wanted) {
    JobPods pods = co_await pods_for(call, wanted);
    if (!wanted->pod.empty()) co_return co_await pods.find(wanted->pod);
    const bool of_pods = wanted->resource == "pods";
    Json::Array items = co_await (of_pods ? pods.list() : pods.events());
    co_return Json::object({{"apiVersion", "v1"},
                            {"kind", of_pods ? "PodList" : "EventList"},
                            {"metadata", Json::object()},
                            {"items", std::move(items)}});
  }

  Task<kube::Response> open(const Call* call, const Wanted* wanted) {
    JobPods pods = co_await pods_for(call, wanted);
    const std::string uid = (co_await pods.find(wanted->pod)).at("metadata.uid").str();
    const Stream& stream = *wanted->stream;
    log::info("{}: on {}", describe(*call, *wanted), pods.worker().name);
    kube::Response opened = co_await open_stream(
        &pods.worker(), &call->http,
        fmt::format("{}/{}", kube::path_of(kinds::kPod, {wanted->workload.ns, wanted->pod}),
                    stream.name),
        stream.parameters, stream.upgrades);
    // The worker goes by the name, which another Pod may have taken meanwhile.
    if ((co_await pods.find(wanted->pod)).at("metadata.uid").str() != uid)
      throw Refusal(404, "the Pod has just been replaced");
    co_return opened;
  }

  Task<> stream(const Call* call, const Wanted* wanted) {
    co_await relay(co_await open(call, wanted), &call->connection);
    if (wanted->stream->upgrades) log::info("{}: ended", describe(*call, *wanted));
  }

  const std::string api_version_ = kinds::kWorkloadProxy.api_version();
  const Config& config_;
  Workers& workers_;
  Limiter limiter_{config_.streams};
};

}  // namespace

std::unique_ptr<aggregated::Group> make_proxy(Workers& workers, const Config& config) {
  return std::make_unique<Proxy>(workers, config);
}

}  // namespace kferry::proxy
