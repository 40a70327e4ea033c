#include "manager/clusters/queue_sync.h"

namespace kferry::clusters {
namespace {

Json new_synced(const Kind& kind, const Key& key, const std::string& origin) {
  Json object = new_object(kind, key);
  object.edit_at("metadata.labels").edit(label::kOrigin) = origin;
  return object;
}

// The hub's may be null.
Action create_namespace(const std::string& name, const Namespace* hubs, const std::string& origin) {
  constexpr std::string_view kEnforce = "pod-security.kubernetes.io/enforce";
  const bool is_restricted = hubs != nullptr && hubs->meta.label(kEnforce) == "restricted";
  Json object = new_synced(kinds::kNamespace, {.name = name}, origin);
  object.edit_at("metadata.labels").edit(kEnforce) = is_restricted ? "restricted" : "baseline";
  return create(kinds::kNamespace, std::move(object), "create the namespace");
}

}  // namespace

QueueSync::Worker::Worker(QueueSync& owner, RemoteClient& its_client)
    : client(its_client),
      reconciler(
          client.cluster,
          {.decide = [this, &owner](const Key& key) { return owner.decide(*this, key); },
           .on_result =
               [this, &owner](const Key& key, const Action& action, const Result<Json>& answer) {
                 if (answer || answer.error().kind != Failure::Rejected) return;
                 owner.set_problem(*this, key,
                                   fmt::format("cannot {}: {}. The agent's chart allows it with "
                                               "hubAccess.sync",
                                               action.intent, answer.error().message));
               }}) {}

QueueSync::QueueSync(kube::Cluster& hub, core::Controllers& core, const ClusterController& clusters,
                     const Config& config)
    : hub_(hub),
      core_(core),
      clusters_(clusters),
      config_(config),
      reporter_(hub, {.decide = [this](const Key& key) { return report(key); }}) {
  core_.local_queues().on_change([this](const auto& change) {
    if (!change.before || !change.after) enqueue(change.key());
  });
  core_.cluster_queues().on_change([this](const kube::Cache<ClusterQueue>::Change& change) {
    if (!hub_.live() ||
        (change.before && change.after && change.before->spec.checks == change.after->spec.checks))
      return;
    for (const LocalQueue* local : core_.local_queues().all()) {
      if (local->cluster_queue == change.key().name) enqueue(local->meta.key);
    }
  });
}

void QueueSync::follow(const std::string& name, RemoteClient* client) {
  workers_.erase(name);
  if (client == nullptr) return;
  Worker& worker = workers_.try_emplace(name, *this, *client).first->second;
  const auto enqueue_in = [this, &worker, name](const std::string& ns) {
    if (!syncs(name)) return;
    for (auto* queues : {&core_.local_queues(), &worker.client.local_queues}) {
      for (const LocalQueue* local : queues->all(ns)) worker.reconciler.add(local->meta.key);
    }
  };
  client->local_queues.on_change([this, &worker, name](const auto& change) {
    if ((!change.before || !change.after) && syncs(name)) worker.reconciler.add(change.key());
  });
  client->namespaces.on_change([enqueue_in](const auto& change) { enqueue_in(change.key().name); });
  client->open_namespaces.on_change(enqueue_in);
  client->cluster_queues.on_change([enqueue_in](const auto& change) {
    if (!change.before || !change.after) enqueue_in("");
  });
}

bool QueueSync::syncs(const DispatchPolicy& policy, const std::string& worker) const {
  const MultiKueueConfig* config = clusters_.config(policy.meta.key.name);
  return policy.sync_queue && config != nullptr && config->has(worker);
}

bool QueueSync::syncs(const std::string& worker) const {
  return std::ranges::any_of(clusters_.policies(),
                             [&](const DispatchPolicy* each) { return syncs(*each, worker); });
}

const DispatchPolicy* QueueSync::policy_for(const Key& local_queue,
                                            const std::string& worker) const {
  const ClusterQueue* queue = core_.listers().queue_behind(local_queue);
  const AdmissionCheck* check =
      queue != nullptr ? core_.listers().multikueue_check(queue->spec) : nullptr;
  const DispatchPolicy* policy =
      check != nullptr ? clusters_.policy(check->multikueue_config) : nullptr;
  return policy != nullptr && syncs(*policy, worker) ? policy : nullptr;
}

void QueueSync::enqueue(const Key& local_queue) {
  if (!hub_.live()) return;
  for (auto& [name, worker] : workers_) {
    if (syncs(name)) worker.reconciler.add(local_queue);
  }
}

void QueueSync::enqueue_all() {
  for (const auto& [name, worker] : workers_) enqueue_on(name);
  for (const DispatchPolicy* policy : clusters_.policies()) reporter_.add(policy->meta.key);
}

void QueueSync::enqueue_on(const std::string& name) {
  const auto found = workers_.find(name);
  if (found != workers_.end() && !syncs(name)) found->second.problems.clear();
  for (const DispatchPolicy* policy : clusters_.policies()) {
    if (syncs(*policy, name)) reporter_.add(policy->meta.key);
  }
  if (found == workers_.end() || !syncs(name)) return;
  Worker& worker = found->second;
  for (auto* queues : {&core_.local_queues(), &worker.client.local_queues}) {
    for (const LocalQueue* local : queues->all()) worker.reconciler.add(local->meta.key);
  }
}

void QueueSync::set_problem(Worker& worker, const Key& key, const std::string& problem) {
  if (const auto had = worker.problems.extract(key)) reporter_.add({.name = had.mapped().first});
  const DispatchPolicy* policy = policy_for(key, worker.client.cluster.name());
  if (problem.empty() || policy == nullptr) return;
  worker.problems[key] = {policy->meta.key.name, problem};
  reporter_.add(policy->meta.key);
}

Plan QueueSync::decide(Worker& worker, const Key& key) {
  RemoteClient& client = worker.client;
  const std::string& name = client.cluster.name();
  if (!hub_.live() || !syncs(name)) return {};
  const auto stuck = [&](const std::string& problem) {
    set_problem(worker, key, problem);
    return Plan{};
  };
  if (client.local_queues.has_list_error() || client.namespaces.has_list_error() ||
      client.cluster_queues.has_list_error())
    return stuck("the hub's account may not watch its namespaces and queues");
  const LocalQueue* hubs = core_.local_queues().find(key);
  const LocalQueue* theirs = client.local_queues.find(key);
  const DispatchPolicy* policy = policy_for(key, name);
  std::string target = hubs != nullptr ? hubs->cluster_queue : "";
  if (policy != nullptr && client.cluster_queues.find_named(target) == nullptr)
    target = *policy->sync_queue;
  const bool has_target = policy != nullptr && client.cluster_queues.find_named(target) != nullptr;
  if (theirs != nullptr) {
    set_problem(worker, key, "");
    // Its ClusterQueue cannot be changed, so it is made anew.
    const bool is_outdated = hubs == nullptr || (has_target && theirs->cluster_queue != target);
    if (!is_outdated || theirs->meta.label(label::kOrigin) != config_.origin) return {};
    const auto uses_it = [&](const Workload* copy) {
      return copy->spec.queue_name == key.name && !copy->status.finished();
    };
    const bool is_in_use = std::ranges::any_of(client.workloads.all(key.ns), uses_it) ||
                           theirs->status["reservingWorkloads"].integer() > 0 ||
                           theirs->status["pendingWorkloads"].integer() > 0;
    if (is_in_use) return {.wake_after = 10s};
    return {.actions = {remove(kinds::kLocalQueue, theirs->meta, {}, "delete the LocalQueue")}};
  }
  if (policy == nullptr) return stuck("");
  if (!has_target)
    return stuck(fmt::format("it has no ClusterQueue {} or {}", hubs->cluster_queue, target));
  const Namespace* space = client.namespaces.find_named(key.ns);
  if (space == nullptr)
    return {.actions = {
                create_namespace(key.ns, core_.namespaces().find_named(key.ns), config_.origin)}};
  if (space->meta.deleting) return stuck("its namespace is being deleted");
  if (space->meta.label(label::kOrigin) != config_.origin &&
      client.open_namespaces.is_closed(key.ns))
    return stuck(
        "its namespace is not open to the hub, which did not make it. Create the "
        "LocalQueue there yourself");
  Json queue = new_synced(kinds::kLocalQueue, key, config_.origin);
  queue.edit_at("spec.clusterQueue") = target;
  return {.actions = {create(kinds::kLocalQueue, std::move(queue), "create the LocalQueue")}};
}

Plan QueueSync::report(const Key& key) const {
  constexpr size_t kMostNamed = 5;
  const DispatchPolicy* policy = clusters_.policy(key.name);
  if (policy == nullptr) return {};
  std::vector<std::string> problems;
  for (const auto& [name, worker] : workers_) {
    for (const auto& [queue, problem] : worker.problems) {
      if (problem.first == key.name && problems.size() < kMostNamed)
        problems.push_back(fmt::format("{} on {}: {}", queue.text(), name, problem.second));
    }
  }
  Conditions conditions = policy->conditions;
  if (policy->sync_queue) {
    conditions.set(condition::kSynced, problems.empty(), problems.empty() ? "Synced" : "Blocked",
                   problems.empty() ? "No connected worker has refused a namespace or a LocalQueue"
                                    : printable(join(problems, "; ")),
                   hub_.now().wall, policy->meta.generation);
  } else {
    conditions.remove(condition::kSynced);
  }
  if (conditions == policy->conditions) return {};
  return {.actions = {patch_conditions(kinds::kDispatchPolicy, policy->meta, conditions,
                                       "write the Synced condition")}};
}

}  // namespace kferry::clusters
