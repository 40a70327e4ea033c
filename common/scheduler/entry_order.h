// The order in which the first Workloads of several queues are processed in one scheduling cycle.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "common/scheduler/queue_state.h"

namespace kferry::scheduler {

// The first Workload of a queue.
struct Entry {
  ClusterQueueState* queue = nullptr;
  QueuePosition position;
  AssignmentPtr assignment;
  // Absent for a BlockedHead, which is not tried and only has quota held back for it.
  std::optional<PendingQueue::Handle> handle;
  bool goes_first = false;

  QuotaNode& node() const { return *queue->node; }
  const ClusterQueueSpec& spec() const { return queue->object->spec; }
  const Demand& demand() const { return (*handle)->first; }
  bool has_claim() const {
    return queue->claim && queue->claim->equivalence_class == &(*handle)->second;
  }
};

// Whoever borrows less goes first, and then priority and age decide. Under fair sharing, whoever
// would have the lower share does, at each level of the tree; since an admission changes the shares
// of the cohorts above it, the order is found one entry at a time.
class EntryOrder {
 public:
  EntryOrder(std::span<Entry> entries, bool fair_sharing);

  // Null after the last.
  Entry* next();
  // A guess at the one that comes after so many others, or null.
  const Entry* peek(size_t others) const {
    return others < top_.size() ? top_[top_.size() - 1 - others].entry : nullptr;
  }

 private:
  // The smaller goes first.
  struct SortKey {
    int borrowing = 0;
    Share share;
    Entry* entry = nullptr;

    bool operator<(const SortKey& other) const;
  };

  // The members of one cohort that have entries. A queue's share depends on itself alone, so the
  // queues are sorted once.
  struct CohortEntries {
    std::deque<SortKey> queues;
    std::vector<const QuotaNode*> cohorts;
  };

  CohortEntries& members_of(const QuotaNode& cohort);
  static SortKey sort_key_of(Entry& entry, const QuotaNode& at);
  Entry* best_under(const QuotaNode& cohort) const;
  void push_best_of(const QuotaNode& root);

  // Empty without fair sharing.
  std::map<const QuotaNode*, CohortEntries> by_cohort_;
  // Entries that are in no cohort's list, and the best of each tree but the one that was served
  // last. The last goes first.
  std::vector<SortKey> top_;
  const QuotaNode* last_tree_ = nullptr;
};

}  // namespace kferry::scheduler
