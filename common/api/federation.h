// The objects that describe a hub's workers and how work is sent to them.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/api/meta.h"
#include "common/api/selector.h"

namespace kferry {

struct MultiKueueCluster {
  static constexpr const Kind& kKind = kinds::kMultiKueueCluster;
  enum class Source { Secret, Path, ClusterProfile };

  Meta meta;
  Source source = Source::Secret;
  std::string location;
  Conditions conditions;

  static MultiKueueCluster decode(const Json& object);
  bool is_drained() const;
  // Also of the jobs that no other cluster could take.
  bool is_drained_by_force() const;
  // A drained one is, too.
  bool is_cordoned() const;
};

// A cluster manager's account of one cluster.
struct ClusterProfile {
  static constexpr Kind kKind{"multicluster.x-k8s.io", "v1alpha1", "ClusterProfile",
                              "clusterprofiles"};
  Meta meta;
  // By access provider, what a kubeconfig would have as its `cluster`.
  std::map<std::string, Json> clusters;

  static ClusterProfile decode(const Json& object);
};

struct DispatchPolicy;

struct MultiKueueConfig {
  static constexpr const Kind& kKind = kinds::kMultiKueueConfig;

  Meta meta;
  std::vector<std::string> clusters;
  bool automates_quota = false;
  std::unordered_map<std::string, size_t> positions;  // In `clusters`.

  static MultiKueueConfig decode(const Json& object);
  bool has(const std::string& cluster) const { return positions.contains(cluster); }
  // Adds the worker at the end if the policy selects it. Workers are to be given by name.
  void add_if_selected(const MultiKueueCluster& worker, const DispatchPolicy& policy);
};

BOOST_DEFINE_ENUM_CLASS(Dispatcher, BestFit, AllAtOnce, Incremental, External)

struct Tier {
  std::vector<std::string> clusters;
  std::optional<Selector> selector;
  Duration after{};  // For how long a job waits before it is offered here.
};

struct DispatchPolicy {
  static constexpr const Kind& kKind = kinds::kDispatchPolicy;
  enum class OnWorkerLost { Redispatch, Wait, Fence };
  // Also without a policy.
  static constexpr Duration kDefaultRetention = std::chrono::days(7);

  Meta meta;
  Dispatcher dispatcher = Dispatcher::BestFit;
  bool require_node_fit = true;
  std::string fallback_queue;  // Empty: never run on the hub.
  std::optional<Duration> fallback_after;
  OnWorkerLost on_worker_lost = OnWorkerLost::Wait;
  std::optional<Duration> worker_lost_timeout;
  std::vector<const Kind*> propagate;
  Duration retain_finished = kDefaultRetention;
  Duration reserve_after = 30min;  // Zero for no holds.
  Duration max_hold = 24h;
  std::optional<Selector> worker_selector;
  std::vector<Tier> tiers;
  // Set if the hub makes namespaces and LocalQueues on the workers: the ClusterQueue that those
  // lead to where a worker has none of the same name as the hub's.
  std::optional<std::string> sync_queue;
  Conditions conditions;
  std::string problem;

  static DispatchPolicy decode(const Json& object);
  // The first that has the worker. Without tiers, all are in the same one.
  std::optional<size_t> tier_of(const Meta& worker) const;
};

// Nothing unless it is one of the three names.
std::optional<DispatchPolicy::OnWorkerLost> parse_on_worker_lost(std::string_view text);
// What becomes of this job when its worker is lost. The policy may be null.
DispatchPolicy::OnWorkerLost on_worker_lost(const Meta& job, const DispatchPolicy* policy);

// Whether the job's annotation kferry.io/clusters, if it has one, names the cluster.
// The hub must be named there by a job that selects workers by label.
bool may_run_on(const Meta& job, std::string_view cluster);
// Why the job's annotations or the policy's tiers rule the worker out. Empty if they do not. The
// job and the policy may be null.
std::string why_not_allowed(const Meta* job, const Meta& worker, const DispatchPolicy* policy);

struct Secret {
  static constexpr const Kind& kKind = kinds::kSecret;

  Meta meta;
  StringMap data;  // Decoded.

  static Secret decode(const Json& object);
  std::string_view value(std::string_view name) const { return value_in(data, name); }
};

}  // namespace kferry
