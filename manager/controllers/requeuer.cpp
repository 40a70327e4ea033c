#include "manager/controllers/requeuer.h"

#include <utility>

namespace kferry::manager {

Requeuer::Requeuer(const Hub& hub, Workers& workers, RoomIndex& room)
    : hub_(hub),
      workers_(workers),
      room_(room),
      rejected_walk_(
          hub.cluster.loop(), rejected_,
          [this](const Key& key) { retry_if_rejected(*hub_.core.workloads().find(key)); }),
      blocking_drain_walk_(hub.cluster.loop(), blocking_drain_,
                           [this](const Key& key) { hub_.core.enqueue(key); }) {
  hub.core.workloads().on_change([this](const kube::Cache<Workload>::Change& change) {
    const auto& [before, after] = std::tie(change.before, change.after);
    if (before && !awaiting_room_.empty()) awaiting_room_.erase(place_of(*before));
    if (after && after->status.dispatch.rejection != RejectionHistory{}) {
      rejected_.insert(change.key());
    } else {
      rejected_.erase(change.key());
    }
    if (after && after->status.dispatch.cause == DispatchCause::BlocksDrain) {
      blocking_drain_.insert(change.key());
    } else {
      blocking_drain_.erase(change.key());
    }
  });
}

void Requeuer::retry_all_without_a_place() {
  if (!rejected_.empty()) rejected_walk_.start();
  if (!blocking_drain_.empty()) blocking_drain_walk_.start();
}

void Requeuer::watch(clusters::RemoteClient& client) {
  const std::string& name = client.cluster.name();
  client.on_queue_change([this, name](const Key& local_queue) { retry_soon(name, local_queue); });
  client.cluster.on_state_change([this, name, &client, before = size_t{0}]() mutable {
    const size_t unlisted_kinds = client.jobs.kinds_with_list_error();
    if (std::exchange(before, unlisted_kinds) > unlisted_kinds) retry_soon(name, {});
    on_usage_change();
  });
  client.cluster_queues.on_change([this](const auto& /*change*/) { on_usage_change(); });
}

void Requeuer::forget_rejections() {
  for (const auto& [name, worker] : workers_.all) {
    if (worker.reconciler) worker.reconciler->rejections().forget();
  }
  retry_soon("", {});
  on_usage_change();
}

void Requeuer::retry_soon(const std::string& worker, const Key& local_queue) {
  to_retry_.emplace(worker, local_queue);
  if (retrying_) return;
  retrying_ = hub_.cluster.loop().after({}, [this] {
    retrying_.reset();
    hub_.core.recheck_workers();
    for (const auto& [its_worker, queue] : std::exchange(to_retry_, {})) {
      if (!its_worker.empty()) end_refusals(its_worker, queue);
    }
    retry_all_without_a_place();
  });
}

void Requeuer::end_refusals(const std::string& worker, const Key& local_queue) {
  for (auto& [key, state] : workers_.all.at(worker).states.by_workload) {
    const Workload* workload = state.refusal ? hub_.early_offers.find(key) : nullptr;
    if (workload == nullptr ||
        (!local_queue.name.empty() && local_queue != federated_queue_of(*workload)))
      continue;
    state.refusal->retry_at = hub_.cluster.now().steady;
    hub_.core.enqueue(key);
    workers_.enqueue(*workload);
  }
}

// Its pass finds out whether the change is one that matters to it.
void Requeuer::retry_if_rejected(const Workload& workload) {
  if (!rejected_.contains(workload.meta.key)) return;
  hub_.core.enqueue(workload.meta.key);
  workers_.enqueue(workload);
}

Requeuer::Place Requeuer::place_of(const Workload& workload) {
  return {-workload.spec.priority, workload.waiting_since(), workload.meta.key};
}

void Requeuer::await_room(const Workload& workload, RoomIndex::SizePtr size) {
  if (size) awaiting_room_[place_of(workload)] = std::move(size);
}

void Requeuer::on_usage_change() {
  has_usage_changed_ = true;
  if (room_timer_) return;
  room_timer_ = hub_.cluster.loop().after(kRoomInterval, [this] {
    has_usage_changed_ = false;
    hub_.core.recheck_workers();
    offer_room({});
  });
}

// A few at a time, since those may take all the room that there is.
void Requeuer::offer_room(const std::optional<Place>& after) {
  constexpr size_t kMostEnqueued = 32;
  constexpr size_t kMostRead = 4096;
  constexpr Duration kForTheirPasses = 10ms;
  auto next = after ? awaiting_room_.upper_bound(*after) : awaiting_room_.begin();
  for (size_t read = 0, enqueued = 0; next != awaiting_room_.end(); ++next) {
    if (!room_.ranking(*next->second).empty()) {
      hub_.core.enqueue(std::get<Key>(next->first));
      ++enqueued;
    }
    if (++read < kMostRead && enqueued < kMostEnqueued) continue;
    room_timer_ = hub_.cluster.loop().after(kForTheirPasses,
                                            [this, last = next->first] { offer_room(last); });
    return;
  }
  room_timer_.reset();
  if (has_usage_changed_) on_usage_change();
}

}  // namespace kferry::manager
