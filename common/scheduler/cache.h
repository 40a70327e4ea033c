// The Workloads and queues that the scheduler knows: which Workload is pending in which queue, and
// which has a reservation.
#pragma once

#include "common/scheduler/active_queues.h"
#include "common/scheduler/assignment_memo.h"
#include "common/scheduler/quota_holds.h"
#include "common/scheduler/usage_tracker.h"

namespace kferry::scheduler {

class SchedulerCache {
 public:
  SchedulerCache(const Config& config, const Listers& listers)
      : config_(config), listers_(listers) {
    if (config.usage_sharing) history_.emplace(*config.usage_sharing);
  }

  // A null Workload was deleted.
  void update(const Key& key, Cached<Workload> workload);
  // Queues pending Workloads again, after their queue, namespace or limits have changed.
  void requeue(const Key& workload);
  void requeue_local_queue(const Key& key);
  // Builds the cohort tree from the listers, and adds every reservation to it. Returns the
  // ClusterQueues whose reason for being inactive has changed.
  std::set<std::string> rebuild();
  void activate(const std::string& queue) { active_.activate(cluster_queue(queue)); }
  void mark_reservations_changed(const std::string& queue);

  // For the Workloads with claims, whose templates and classes may be listed later than they are.
  void recount_domains();
  // Counts the admission from now on, before it is written.
  void assume(WorkloadInfo& info, Admission admission);
  // In readmission.cpp. Decides on every Workload that has unhealthy nodes.
  void replace_failed_nodes();
  // And on every one that awaits a recharge. It keeps its quota meanwhile, and preempts nobody.
  void recharge();
  // And on those whose nodes have been provisioned, if anything has changed since their last try.
  void place_provisioned();
  bool awaits_placement() const { return !to_place_.empty(); }
  void retry_placement() { placement_is_due_ = true; }

  // Marks the victims for eviction, and makes or takes over the claim of the preemptor's queue. The
  // caller must hold a WithoutClaim for that queue.
  void preempt(const WorkloadInfo& preemptor, AssignmentPtr assignment, const TasAssigner& tas,
               const Preemption& chosen);
  // Victims whose eviction is not written yet are spared.
  void drop_claim(ClusterQueueState& queue);

  // No worker could run it like that, so it is queued again as one that may not preempt there.
  void requeue_without_worker(WorkloadInfo& info, const Assignment& assignment,
                              const NoWorker& none);
  // Lets them try again, except for those that wait for their victims.
  std::set<Key> take_without_worker();

  // Tries again the queues that were waiting for that time.
  void set_time(WallTime now);
  WallTime now() const { return now_; }
  void retry_at(WallTime time, const ClusterQueueState& queue) {
    if (time > now_) retries_.emplace(time, queue.key.name);
  }
  std::optional<WallTime> next_retry() const {
    return retries_.empty() ? std::nullopt : std::optional(retries_.begin()->first);
  }

  QuotaHolds holds;
  WorkerCheck worker_check;
  RoomCheck room_check;
  // By preemptor: the worker on which its victims make room, until it has a place.
  std::map<Key, std::string> claimed_workers;

  const WorkloadInfos& workloads() const { return workloads_; }
  const std::map<std::string, ClusterQueueState>& cluster_queues() const { return queues_; }
  const std::map<Key, LocalQueueState>& local_queues() const { return locals_; }
  const CohortTree& cohort_tree() const { return cohort_tree_; }
  // Workloads that may be waiting for an object that they name.
  const std::set<Key>& misconfigured() const { return misconfigured_; }
  UsageTracker& usage() { return usage_; }
  AssignmentMemo& assignments() { return assignments_; }
  ActiveQueues& active() { return active_; }
  // Absent without admission fair sharing.
  std::optional<UsageHistory>& history() { return history_; }
  Changes take_changes() { return changes_.take(); }

 private:
  struct WithoutWorker {
    std::set<std::string> flavors;   // It may not preempt in these.
    std::set<std::string> unusable;  // These had room, and no worker would run it in them.
    std::string why;

    // Passes over one flavor of the assignment. Returns false if there is no other to try.
    bool move_on(std::span<const ResourceGroup> groups, const Assignment& assignment);
  };

  ClusterQueueState& cluster_queue(const std::string& name);
  void put(const Key& key, Cached<Workload> workload);
  void track_follow_ups(const WorkloadInfo& info);
  void set_local_queue(WorkloadInfo& info, const Workload* next);
  void requeue(WorkloadInfo& info);
  void requeue_if_freed(const Reservation& before, ClusterQueueState& its_queue,
                        const WorkloadInfo& after);
  void add(WorkloadInfo& info);
  void add_pending(WorkloadInfo& info);
  void add_reservation(WorkloadInfo& info, const Admission& admission);
  void count_usage(WorkloadInfo& info, const Admission& admission);
  void set_domain_usage(WorkloadInfo& info, decltype(Reservation::domain_usage) usage);
  // Undoes add(), and returns the reservation that it had.
  std::unique_ptr<Reservation> remove(WorkloadInfo& info);
  std::optional<Explanation> why_not_queued(const WorkloadInfo& info,
                                            const LocalQueue* local) const;
  // In replacements.cpp. The Workload that this one is to take over from, if that has quota.
  const WorkloadInfo* replaced_by(const WorkloadInfo& info) const;
  void link_replacement(const Key& key, const Workload* before, const Workload* after);
  void update_replacements_of(const Key& key);
  std::optional<Explanation> why_no_growth(const WorkloadInfo& info) const;
  void mark_victim(const Victim& victim, const WorkloadInfo& preemptor);
  // Null spares the victim.
  void set_preemption(WorkloadInfo& victim, std::unique_ptr<const PendingPreemption> preemption);

  const Config& config_;
  const Listers& listers_;
  AssignmentMemo assignments_{listers_};
  ActiveQueues active_;
  ChangeTracker changes_;
  CohortTree cohort_tree_;
  WorkloadInfos workloads_;
  std::map<std::string, ClusterQueueState> queues_;
  std::map<Key, LocalQueueState> locals_;
  UsageTracker usage_{changes_};
  std::map<Key, WithoutWorker> without_worker_;
  std::set<Key> misconfigured_;
  std::set<Key> with_failed_nodes_;
  std::set<Key> to_recharge_;
  std::set<Key> to_place_;
  bool placement_is_due_ = false;
  std::map<Key, std::set<Key>> replacements_;  // By the Workload that they replace.
  std::optional<UsageHistory> history_;
  WallTime now_;
  std::set<std::pair<WallTime, std::string>> retries_;
  uint64_t last_sequence_ = 0;
};

}  // namespace kferry::scheduler
