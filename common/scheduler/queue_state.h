// What the scheduler keeps for each Workload and queue. SchedulerCache owns these records and
// writes them, except where a comment names another class.
#pragma once

#include "common/api/large_key_map.h"
#include "common/scheduler/assignment.h"
#include "common/scheduler/decision.h"
#include "common/scheduler/pending_queue.h"

namespace kferry::scheduler {

struct RootCohort;

// What a preemptor is promised while its victims stop.
struct PreemptionClaim {
  const Key* preemptor = nullptr;
  const PendingQueue::EquivalenceClass* equivalence_class = nullptr;
  AssignmentPtr assignment;
  std::vector<std::pair<Key, PreemptionReason>> victims;
};

struct ClusterQueueState {
  Key key;
  PendingQueue pending;
  std::optional<Explanation> inactive;
  std::optional<PreemptionClaim> claim;
  // Counts the changes to what its claim takes, and (UsageTracker) to its reservations.
  uint64_t usage_version = 0;
  // These are null while there is no such ClusterQueue. Only the object's spec is kept current.
  std::shared_ptr<const ClusterQueue> object;
  QuotaNode* node = nullptr;
  size_t layout = 0;  // See AssignmentMemo.

  RootCohort* root = nullptr;     // ActiveQueues
  bool is_active = false;         // ActiveQueues
  bool has_inadmissible = false;  // ActiveQueues
  uint64_t changed_in = 0;        // ChangeTracker
  Reservations reservations;      // UsageTracker
  QueueUsage usage;               // UsageTracker
};

struct LocalQueueState {
  Key key;
  std::set<WorkloadInfo*> workloads;
  QueueUsage usage;         // UsageTracker
  uint64_t changed_in = 0;  // ChangeTracker
};

struct WorkloadInfo {
  const Key* key = nullptr;
  Cached<Workload> workload;
  Decision decision;  // ChangeTracker sets `wait`.
  QueuePosition position;
  std::vector<std::string> preempted_by;  // See Reservation.

  // Exactly what was counted for it, so that the same can be subtracted again.
  bool is_pending = false;
  LocalQueueState* local = nullptr;
  ClusterQueueState* queue = nullptr;
  std::optional<PendingQueue::Handle> handle;
  std::unique_ptr<Reservation> reservation;
  bool admitted = false;  // This and `unready` count only with a reservation.
  bool unready = false;

  uint64_t changed_in = 0;  // ChangeTracker

  bool has_claim() const { return queue && queue->claim && queue->claim->preemptor == key; }
};

using WorkloadInfos = LargeKeyMap<WorkloadInfo>;

}  // namespace kferry::scheduler
