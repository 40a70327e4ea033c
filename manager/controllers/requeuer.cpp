#include "manager/controllers/requeuer.h"

namespace kferry::manager {

void Requeuer::watch(clusters::RemoteClient& client) {
  const std::string& name = client.cluster.name();
  client.on_queue_change([this, name](const Key& local_queue) { retry_soon(name, local_queue); });
  client.cluster.on_state_change([this, name, &client, before = size_t{0}]() mutable {
    const size_t unlisted_kinds = client.jobs.kinds_with_list_error();
    if (std::exchange(before, unlisted_kinds) > unlisted_kinds) retry_soon(name, {});
  });
  client.cluster_queues.on_change([this](const auto& /*change*/) { on_usage_change(); });
}

void Requeuer::retry_all_rejected() {
  for (const auto& [name, unused] : workers_.all) {
    if (RemoteReconciler* reconciler = workers_.connected(name)) reconciler->rejections().forget();
  }
  retry_soon("", {});
}

void Requeuer::retry_soon(const std::string& worker, const Key& local_queue) {
  to_retry_.emplace(worker, local_queue);
  if (retrying_) return;
  retrying_ = hub_.cluster.loop().after({}, [this] {
    retrying_.reset();
    hub_.core.recheck_workers();
    for (const auto& [its_worker, queue] : std::exchange(to_retry_, {})) {
      for (const Workload* workload : hub_.core.workloads().all(queue.ns)) {
        if (queue.name.empty() || queue == federated_queue_of(*workload))
          retry_if_rejected(*workload, its_worker);
      }
    }
  });
}

void Requeuer::retry_if_rejected(const Workload& workload, const std::string& worker) {
  RemoteStates* states = worker.empty() ? nullptr : &workers_.all.at(worker).states;
  const bool was_refused = states != nullptr && states->find(&workload).refusal;
  if (was_refused) states->of(workload).refusal->retry_at = hub_.cluster.now().steady;
  // Its pass finds out whether the change is one that matters to it.
  if (!was_refused && workload.status.dispatch.rejection == RejectionHistory{}) return;
  hub_.core.enqueue(workload.meta.key);
  workers_.enqueue(workload);
}

void Requeuer::on_usage_change() {
  if (room_timer_) return;
  room_timer_ = hub_.cluster.loop().after(kRoomInterval, [this] {
    room_timer_.reset();
    hub_.core.recheck_workers();
    for (const Key& key : std::exchange(awaiting_room_, {})) hub_.core.enqueue(key);
  });
}

}  // namespace kferry::manager
