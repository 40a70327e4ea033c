// Whether a worker could start a job now, going by its queues' status and what that has yet to
// show. This is only a guide for BestFit: the worker's own answer is what counts.
#pragma once

#include "manager/clusters/remote_client.h"
#include "manager/fleet/room.h"
#include "manager/fleet/unshown_usage.h"

namespace kferry::clusters {

using fleet::FlavorChoice;

class QuotaEstimate {
 public:
  // The listener is told whenever the worker's room may have changed.
  QuotaEstimate(RemoteClient& client, std::function<void()> on_change);

  // These take the hub's Workload, and the admission that it has or is about to have there.
  bool has_room_for(const Workload& hub, const Admission& admission,
                    const FlavorChoice& flavors) const;
  bool could_ever_hold(const Workload& hub, const Admission& admission,
                       const FlavorChoice& flavors) const;
  // Nothing if it has no queue there. `hubs` is its ClusterQueue on the hub.
  std::optional<fleet::Room> room_for(const Workload& hub, const ClusterQueue& hubs,
                                      const scheduler::Listers& listers) const;
  bool draws_on(const Workload& hub, const std::string& pool) const;
  // Our copies that hold quota there, also those that the hub has no more use for.
  std::vector<const Workload*> copies_in(const std::string& pool) const;
  bool may_preempt_for(const Workload& hub) const;
  bool has_checks_for(const Workload& hub) const;
  // When one of our copies last got its first answer.
  SteadyTime answered_at() const { return answered_at_; }
  // Counts it against the worker until its copy has an answer.
  void expect(const Workload& hub, const Admission& admission);
  void cease_to_expect(const Key& workload);

 private:
  struct AssumedUsage {
    Resources expected;
    fleet::UnshownUsage unshown;
  };
  struct Expected {
    std::string queue;
    Resources amounts;
  };

  const ClusterQueue* queue_for(const Workload& hub) const;
  Resources assumed_beside(const Workload& hub, const ClusterQueue& queue) const;
  std::vector<const ClusterQueue*> cohort_of(const ClusterQueue& queue) const;
  void on_copy_event(const kube::Cache<Workload>::Change& change);
  void move(const Admission& admission, bool is_release);
  void report_lapse_later();

  RemoteClient& client_;
  std::function<void()> on_change_;
  SteadyTime last_move_;
  kube::Handle lapse_timer_;
  std::map<std::string, AssumedUsage> assumed_;  // By ClusterQueue.
  std::map<Key, Expected> expected_;
  SteadyTime answered_at_;
};

}  // namespace kferry::clusters
