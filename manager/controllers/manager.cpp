#include "manager/controllers/manager.h"

#include <algorithm>

namespace kferry::manager {
namespace {

bool changes_spec(const auto& change) {
  return !change.before || !change.after ||
         change.before->meta.generation != change.after->meta.generation;
}

}  // namespace

Manager::Manager(kube::Cluster& hub, core::Controllers& core, const Config& config)
    : stand_ins_(hub, core, config),
      clusters_(hub, core.checks(), config,
                {.on_client = std::bind_front(&Manager::set_client, this),
                 .on_worker_change = std::bind_front(&Manager::enqueue_soon, this),
                 .on_change = [this] { enqueue_all_soon(); },
                 .on_capacity_changed = [this] { requeuer_.forget_rejections(); }}),
      deletion_records_(hub, core, clusters_, config),
      early_offers_(hub, core),
      move_requests_(hub, core.jobs()),
      hub_{hub,        core,          clusters_,      deletion_records_,
           stand_ins_, early_offers_, move_requests_, config},
      workers_(clusters_),
      room_index_(hub_, workers_),
      requeuer_(hub_, workers_, room_index_),
      usage_(hub, core, config),
      budgets_(hub, core, usage_),
      dispatch_(hub_, workers_, room_index_, requeuer_, usage_),
      orphan_reporter_(hub, {.decide = [this](const Key& key) { return report_orphans(key); }}),
      sweep_(hub.loop(), 1,
             [this](const Key& last) -> std::optional<Key> {
               const auto next = workers_.keys.upper_bound(last);
               if (next == workers_.keys.end()) return {};
               collect_orphans_on(next->name);
               return *next;
             }),
      quota_sync_(hub, core, clusters_, config),
      queue_sync_(hub, core, clusters_, config) {
  // Not for its status, which changes with every worker's.
  core.checks().on_change([this](const kube::Cache<AdmissionCheck>::Change& change) {
    if (changes_spec(change)) enqueue_all_soon();
  });
  // A job that had nowhere to fall back to may have now.
  core.local_queues().on_change([this](const kube::Cache<LocalQueue>::Change& change) {
    if (change.after && changes_spec(change) && is_fallback(*change.after)) enqueue_all_soon();
  });
  core.cluster_queues().on_change([this](const kube::Cache<ClusterQueue>::Change& change) {
    if (!hub_.cluster.live() || !change.after || !changes_spec(change)) return;
    for (const LocalQueue* each : hub_.core.local_queues().all()) {
      if (each->cluster_queue == change.key().name && is_fallback(*each)) enqueue_all_soon();
    }
  });
  hub.on_state_change([this] { enqueue_all_soon(); });
  workers_.index.room_changes.on_batch = [this] { room_index_.catch_up_soon(); };
}

bool Manager::is_fallback(const LocalQueue& queue) const {
  return std::ranges::count(clusters_.policies(), queue.meta.key.name,
                            &DispatchPolicy::fallback_queue) > 0;
}

void Manager::set_client(const std::string& worker, clusters::RemoteClient* client) {
  const auto entry = workers_.all.try_emplace(worker).first;
  const std::string& name = entry->first;
  Workers::Worker& its = entry->second;
  workers_.keys.insert({.name = name});
  its.states.on_new = [this, &name](const Key& key) { workers_.index.memories.add(key, name); };
  if (its.reconciler) workers_.index.copies.erase_worker(name);
  workers_.index.room_changes.note(name);
  its.reconciler.reset();
  queue_sync_.follow(name, client);
  if (client == nullptr) return;
  its.reconciler =
      std::make_unique<RemoteReconciler>(hub_, name, *client, its.states, workers_.index,
                                         [this, &name] { orphan_reporter_.add({.name = name}); });
  client->open_namespaces.on_change(
      [this, &name](const std::string& /*ns*/) { enqueue_soon(name); });
  requeuer_.watch(*client);
  quota_sync_.follow(*client);
}

void Manager::enqueue_all_soon() {
  room_index_.forget_rankings();
  if (enqueuing_) return;
  enqueuing_ = hub_.cluster.loop().after({}, [this] {
    enqueuing_.reset();
    if (!hub_.cluster.live()) return;
    dispatch_.enqueue_all();
    quota_sync_.enqueue_all();
    queue_sync_.enqueue_all();
    deletion_records_.enqueue_all();
    collect_orphans();
  });
}

void Manager::enqueue_soon(const std::string& worker) {
  kube::Handle& turn = enqueuing_on_[worker];
  if (turn) return;
  turn = hub_.cluster.loop().after({}, [this, worker, &turn] {
    turn.reset();
    // All are enqueued on recovery.
    if (hub_.cluster.live()) enqueue_on(worker);
  });
}

void Manager::enqueue_on(const std::string& worker) {
  dispatch_.enqueue_for(worker);
  quota_sync_.enqueue_all();
  queue_sync_.enqueue_on(worker);
  deletion_records_.enqueue_all();
  collect_orphans_on(worker);
  const RemoteReconciler* reconciler = workers_.connected(worker);
  if (reconciler == nullptr) return;
  // An earlier attempt may have finished there.
  for (const Key& key : reconciler->workloads()) hub_.core.enqueue(key);
  requeuer_.retry_all_without_a_place();
}

void Manager::collect_orphans() {
  sweep_.start();
  if (hub_.config.sweep_interval > Duration{})
    sweep_timer_ =
        hub_.cluster.loop().after(hub_.config.sweep_interval, [this] { collect_orphans(); });
}

void Manager::collect_orphans_on(const std::string& worker) {
  if (RemoteReconciler* reconciler = workers_.connected(worker)) {
    for (const Key& key : reconciler->workloads()) reconciler->enqueue(key);
  }
  orphan_reporter_.add({.name = worker});
}

Plan Manager::report_orphans(const Key& worker) {
  RemoteReconciler* reconciler = workers_.connected(worker.name);
  const MultiKueueCluster* cluster = clusters_.cluster(worker.name);
  if (reconciler == nullptr || cluster == nullptr) return {};
  return reconciler->guard().report(*cluster, hub_.cluster.now().wall);
}

}  // namespace kferry::manager
