#include "common/api/federation.h"

#include <algorithm>

#include "common/api/migration.h"
#include "common/api/names.h"
#include "common/api/references.h"
#include "common/base/text.h"

namespace kferry {
namespace {

Result<Tier> decode_tier(const Json& json) {
  Tier tier{.clusters = json["clusters"].strings()};
  if (json["selector"].is_object()) tier.selector = TRY(Selector::decode(json["selector"]));
  tier.after = TRY(parse_duration(json["after"].str_or("0s")));
  return tier;
}

}  // namespace

MultiKueueCluster MultiKueueCluster::decode(const Json& object) {
  const Json& kubeconfig = object.at("spec.clusterSource.kubeConfig");
  MultiKueueCluster cluster{
      .meta = decode_meta(object),
      .location = kubeconfig["location"].str(),
      .conditions = migrated(Conditions::decode(object.at("status.conditions")))};
  if (kubeconfig["locationType"].str() == "Path") cluster.source = Source::Path;
  if (kubeconfig.is_null()) {
    cluster.source = Source::ClusterProfile;
    cluster.location = object.at("spec.clusterSource.clusterProfileRef.name").str();
  }
  return cluster;
}

bool MultiKueueCluster::is_drained() const {
  return meta.annotation(annotation::kDrain) == "true" || is_drained_by_force();
}

bool MultiKueueCluster::is_drained_by_force() const {
  return meta.annotation(annotation::kDrain) == "force";
}

bool MultiKueueCluster::is_cordoned() const {
  return is_drained() || meta.annotation(annotation::kCordon) == "true";
}

ClusterProfile ClusterProfile::decode(const Json& object) {
  ClusterProfile profile{.meta = decode_meta(object)};
  // The second is the newer name, and wins.
  for (const char* list : {"status.credentialProviders", "status.accessProviders"}) {
    for (const Json& each : object.at(list).items())
      profile.clusters[each["name"].str()] = each["cluster"];
  }
  return profile;
}

MultiKueueConfig MultiKueueConfig::decode(const Json& object) {
  MultiKueueConfig config{decode_meta(object), object.at("spec.clusters").strings(),
                          object.at("spec.quotaManagement").str() == "Automated"};
  for (size_t i = 0; i < config.clusters.size(); ++i) config.positions[config.clusters[i]] = i;
  return config;
}

void MultiKueueConfig::add_if_selected(const MultiKueueCluster& worker,
                                       const DispatchPolicy& policy) {
  if (policy.problem.empty() && policy.worker_selector &&
      policy.worker_selector->matches(worker.meta.labels) &&
      positions.try_emplace(worker.meta.key.name, clusters.size()).second)
    clusters.push_back(worker.meta.key.name);
}

DispatchPolicy DispatchPolicy::decode(const Json& object) {
  const Json& spec = object["spec"];
  DispatchPolicy policy{.meta = decode_meta(object),
                        .dispatcher = enum_named<Dispatcher>(spec["dispatcher"]),
                        .require_node_fit = spec["requireNodeFit"].flag(true),
                        .fallback_queue = spec.at("fallback.localQueue").str(),
                        .conditions = Conditions::decode(object.at("status.conditions"))};
  policy.on_worker_lost =
      parse_on_worker_lost(spec["onWorkerLost"].str()).value_or(OnWorkerLost::Wait);
  for (const Kind* kind : kPropagatedKinds) {
    if (std::ranges::count(spec["propagate"].items(), Json(kind->name)) > 0)
      policy.propagate.push_back(kind);
  }
  if (spec["sync"].is_object()) policy.sync_queue = spec.at("sync.clusterQueue").str();
  std::optional<Duration> retention;
  std::optional<Duration> reserve_after;
  std::optional<Duration> max_hold;
  for (const auto& [path, target] : {std::pair{"fallback.after", &policy.fallback_after},
                                     {"workerLostTimeout", &policy.worker_lost_timeout},
                                     {"retainFinished", &retention},
                                     {"reserveAfter", &reserve_after},
                                     {"maxHold", &max_hold}}) {
    if (spec.at(path).is_null()) continue;
    if (const Result<Duration> duration = parse_duration(spec.at(path).str())) {
      *target = *duration;
    } else {
      policy.problem = fmt::format("spec.{}: {}", path, duration.error().message);
    }
  }
  policy.retain_finished = retention.value_or(kDefaultRetention);
  policy.reserve_after = reserve_after.value_or(policy.reserve_after);
  policy.max_hold = max_hold.value_or(policy.max_hold);
  if (spec["workerSelector"].is_object()) {
    const Result<Selector> selector = Selector::decode(spec["workerSelector"]);
    if (!selector) {
      policy.problem = "spec.workerSelector: " + selector.error().message;
    } else if (policy.dispatcher != Dispatcher::BestFit) {
      policy.problem = "spec.workerSelector needs the dispatcher BestFit";
    } else {
      policy.worker_selector = *selector;
    }
  }
  for (const Json& each : spec["tiers"].items()) {
    if (Result<Tier> tier = decode_tier(each)) {
      policy.tiers.push_back(std::move(*tier));
    } else {
      policy.problem = "spec.tiers: " + tier.error().message;
    }
  }
  return policy;
}

std::optional<size_t> DispatchPolicy::tier_of(const Meta& worker) const {
  if (tiers.empty()) return 0;
  const auto found = std::ranges::find_if(tiers, [&](const Tier& tier) {
    return std::ranges::count(tier.clusters, worker.key.name) > 0 ||
           (tier.selector && tier.selector->matches(worker.labels));
  });
  if (found == tiers.end()) return {};
  return found - tiers.begin();
}

std::optional<DispatchPolicy::OnWorkerLost> parse_on_worker_lost(std::string_view text) {
  using enum DispatchPolicy::OnWorkerLost;
  for (const auto& [name, value] :
       {std::pair{"Wait", Wait}, {"Redispatch", Redispatch}, {"Fence", Fence}}) {
    if (text == name) return value;
  }
  return {};
}

DispatchPolicy::OnWorkerLost on_worker_lost(const Meta& job, const DispatchPolicy* policy) {
  using enum DispatchPolicy::OnWorkerLost;
  // A value that cannot be read gives no leave to run twice.
  if (job.annotations.contains(annotation::kOnWorkerLost))
    return parse_on_worker_lost(job.annotation(annotation::kOnWorkerLost)).value_or(Wait);
  const DispatchPolicy::OnWorkerLost general = policy != nullptr ? policy->on_worker_lost : Wait;
  // Kubernetes replaces these on a node that is lost, too.
  const bool is_replica = job.controller && job.controller->is({"apps", "v1", "ReplicaSet"});
  return general == Wait && is_replica ? Redispatch : general;
}

bool may_run_on(const Meta& job, std::string_view cluster) {
  constexpr std::string_view kSeparators = ", \t\r\n";
  std::string_view list = job.annotation(annotation::kClusters);
  if (list.find_first_not_of(kSeparators) == std::string_view::npos)
    return cluster != kHubName || job.annotation(annotation::kClusterSelector).empty();
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find_first_of(kSeparators));
    if (name == cluster) return true;
    list.remove_prefix(std::min(list.size(), name.size() + 1));
  }
  return false;
}

std::string why_not_allowed(const Meta* job, const Meta& worker, const DispatchPolicy* policy) {
  if (policy != nullptr && !policy->tier_of(worker)) return "it is in none of the policy's tiers";
  if (job == nullptr) return "";
  if (!may_run_on(*job, worker.key.name))
    return fmt::format("the job's annotation {} does not name it", annotation::kClusters);
  const Result<Selector> selector = Selector::parse(job->annotation(annotation::kClusterSelector));
  if (selector && selector->matches(worker.labels)) return "";
  return fmt::format("the job's annotation {} {}", annotation::kClusterSelector,
                     selector ? "does not match its labels" : "is no label selector");
}

Secret Secret::decode(const Json& object) {
  Secret secret{.meta = decode_meta(object)};
  for (const auto& [name, encoded] : object["data"].members()) {
    secret.data[name] = base64_decode(encoded.str()).value_or("");
  }
  return secret;
}

}  // namespace kferry
