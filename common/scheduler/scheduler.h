// Decides who gets quota and who loses it. It is told of every change, and does no I/O.
//
// Its decisions wait here until a Workload's status shows them. An admission counts against quota
// from the moment that it is decided, so a write that is slow or fails can never oversubscribe, and
// a preemption stands, through any conflict, for as long as the reservation that it is against.
#pragma once

#include <memory>
#include <set>

#include "common/scheduler/decision.h"
#include "common/scheduler/pending_queue.h"
#include "common/scheduler/usage.h"

namespace kferry::scheduler {

class QuotaNode;
class SchedulerCache;

// Is told of the scheduler's passes, so that they can be timed from outside: it reads no clock.
class PassObserver {
 public:
  virtual ~PassObserver() = default;

  virtual void pass_begins() = 0;
  // Only if the pass has tried some Workload.
  virtual void pass_ends(bool admitted_some) = 0;
  // Before it is written, which it may never be.
  virtual void preemption_decided(const Key& victim, const PendingPreemption& preemption) = 0;
};

// It may be read on one other thread.
struct PendingWorkload {
  Cached<Workload> workload;
  QueuePosition position;  // Without its key.
  double score = 0;        // Its LocalQueue's, under admission fair sharing.
  Key local_queue;

  bool operator<(const PendingWorkload& other) const {
    if (score != other.score) return score < other.score;
    if (position < other.position || other.position < position) return position < other.position;
    return workload->meta.key < other.workload->meta.key;
  }
};

// The first of some Workloads with equal demands, which wait for others to free quota.
struct WaitingHead {
  const Workload* workload = nullptr;
  const ClusterQueue* queue = nullptr;
  std::string root;  // The path of its cohort tree's root, which may be the queue.
  Usage need;
};

class Scheduler {
 public:
  template <typename T>
  using Ptr = std::shared_ptr<const T>;

  explicit Scheduler(const Config& config);
  ~Scheduler();

  // A null object was deleted.
  void update(const Key& key, Cached<Workload> workload);
  void update(const Key& key, const Ptr<ClusterQueue>& queue);
  void update(const Key& key, const Ptr<LocalQueue>& queue);
  void update(const Key& key, const Ptr<Cohort>& cohort);
  void update(const Key& key, Ptr<ResourceFlavor> flavor);
  void update(const Key& key, Ptr<AdmissionCheck> check);
  void update(const Key& key, const Ptr<Namespace>& space);
  void update(const Key& key, Ptr<LimitRange> range);
  void update(const Key& key, Ptr<RuntimeClass> runtime);
  void update(const Key& key, Ptr<Topology> topology);
  void update(const Key& key, Ptr<fit::Node> node);
  void update(const Key& key, Ptr<ClaimTemplate> claim_template);
  void update(const Key& key, const Ptr<DeviceClass>& device_class);
  void update_slice(const ResourceSlice* before, const ResourceSlice* after);
  void update_reference(const Kind& kind, const Key& key, bool exists);
  void set_has_autoscaler(bool has_one);
  void set_scheduler_profiles(SchedulerProfiles profiles);
  // Returns whether that has freed room on a node. Pods come and go too often to try again for
  // each, so nothing is done about it before on_node_capacity_freed().
  bool update_pod(const fit::Pod* before, const Ptr<fit::Pod>& after);
  void on_node_capacity_freed();
  void update_priority_class(const Kind& kind, const Key& key, Ptr<PriorityClass> priority);

  // From now on a ClusterQueue admits only while it, and all that it names, has its finalizer.
  void require_finalizers() { requires_finalizers_ = true; }
  // With an empty message, there is no refusal any more.
  void set_finalizer_error(const Kind& kind, const Key& key, const std::string& message);

  // On a hub: whether some worker could run a Workload, which is asked before it preempts.
  void set_worker_check(WorkerCheck check);
  // Asks again for those that had none. Returns whether there are any.
  bool recheck_workers();

  void set_room_check(RoomCheck check);
  // By preemptor: the worker on which its victims make room, until it has a place.
  const std::map<Key, std::string>& claimed_workers() const;

  // Holds and minimum run times go by this.
  void set_time(WallTime now);
  // When the time alone will next make a difference.
  std::optional<WallTime> next_retry() const;

  // Runs whole scheduling cycles until it has made `budget` tries. Returns whether there is more to
  // do.
  bool schedule(size_t budget);
  // It must live for as long as schedule() and take_changes() are called.
  void set_observer(PassObserver& observer) { observer_ = &observer; }

  const Listers& listers() const { return listers_; }
  const SchedulerCache& cache() const { return *cache_; }
  const Decision& decision(const Key& workload);
  // About the Pods that an elastic Workload has no quota for.
  const Decision& growth_decision(const Key& workload);
  // What a Workload that is not here would be told if it came, unless waiting could help it.
  std::optional<std::string> why_refused(const Workload& workload);
  const QueueUsage& cluster_queue_usage(const std::string& name);
  // Those that wait for its quota, whether they fit or not. Sorting them is left to the caller.
  std::vector<PendingWorkload> pending_in(const std::string& cluster_queue);
  // Those of the federated queues in which later Workloads may go first.
  std::vector<WaitingHead> waiting_heads();
  // The smaller has the better right to more quota: its queue's share, and then its past usage.
  std::pair<double, double> fair_standing(const Workload& workload);
  // In no order.
  std::vector<Cached<Workload>> workloads() const;
  // What each ClusterQueue with reservations holds.
  std::map<std::string, Usage> reserved_by_queue() const;
  // Whether some reservation, written or only decided, is in this flavor.
  bool is_charged(const std::string& flavor) const;
  const QueueUsage& local_queue_usage(const Key& key);
  // Under admission fair sharing: takes a sample if one is due. Gives the time of the next as well.
  std::pair<std::shared_ptr<const PastUsage>, WallTime> sample_usage(const LocalQueue& queue,
                                                                     WallTime now);
  // Nothing without fair sharing.
  std::optional<int64_t> cluster_queue_share(const std::string& name);
  std::optional<int64_t> cohort_share(const std::string& name);
  Changes take_changes();

 private:
  // Changes to queues are applied together, before anything is read or decided. A start with
  // thousands of queues would otherwise rebuild everything once for each.
  void sync();
  void sync_cluster_queues();
  void check_finalizers(const ClusterQueue& queue);
  // Without a namespace, those of all.
  void mark_local_queues(const std::string& ns = "");
  void mark_misconfigured(const std::string& ns);
  void on_nodes_changed();
  std::optional<int64_t> share_of(const QuotaNode* node) const;

  const Config& config_;
  Listers listers_;
  std::unique_ptr<SchedulerCache> cache_;
  PassObserver* observer_ = nullptr;
  bool requires_finalizers_ = false;
  bool structure_changed_ = false;
  bool devices_changed_ = false;
  std::set<std::string> stale_queues_;
  std::set<Key> stale_locals_;
  std::set<Key> stale_workloads_;
  Changes changed_objects_;
};

}  // namespace kferry::scheduler
