// The pending Workloads for which quota is held as it becomes free, and whom that keeps waiting.
// Who gets a hold is a hub's decision, which it stores on the Workload or on its copy.
#pragma once

#include "common/scheduler/entry_order.h"

namespace kferry::scheduler {

// What it would be charged in the first flavors that could ever hold it.
Usage usage_in_first_flavors(const Demand& demand, const ClusterQueueState& queue,
                             const Listers& listers);

class QuotaHolds {
 public:
  // From when it is queued, so that nobody who is tried before it takes what has been saved up.
  void hold(const WorkloadInfo& info, const Listers& listers);
  // The entry has been tried, and must wait.
  void hold(const Entry& entry, const Listers& listers);
  // Returns whether it had a hold.
  bool drop(const Key& workload) { return !holds_.empty() && holds_.erase(workload) > 0; }
  bool empty() const { return holds_.empty(); }

  // For an entry that fits: the first Workload of its class that no hold keeps waiting, or null.
  const QueuePosition* first_to_pass(const Entry& entry, const WorkloadInfos& workloads,
                                     bool shares_fairly, WallTime now) const;

 private:
  struct Holder {
    const WorkloadInfo* info = nullptr;
    WallTime until;
    Usage need;
    bool needs_nodes = false;  // Spare quota is then no proof of spare room.
  };

  static bool applies(const Holder& holder, const Entry& entry, bool shares_fairly);

  std::map<Key, Holder> holds_;
};

}  // namespace kferry::scheduler
