// Which ClusterQueues the next scheduling cycle has to try, and what the others are waiting for.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "common/scheduler/queue_state.h"

namespace kferry::scheduler {

// By name, since the order of their addresses differs from run to run.
struct QueueOrder {
  bool operator()(const ClusterQueueState* a, const ClusterQueueState* b) const {
    return a->key < b->key;
  }
};
using QueueSet = std::set<ClusterQueueState*, QueueOrder>;

// A StrictFIFO queue's first Workload, for which others must leave quota as it becomes free.
struct BlockedHead {
  QueuePosition position;
  AssignmentPtr assignment;
};

// The queues under one root, among which freed quota can move. A queue in no cohort has its own.
struct RootCohort {
  std::vector<ClusterQueueState*> active;
  std::vector<ClusterQueueState*> with_inadmissible;
  std::map<ClusterQueueState*, BlockedHead, QueueOrder> blocked_heads;
  // A new number each time that it gets an active queue after having had none. Never 0.
  uint64_t busy_period = 0;
  bool requeue = false;
  // An admission can make a queue a borrower, or raise its share. The Workloads that found no
  // victims are tried again once nothing else is left.
  bool has_new_victims = false;
  bool is_listed = false;  // In ActiveQueues::active_roots_.
};

// What, other than freed quota, can make an inadmissible Workload fit.
enum class ClusterEvent { NodesChanged, NodeCapacityFreed, AllPodsReady };

class ActiveQueues {
 public:
  // When the cohort tree is rebuilt, all is forgotten and every queue is added again.
  void clear();
  void add(ClusterQueueState& queue);

  void activate(ClusterQueueState& queue);
  // Retries the inadmissible Workloads of all queues under this one's root. That happens at the
  // start of the next cycle, when no assignment is in progress.
  void requeue_cohort(ClusterQueueState& queue);
  void mark_inadmissible(ClusterQueueState& queue);
  // Only if it is that Workload.
  void drop_blocked_head(ClusterQueueState& queue, const Key* workload);

  void wait_for(ClusterEvent event, ClusterQueueState& queue) { waiting(event).insert(&queue); }
  bool is_awaited(ClusterEvent event) { return !waiting(event).empty(); }
  void on_event(ClusterEvent event);

  // The roots that have active queues, in the order in which they became active.
  const std::deque<RootCohort*>& roots() const { return active_roots_; }
  // Starts a cycle for this root. Its queues are not active any more.
  std::vector<ClusterQueueState*> pop(RootCohort& root);
  void drop_idle_roots();

 private:
  void requeue_reclaimers(RootCohort& root);
  QueueSet& waiting(ClusterEvent event) { return waiting_[static_cast<size_t>(event)]; }

  std::map<const QuotaNode*, RootCohort> roots_;
  std::deque<RootCohort*> active_roots_;
  std::array<QueueSet, 3> waiting_;
  uint64_t busy_periods_ = 0;
};

}  // namespace kferry::scheduler
