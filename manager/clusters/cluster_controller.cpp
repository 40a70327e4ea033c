#include "manager/clusters/cluster_controller.h"

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/kube/loop/log.h"
#include "manager/clusters/credentials.h"

namespace kferry::clusters {
namespace {

// From the clusters' stored conditions rather than our connections, so that a restart of the
// manager does not make every queue inactive for a moment.
ActiveCondition active_condition_of(const AdmissionCheck& check, const MultiKueueConfig* config,
                                    const kube::Cache<MultiKueueCluster>& clusters) {
  if (check.multikueue_config.empty()) {
    return {false, "BadConfig", "spec.parameters must name a MultiKueueConfig of kueue.x-k8s.io"};
  }
  if (config == nullptr) {
    return {false, "BadConfig",
            fmt::format("MultiKueueConfig {} doesn't exist", check.multikueue_config)};
  }
  std::vector<std::string> unusable;
  for (const std::string& name : config->clusters) {
    const MultiKueueCluster* cluster = clusters.find_named(name);
    if (cluster == nullptr) {
      unusable.push_back(fmt::format("MultiKueueCluster {} doesn't exist", name));
    } else if (!cluster->conditions.is_true(condition::kActive)) {
      unusable.push_back(fmt::format("MultiKueueCluster {} is inactive", name));
    }
  }
  if (unusable.size() == config->clusters.size()) {
    return {false, "NoUsableClusters", join(unusable, ", ")};
  }
  if (!unusable.empty()) return {true, "SomeActiveClusters", join(unusable, ", ")};
  return {true, "Active", "The admission check is active"};
}

ActiveCondition active_condition_of(const DispatchPolicy& policy, const MultiKueueConfig* config) {
  if (!policy.problem.empty()) return {false, "BadSpec", policy.problem};
  if (config == nullptr) {
    return {false, "ConfigNotFound",
            fmt::format("MultiKueueConfig {} doesn't exist", policy.meta.key.name)};
  }
  return {true, "Active", "The policy is in force"};
}

// The write that stores `conditions` with that Active condition, unless they are stored.
template <typename Object>
Plan report(const Object& object, Conditions conditions, const ActiveCondition& active,
            WallTime now) {
  conditions.set(condition::kActive, active.active, active.reason, active.message, now,
                 object.meta.generation);
  if (conditions == object.conditions) return {};
  return {.actions = {patch_conditions(Object::kKind, object.meta, conditions,
                                       "write the Active condition")}};
}

}  // namespace

ClusterController::ClusterController(kube::Cluster& hub, kube::Cache<AdmissionCheck>& checks,
                                     const Config& config, Listener listener)
    : hub_(hub),
      config_(config),
      listener_(std::move(listener)),
      checks_(checks),
      cluster_reconciler_(hub, {.decide = [this](const Key& key) { return decide_cluster(key); }}),
      check_reconciler_(hub, {.decide = [this](const Key& key) { return decide_check(key); }}),
      policy_reconciler_(hub, {.decide = [this](const Key& key) { return decide_policy(key); }}) {
  hub_.on_state_change([this] {
    if (!started_ && hub_.live()) started_ = hub_.now().steady;
  });
  checks_.on_change([this](const auto& change) { check_reconciler_.add(change.key()); });
  clusters_.on_change([this](const auto& change) { on_cluster_event(change); });
  const auto on_source_change = [this](const auto& change) {
    // Until then, every cluster is waiting in the queue anyway.
    if (!hub_.synced()) return;
    for (const MultiKueueCluster* cluster : clusters_.all()) {
      if (cluster->location == change.key().name) cluster_reconciler_.add(cluster->meta.key);
    }
  };
  secrets_.on_change(on_source_change);
  if (!config.credentials.access_providers.empty()) {
    profiles_
        .emplace(hub_,
                 kube::Scope{
                     .kind = &ClusterProfile::kKind, .ns = config.own_namespace, .optional = true})
        .on_change(on_source_change);
  }
  const auto on_rule_change = [this](const auto& change) {
    with_selected_.erase(change.key().name);
    policy_reconciler_.add(change.key());
    enqueue_checks();
    listener_.on_change();
    const bool edited = !change.before || !change.after ||
                        change.before->meta.generation != change.after->meta.generation;
    if (edited && hub_.synced()) listener_.on_capacity_changed();
  };
  configs_.on_change(on_rule_change);
  policies_.on_change(on_rule_change);
}

void ClusterController::on_cluster_event(const kube::Cache<MultiKueueCluster>::Change& change) {
  const auto& [before, after] = std::tie(change.before, change.after);
  const std::string& name = change.key().name;
  cluster_reconciler_.add(change.key());
  if (!before || !after) {
    unreached_.erase(name);
    if (after && !(workers_.contains(name) && workers_.at(name).was_reached))
      unreached_.insert(name);
    with_selected_.clear();
    enqueue_checks();
    listener_.on_change();
    return;
  }
  const bool has_other_labels = before->meta.labels != after->meta.labels;
  if (has_other_labels) with_selected_.clear();
  if (has_other_labels || before->conditions.is_true(condition::kActive) !=
                              after->conditions.is_true(condition::kActive))
    enqueue_checks();
  if (before->conditions.is_true(condition::kUnverified)) listener_.on_worker_change(name);
  if (!has_other_labels && before->meta.annotations == after->meta.annotations) return;
  listener_.on_change();
  if (has_other_labels || (before->is_cordoned() && !after->is_cordoned()))
    listener_.on_capacity_changed();
}

const MultiKueueConfig* ClusterController::config(std::string_view name) const {
  if (const auto known = with_selected_.find(name); known != with_selected_.end())
    return &known->second;
  const MultiKueueConfig* listed = configs_.find_named(name);
  const DispatchPolicy* its = policy(name);
  if (listed == nullptr || its == nullptr || !its->worker_selector) return listed;
  MultiKueueConfig& whole = with_selected_[std::string(name)] = *listed;
  for (const MultiKueueCluster* each : clusters_.all()) whole.add_if_selected(*each, *its);
  return &whole;
}

RemoteClient* ClusterController::connected(const std::string& name) const {
  const auto found = workers_.find(name);
  if (found == workers_.end() || !found->second.connected) return nullptr;
  return found->second.client->cluster.live() ? found->second.client.get() : nullptr;
}

Duration ClusterController::lost_for(const std::string& name) const {
  const auto found = workers_.find(name);
  if (found == workers_.end()) return hub_.now().steady - started_.value_or(hub_.now().steady);
  return found->second.connected ? Duration{} : hub_.now().steady - found->second.lost_at;
}

bool ClusterController::is_untried(const std::string& name) const {
  const auto found = workers_.find(name);
  return cluster(name) != nullptr && (found == workers_.end() || !found->second.has_failed) &&
         connected(name) == nullptr;
}

std::optional<WallTime> ClusterController::unverified_since(const std::string& name) const {
  const auto found = workers_.find(name);
  const MultiKueueCluster* stored = cluster(name);
  if (stored == nullptr || (found != workers_.end() && found->second.was_reached)) return {};
  const Condition* noted = stored->conditions.find(condition::kUnverified);
  const Condition* active = stored->conditions.find(condition::kActive);
  if (noted != nullptr && noted->status) return std::max(noted->since, hub_.led_since);
  if (active != nullptr && active->status) return term_began_;
  // That it was lost, or abandoned, proves nothing if it was stored before a possible restore.
  const WallTime judged = std::max(active != nullptr ? active->since : stored->meta.created,
                                   noted != nullptr ? noted->since : WallTime{});
  return judged < hub_.led_since ? std::optional(hub_.led_since) : std::nullopt;
}

// It is stored with Active=False, after which the next manager could not tell.
Conditions ClusterController::with_verification(const MultiKueueCluster& cluster) const {
  const std::string& name = cluster.meta.key.name;
  Conditions conditions = cluster.conditions;
  if (const std::optional<WallTime> since = unverified_since(name)) {
    conditions.set(condition::kUnverified, true, "UnreachableSinceStart",
                   fmt::format("Jobs from before the manager started wait until it is reached, "
                               "since it may be running them if the hub was restored from a "
                               "backup. If it is dead: kubectl kferry abandon {}",
                               name),
                   *since, 0);
  } else if (workers_.at(name).was_reached) {
    conditions.remove(condition::kUnverified);
  }
  return conditions;
}

const DispatchPolicy* ClusterController::policy(std::string_view name) const {
  const DispatchPolicy* found = policies_.find_named(name);
  return found != nullptr && found->problem.empty() ? found : nullptr;
}

void ClusterController::enqueue_checks() {
  for (const AdmissionCheck* check : checks_.all()) check_reconciler_.add(check->meta.key);
}

void ClusterController::connect(const std::string& name, const kube::Credentials* credentials) {
  Worker& worker = workers_.try_emplace(name, Worker{.lost_at = hub_.now().steady}).first->second;
  if (worker.client && credentials != nullptr && worker.client->credentials == *credentials) return;
  listener_.on_client(name, nullptr);
  worker.client.reset();
  update_state(name);
  if (credentials == nullptr) {
    worker.has_failed = true;
    return;
  }
  worker.client = std::make_unique<RemoteClient>(hub_.loop(), name, *credentials, config_);
  worker.client->cluster.set_leader_check(hub_.leader_check());
  listener_.on_client(name, worker.client.get());
  worker.client->summary.on_change([this, name] {
    cluster_reconciler_.add({.name = name});
    return Summary::interval_among(workers_.size());
  });
  worker.client->cluster.on_state_change([this, name] {
    update_state(name);
    cluster_reconciler_.add({.name = name});
  });
}

void ClusterController::update_state(const std::string& name) {
  Worker& worker = workers_.at(name);
  const bool live = worker.client && worker.client->cluster.live();
  worker.was_reached = worker.was_reached || live;
  if (worker.client && !worker.client->cluster.problem().empty()) worker.has_failed = true;
  if (live) {
    worker.has_failed = false;
    unreached_.erase(name);
    away_.erase(name);
  } else {
    away_.insert(name);
  }
  if (std::exchange(worker.connected, live) != live) {
    worker.lost_at = hub_.now().steady;
    log::info("{}: {}", name, live ? "connected" : "disconnected");
  } else if (!live) {
    return;
  }
  listener_.on_worker_change(name);
}

Plan ClusterController::decide_cluster(const Key& key) {
  const MultiKueueCluster* cluster = clusters_.find(key);
  if (cluster == nullptr) {
    connect(key.name, nullptr);
    return {};
  }
  const Key source{config_.own_namespace, cluster->location};
  // Its CRD may be as new as the cluster.
  if (profiles_ && cluster->source == MultiKueueCluster::Source::ClusterProfile)
    profiles_->reflector().confirm_list_error(
        std::min(cluster->meta.created + 1s, hub_.now().wall));
  const Secret* secret = secrets_.find(source);
  // Most passes are for a summary, and parsing the kubeconfig would be most of their cost.
  const std::string read_from =
      secret != nullptr && cluster->source == MultiKueueCluster::Source::Secret
          ? fmt::format("{} {}", secret->meta.uid, secret->meta.version)
          : "";
  const auto known = workers_.find(key.name);
  const bool is_unchanged = !read_from.empty() && known != workers_.end() && known->second.client &&
                            known->second.read_from == read_from;
  const auto credentials =
      is_unchanged ? known->second.client->credentials
                   : credentials_of(*cluster, secret, profiles_ ? profiles_->find(source) : nullptr,
                                    config_);
  connect(key.name, credentials ? &*credentials : nullptr);
  workers_.at(key.name).read_from = read_from;
  const std::optional<Duration> again = cluster->source == MultiKueueCluster::Source::Path
                                            ? std::optional(kKubeconfigFileInterval)
                                            : std::nullopt;
  ActiveCondition active{true, "Active", "Connected"};
  if (!credentials) {
    active = credentials.error();
  } else if (const kube::Cluster& remote = workers_.at(key.name).client->cluster; !remote.live()) {
    // Until the first attempt has ended one way or the other, the stored condition stands.
    if (remote.problem().empty()) return {.wake_after = again};
    active = {false, "ClientConnectionFailed", remote.problem()};
  }
  Plan plan = report(*cluster, with_verification(*cluster), active, hub_.now().wall);
  if (const RemoteClient* client = connected(key.name); client != nullptr && plan.actions.empty())
    plan = client->summary.report(*cluster, hub_.now().wall);
  plan.wake_after = again;
  return plan;
}

Plan ClusterController::decide_check(const Key& key) const {
  const AdmissionCheck* check = checks_.find(key);
  if (check == nullptr || !check->is_multikueue()) return {};
  const ActiveCondition active =
      active_condition_of(*check, config(check->multikueue_config), clusters_);
  return report(*check, check->conditions, active, hub_.now().wall);
}

Plan ClusterController::decide_policy(const Key& key) const {
  const DispatchPolicy* policy = policies_.find(key);
  if (policy == nullptr) return {};
  return report(*policy, policy->conditions, active_condition_of(*policy, config(key.name)),
                hub_.now().wall);
}

}  // namespace kferry::clusters
