// Collects the Workloads and queues whose status has to be written again.
#pragma once

#include <memory>
#include <utility>

#include "common/scheduler/queue_state.h"

namespace kferry::scheduler {

class ChangeTracker {
 public:
  void mark(WorkloadInfo& info) { mark(info.changed_in, *info.key, changes_.workloads); }
  void mark(ClusterQueueState& queue) {
    mark(queue.changed_in, queue.key, changes_.cluster_queues);
  }
  void mark(LocalQueueState& local) { mark(local.changed_in, local.key, changes_.local_queues); }

  // Records why a Workload waits, and marks it if that is new.
  void explain(WorkloadInfo& info, const Explanation& why) {
    if (info.decision.wait && *info.decision.wait == why) return;
    if (!last_explanation_ || *last_explanation_ != why)
      last_explanation_ = std::make_shared<const Explanation>(why);
    info.decision.wait = last_explanation_;
    mark(info);
  }

  void explain(WorkloadInfo& info, const std::shared_ptr<const Explanation>& why) {
    if (info.decision.wait == why) return;
    if (!info.decision.wait || *info.decision.wait != *why) mark(info);
    info.decision.wait = why;
  }

  Changes take() {
    ++batch_;
    return std::exchange(changes_, {});
  }

 private:
  void mark(uint64_t& changed_in, const Key& key, std::vector<Key>& keys) const {
    if (std::exchange(changed_in, batch_) != batch_) keys.push_back(key);
  }

  Changes changes_;
  // Counts the calls of take(), so that each object is listed once between two of them.
  uint64_t batch_ = 1;
  std::shared_ptr<const Explanation> last_explanation_;
};

}  // namespace kferry::scheduler
