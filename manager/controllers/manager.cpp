#include "manager/controllers/manager.h"

namespace kferry::manager {

Manager::Manager(kube::Cluster& hub, core::Controllers& core, const Config& config)
    : stand_ins_(hub, core, config),
      clusters_(hub, core.checks(), config,
                {.on_client = std::bind_front(&Manager::set_client, this),
                 .on_change = [this] { enqueue_all_soon(); },
                 .on_capacity_changed = [this] { requeuer_.retry_all_rejected(); }}),
      deletion_records_(hub, core, clusters_, config),
      hub_{hub, core, clusters_, deletion_records_, stand_ins_, config},
      workers_(clusters_),
      requeuer_(hub_, workers_),
      usage_(hub, core, config),
      budgets_(hub, core, usage_),
      dispatch_(hub_, workers_, requeuer_, usage_),
      orphan_reporter_(hub, {.decide = [this](const Key& key) { return report_orphans(key); }}),
      quota_sync_(hub, core, clusters_, config),
      queue_sync_(hub, core, clusters_, config) {
  core.checks().on_change([this](const auto& /*change*/) { enqueue_all_soon(); });
  hub.on_state_change([this] { enqueue_all_soon(); });
}

void Manager::set_client(const std::string& worker, clusters::RemoteClient* client) {
  Workers::Worker& its = workers_.all[worker];
  its.reconciler.reset();
  queue_sync_.follow(worker, client);
  if (client == nullptr) return;
  its.reconciler = std::make_unique<RemoteReconciler>(
      hub_, *client, its.states, [this, worker] { orphan_reporter_.add({.name = worker}); });
  client->open_namespaces.on_change([this](const std::string& /*ns*/) { enqueue_all_soon(); });
  requeuer_.watch(*client);
  quota_sync_.follow(*client);
}

void Manager::enqueue_all_soon() {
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

void Manager::collect_orphans() {
  for (const auto& [name, unused] : workers_.all) {
    if (RemoteReconciler* reconciler = workers_.connected(name)) reconciler->enqueue_all();
    orphan_reporter_.add({.name = name});
  }
  if (hub_.config.sweep_interval > Duration{})
    sweep_timer_ =
        hub_.cluster.loop().after(hub_.config.sweep_interval, [this] { collect_orphans(); });
}

Plan Manager::report_orphans(const Key& worker) {
  RemoteReconciler* reconciler = workers_.connected(worker.name);
  const MultiKueueCluster* cluster = clusters_.cluster(worker.name);
  if (reconciler == nullptr || cluster == nullptr) return {};
  return reconciler->guard().report(*cluster, hub_.cluster.now().wall);
}

}  // namespace kferry::manager
