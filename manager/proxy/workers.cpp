#include "manager/proxy/workers.h"

#include "common/base/text.h"
#include "common/kube/controller/reflector.h"
#include "common/kube/credentials/url.h"
#include "manager/clusters/credentials.h"

namespace kferry::proxy {

void Worker::refuse(const Error& error) const {
  if (error.kind == Failure::Rejected)
    throw Refusal(403, fmt::format("{} refuses the hub: {}", name, error.message));
  throw Refusal(503, fmt::format("the hub cannot reach {}: {}", name, error.message));
}

Task<Json> Worker::get(std::string path) {
  Result<Json> answer = co_await kube::call(client, {.path = std::move(path)});
  if (!answer && answer.error().kind != Failure::NotFound) refuse(answer.error());
  co_return std::move(answer).value_or(Json());
}

Task<Json::Array> Worker::list(std::string path, std::function<bool(const Json&)> wanted) {
  constexpr int kMostPages = 200;
  constexpr size_t kMostBytes = size_t{128} << 20;
  Json::Array items;
  std::string next;
  int pages = 0;
  size_t bytes = 0;
  do {
    if (++pages > kMostPages || bytes > kMostBytes) {
      throw Refusal(503, fmt::format("{} lists more than {} pages or {} MiB for this job", name,
                                     kMostPages, kMostBytes >> 20));
    }
    const Json page = co_await get(fmt::format("{}&limit={}&continue={}", path,
                                               kube::Reflector::kPageSize, kube::url_escape(next)));
    for (const Json& each : page["items"].items()) {
      if (wanted(each)) bytes += items.emplace_back(each).dump().size();
    }
    next = page.at("metadata.continue").str();
  } while (!next.empty());
  co_return items;
}

Task<Json> read_on_hub(kube::Client* hub, const Kind* kind, Key key) {
  Result<Json> answer = co_await kube::call(*hub, {.path = kube::path_of(*kind, key)});
  if (!answer && answer.error().kind != Failure::NotFound)
    throw Refusal(
        503, fmt::format("the manager cannot read a {}: {}", kind->name, answer.error().message));
  co_return std::move(answer).value_or(Json());
}

Task<std::shared_ptr<Worker>> Workers::connect(kube::Client* hub, std::string name) {
  constexpr Duration kCredentialsTtl = 2s;
  constexpr Duration kIdleTime = 2min;
  if (const auto known = entries_.find(name);
      known != entries_.end() && loop_.now().steady - known->second.read_at < kCredentialsTtl)
    co_return known->second.worker;

  const Json object = co_await read_on_hub(hub, &kinds::kMultiKueueCluster, {.name = name});
  if (object.is_null()) throw Refusal(503, name + " is no longer a worker of this hub");
  const MultiKueueCluster cluster = MultiKueueCluster::decode(object);
  const bool has_profile = cluster.source == MultiKueueCluster::Source::ClusterProfile &&
                           !config_.credentials.access_providers.empty();
  Json source;
  if ((has_profile || cluster.source == MultiKueueCluster::Source::Secret) &&
      is_dns_name(cluster.location)) {
    Key key{config_.own_namespace, cluster.location};
    source = co_await read_on_hub(hub, has_profile ? &ClusterProfile::kKind : &kinds::kSecret,
                                  std::move(key));
  }
  const Secret secret = Secret::decode(source);
  const ClusterProfile profile = ClusterProfile::decode(source);
  const auto credentials = clusters::credentials_of(cluster, &secret, &profile, config_);
  // The details are for administrators, who have them in the MultiKueueCluster.
  if (!credentials)
    throw Refusal(503,
                  fmt::format("the hub cannot reach {}: {}", name, credentials.error().reason));

  Entry& entry = entries_[name];
  if (!entry.worker || entry.worker->credentials != *credentials)
    entry.worker.reset(new Worker{name, *credentials, {loop_, *credentials}});
  entry.read_at = loop_.now().steady;
  entry.expiry = loop_.after(kIdleTime, [this, name] { entries_.erase(name); });
  co_return entry.worker;
}

}  // namespace kferry::proxy
