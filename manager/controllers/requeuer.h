// Enqueues the Workloads that workers have rejected or have no room for, and those that have
// nowhere to go from a worker that is being drained, when that may have changed.
#pragma once

#include "common/kube/controller/walk.h"
#include "manager/controllers/room_index.h"

namespace kferry::manager {

class Requeuer {
 public:
  static constexpr Duration kRoomInterval = 500ms;

  Requeuer(const Hub& hub, Workers& workers, RoomIndex& room);

  void watch(clusters::RemoteClient& client);
  // After an edit of the rules, which outdates all that workers have said.
  void forget_rejections();
  // Those that are rejected, and those that block a drain.
  void retry_all_without_a_place();
  void retry_if_rejected(const Workload& workload);
  // It waits in some workers' queues, and would go to another that had room for its size.
  void await_room(const Workload& workload, RoomIndex::SizePtr size);

 private:
  // The first in their own queues go first.
  using Place = std::tuple<int64_t, WallTime, Key>;

  static Place place_of(const Workload& workload);
  // For the Workloads of one LocalQueue, or with the empty key of all.
  void retry_soon(const std::string& worker, const Key& local_queue);
  void end_refusals(const std::string& worker, const Key& local_queue);
  void on_usage_change();
  void offer_room(const std::optional<Place>& after);

  const Hub& hub_;
  Workers& workers_;
  RoomIndex& room_;
  std::set<std::pair<std::string, Key>> to_retry_;
  std::set<Key> rejected_;
  kube::Walk rejected_walk_;
  std::set<Key> blocking_drain_;
  kube::Walk blocking_drain_walk_;
  std::map<Place, RoomIndex::SizePtr> awaiting_room_;
  bool has_usage_changed_ = false;
  kube::Handle retrying_;
  kube::Handle room_timer_;
};

}  // namespace kferry::manager
