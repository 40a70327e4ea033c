// The hub's workers: keeps a client for each MultiKueueCluster, and the Active conditions true.
#pragma once

#include <map>
#include <set>

#include "common/kube/controller/reconciler.h"
#include "manager/clusters/remote_client.h"

namespace kferry::clusters {

class ClusterController {
 public:
  struct Listener {
    // A worker has a new client. Null comes before its old one is destroyed.
    std::function<void(const std::string&, RemoteClient*)> on_client;
    // It has connected or disconnected, or what its verification allows may have changed.
    std::function<void(const std::string&)> on_worker_change;
    // A worker's labels or annotations, a config or a policy changed, or a config's workers.
    std::function<void()> on_change;
    // What no worker would take, one may now, since the rules were edited.
    std::function<void()> on_capacity_changed;
  };

  ClusterController(kube::Cluster& hub, kube::Cache<AdmissionCheck>& checks, const Config& config,
                    Listener listener);

  // Null unless the worker's caches are following it now.
  RemoteClient* connected(const std::string& name) const;
  // For how long a worker has been out of reach, counted from our own start at the most.
  Duration lost_for(const std::string& name) const;

  // It exists, and the first attempt to reach it has yet to end either way.
  bool is_untried(const std::string& name) const;

  // No manager has reached it since one started at this time. If the hub was restored from a backup
  // then, the worker may have been given any job that is older.
  std::optional<WallTime> unverified_since(const std::string& name) const;

  const MultiKueueCluster* cluster(std::string_view name) const {
    return clusters_.find_named(name);
  }
  // With the workers that its policy selects. The pointer is good until the loop's next turn.
  const MultiKueueConfig* config(std::string_view name) const;
  // Those that have a MultiKueueCluster, and that this manager has yet to reach.
  const std::set<std::string>& unreached() const { return unreached_; }
  // Those that it has tried, and is not connected to.
  const std::set<std::string>& away() const { return away_; }
  // Null if there is none that can be used.
  const DispatchPolicy* policy(std::string_view name) const;
  std::vector<const DispatchPolicy*> policies() const { return policies_.all(); }

 private:
  struct Worker {
    std::unique_ptr<RemoteClient> client;
    std::string read_from;  // The version of the Secret that its credentials are from.
    bool connected = false;
    bool has_failed = false;
    bool was_reached = false;
    SteadyTime lost_at;
  };

  Plan decide_cluster(const Key& key);
  Plan decide_check(const Key& key) const;
  Plan decide_policy(const Key& key) const;
  Conditions with_verification(const MultiKueueCluster& cluster) const;
  void connect(const std::string& name, const kube::Credentials* credentials);
  void update_state(const std::string& name);
  void enqueue_checks();
  void on_cluster_event(const kube::Cache<MultiKueueCluster>::Change& change);

  kube::Cluster& hub_;
  const Config& config_;
  Listener listener_;
  const WallTime term_began_ = whole_seconds(hub_.now().wall);
  // When the hub first answered. No worker could be tried before that.
  std::optional<SteadyTime> started_;
  kube::Cache<AdmissionCheck>& checks_;
  kube::Cache<MultiKueueCluster> clusters_{hub_};
  kube::Cache<MultiKueueConfig> configs_{hub_};
  // Kueue's own CRDs do not include it.
  kube::Cache<DispatchPolicy> policies_{hub_, {.kind = &kinds::kDispatchPolicy, .optional = true}};
  // Helm's records are large, and never kubeconfigs.
  kube::Cache<Secret> secrets_{hub_,
                               {.kind = &kinds::kSecret,
                                .ns = config_.own_namespace,
                                .field_selector = "type!=helm.sh/release.v1"}};
  // Only if the configuration has a provider to reach them with.
  std::optional<kube::Cache<ClusterProfile>> profiles_;
  kube::Reconciler cluster_reconciler_;
  kube::Reconciler check_reconciler_;
  kube::Reconciler policy_reconciler_;
  std::unordered_map<std::string, Worker> workers_;
  std::set<std::string> unreached_;
  std::set<std::string> away_;
  // Of the configs whose policy has a selector. They are made when they are asked for.
  mutable std::map<std::string, MultiKueueConfig, std::less<>> with_selected_;
};

}  // namespace kferry::clusters
