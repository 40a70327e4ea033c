#include "common/scheduler/scheduling_cycle.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "common/scheduler/entry_order.h"
#include "common/scheduler/flavor_match.h"
#include "common/scheduler/heads.h"
#include "common/scheduler/prefetch.h"

namespace kferry::scheduler {
namespace {

using Mode = Assignment::Mode;

// Takes a queue's claim out of the projected usage while that queue's head is tried: the head is
// the preemptor itself, or goes before it. At the end it adds the claim that the queue has by then.
class WithoutClaim {
 public:
  explicit WithoutClaim(ClusterQueueState& queue) : queue_(queue) {
    if (queue_.claim)
      queue_.node->remove_usage(UsageView::Projected, queue_.claim->assignment->usage);
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): the accounts exist, so nothing is allocated.
  ~WithoutClaim() {
    if (queue_.claim) queue_.node->add_usage(UsageView::Projected, queue_.claim->assignment->usage);
  }
  WithoutClaim(const WithoutClaim&) = delete;
  WithoutClaim& operator=(const WithoutClaim&) = delete;

 private:
  ClusterQueueState& queue_;
};

class SchedulingCycle {
 public:
  SchedulingCycle(const Config& config, const Listers& listers, SchedulerCache& cache)
      : config_(config), listers_(listers), cache_(cache) {}

  CycleResult run(std::span<RootCohort* const> roots) {
    // 1. Assign flavors to each head, against the usage at the start of the cycle.
    for (RootCohort* root : roots) nominate(*root);
    EntryOrder order(entries_, !config_.fair_sharing.empty());

    // 2. What a preemptor has made room for is its own, whoever else may be ahead of it.
    std::vector<const Entry*> preemptors;
    for (const Entry& entry : entries_) {
      if (entry.goes_first) preemptors.push_back(&entry);
    }
    std::ranges::sort(preemptors, std::less(), &Entry::position);
    for (const Entry* entry : preemptors) process(*entry);

    // 3. Each of the others is admitted, preempts, or is found inadmissible.
    while (Entry* entry = order.next()) {
      if (entries_.size() >= kLargeCycle) prefetch_entries(order);
      if (!entry->goes_first) process(*entry);
    }
    for (const auto& [node, usage] : held_back_) node->remove_usage(UsageView::Projected, usage);

    // 4. Skipped heads get another try, unless nothing has happened and it would end the same way.
    if (!progressed_) {
      for (const Entry* entry : skipped_) {
        mark_inadmissible(
            *entry,
            Explanation{"WaitingForQuota",
                        "the cohort's unused quota is kept for a workload that goes first"});
      }
    }
    return {entries_.size() + passed_over_, admitted_some_};
  }

 private:
  void nominate(RootCohort& root) {
    const size_t entries_before = entries_.size();
    Heads heads = take_heads(root, config_, listers_, cache_);
    add_entries(heads.to_try);
    // What the others hold back matters only if one of these could take it.
    if (std::ranges::any_of(std::span(entries_).subspan(entries_before), [](const Entry& each) {
          return each.assignment->mode >= Mode::Preempt;
        })) {
      add_entries(heads.holding_back);
    } else {
      for (const Head& head : heads.holding_back) pass_over(head, active_);
      heads.passed_over += heads.holding_back.size();
    }
    passed_over_ += heads.passed_over;
    progressed_ = progressed_ || heads.passed_over > 0;
    if (entries_.size() == entries_before) return;
    for (const auto& [queue, head] : root.blocked_heads)
      entries_.push_back({queue, head.position, head.assignment});
  }

  void add_entries(std::span<const Head> heads) {
    if (entries_.empty()) entries_.reserve(heads.size());
    for (size_t i = 0; i < heads.size(); ++i) {
      if (heads.size() >= kLargeCycle) prefetch_heads(heads.subspan(i));
      const PendingQueue::Handle handle = heads[i].place->handle;
      Entry entry{
          .queue = heads[i].queue, .position = *handle->second.members.begin(), .handle = handle};
      entry.goes_first = entry.has_claim();
      protected_until_ = WallTime::max();
      entry.assignment = assignment_for(entry);
      if (protected_until_ != WallTime::max()) await_minimum_run_times(entry);
      entries_.push_back(std::move(entry));
    }
  }

  void await_minimum_run_times(Entry& entry) {
    cache_.retry_at(protected_until_, *entry.queue);
    if (entry.assignment->mode >= Mode::Preempt) return;
    Assignment amended = *entry.assignment;
    amended.why.message += ". It may preempt others after their minimum run time";
    entry.assignment = std::make_shared<const SharedAssignment>(std::move(amended));
  }

  AssignmentPtr assignment_for(const Entry& entry) {
    const WithoutClaim without_claim(*entry.queue);
    const Preemptor preemptor = preemptor_of(entry);
    const auto assign = [&] { return memo_.assign(*entry.handle, entry.queue->layout, preemptor); };
    if (!entry.has_claim()) return assign();
    // What its victims freed may put more Pods or another flavor within reach. It takes no further
    // victims for that. Nor does it borrow, if it has been preempted for borrowing before: its
    // victim could then do the same to it, and so on for ever.
    const AssignmentPtr& claimed = entry.queue->claim->assignment;
    const QuotaNode* node = entry.queue->node;
    // A search also finds out when minimum run times end.
    const bool must_search = !node->index || node->index->has_protections() ||
                             memo_.may_fit(*entry.handle, entry.queue->layout, preemptor);
    AssignmentPtr fresh = must_search ? assign() : nullptr;
    if (fresh && fresh->mode == Mode::Fit &&
        (entry.position.info->preempted_by.empty() ||
         fresh->borrow_height <= claimed->borrow_height))
      return fresh;

    const TasAssigner tas(entry.demand(), claimed->admission, listers_);
    if (!node->will_have_room_for(claimed->usage) || !tas.fits(tas_usage_.eventually(node)))
      return fresh ? fresh : assign();
    if (!node->has_room_for(claimed->usage)) return claimed;
    auto placed = std::make_shared<SharedAssignment>(*claimed);
    if (tas.place(placed->admission, tas_usage_.now(node))) placed->mode = Mode::Fit;
    return placed;
  }

  Preemptor preemptor_of(const Entry& entry) {
    return {.queue = entry.node(),
            .spec = entry.spec(),
            .config = config_,
            .uid = entry.position.info->workload->meta.uid,
            .priority = entry.position.priority,
            .queued_since = entry.position.since,
            .has_claim = entry.has_claim(),
            .tas_usage = &tas_usage_,
            .is_copy = entry.position.info->workload->is_copy(),
            .now = cache_.now(),
            .protected_until = &protected_until_};
  }

  void process(const Entry& entry) {
    if (!entry.handle) {
      hold_back_quota(entry);
      return;
    }
    active_.activate(*entry.queue);
    wait_for_node_events(entry);
    const Mode mode = entry.assignment->mode;
    bool decided = true;
    if (mode == Mode::Fit) {
      decided = admit(entry);
    } else if (mode == Mode::Preempt) {
      decided = preempt(entry);
    } else {
      mark_inadmissible(entry, entry.assignment->shared_why);
      if (mode == Mode::NoCandidates) protect_from_borrowers(entry);
      remember_failure(entry);
    }
    if (decided) {
      progressed_ = true;
    } else {
      skipped_.push_back(&entry);
    }
  }

  void wait_for_node_events(const Entry& entry) {
    const auto has_topology = [&](const ResourceGroup& group) {
      return count_tas_flavors(group, listers_) > 0;
    };
    const bool uses_tas = !listers_.topologies.all().empty() &&
                          std::ranges::any_of(entry.spec().groups, has_topology);
    if (uses_tas) active_.wait_for(ClusterEvent::NodeCapacityFreed, *entry.queue);
    if (uses_tas || entry.demand().needs_node_fit)
      active_.wait_for(ClusterEvent::NodesChanged, *entry.queue);
  }

  void mark_inadmissible(const Entry& entry, Explanation why) {
    mark_inadmissible(entry, std::make_shared<const Explanation>(std::move(why)));
  }

  void mark_inadmissible(const Entry& entry, const std::shared_ptr<const Explanation>& why) {
    ClusterQueueState& queue = *entry.queue;
    if (const std::optional<WallTime>& until = entry.demand().holds_until) {
      if (why->is_transient()) {
        cache_.holds.hold(entry, listers_);
        cache_.retry_at(*until, queue);
      } else if (cache_.holds.drop(*entry.position.key)) {
        active_.requeue_cohort(queue);
      }
    }
    // A preemptor that is held up cannot use its claim, and others must be able to.
    if (entry.has_claim() || (entry.spec().strict_fifo && queue.claim)) cache_.drop_claim(queue);
    if (entry.spec().strict_fifo) {
      mark_blocking(entry, *why);
      return;
    }
    queue.pending.mark_inadmissible(*entry.handle, why);
    active_.mark_inadmissible(queue);
  }

  void mark_blocking(const Entry& entry, const Explanation& why) {
    entry.queue->pending.mark_blocking(*entry.handle, why);
    active_.mark_inadmissible(*entry.queue);
  }

  // A hold and a StrictFIFO queue's head affect others, and each try renews them.
  static void remember_failure(const Entry& entry) {
    if (entry.assignment->why.reason != "WaitingForQuota" || entry.demand().holds_until ||
        entry.spec().strict_fifo)
      return;
    (*entry.handle)->second.place->failed = {entry.queue->root->busy_period,
                                             holds_back_quota(entry)};
  }

  // Borrowers must not use up what it could not take back from them.
  static bool holds_back_quota(const Entry& entry) {
    return entry.node().parent != nullptr &&
           entry.spec().preemption.reclaim != PreemptionPolicy::Any;
  }

  void protect_from_borrowers(const Entry& entry) {
    if (!holds_back_quota(entry)) return;
    hold_back_quota(entry);
    if (entry.spec().strict_fifo)
      entry.queue->root->blocked_heads[entry.queue] = {entry.position, entry.assignment};
  }

  // Until the end of the cycle.
  void hold_back_quota(const Entry& entry) {
    QuotaNode& node = entry.node();
    Usage held;
    for (const auto& [key, amount] : entry.assignment->usage) {
      Quantity ceiling = node.quota(key);
      if (entry.assignment->borrow_height > 0) ceiling = ceiling + node.borrowing_limit(key);
      held[key] = std::clamp(ceiling - node.projected(key), Quantity{}, amount);
    }
    node.add_usage(UsageView::Projected, held);
    held_back_.emplace_back(&node, std::move(held));
  }

  // This and preempt() return false if an earlier entry has taken what the assignment counted on.
  bool admit(const Entry& entry) {
    ClusterQueueState& queue = *entry.queue;
    const Assignment& assignment = *entry.assignment;
    if (const WithoutClaim without_claim(queue); !queue.node->has_room_for(assignment.usage))
      return false;
    if (yields_to_claim(entry)) return true;
    Admission admission = admission_for(entry);
    if (assignment.tas_version && *assignment.tas_version != tas_usage_.version()) {
      const TasAssigner tas(entry.demand(), admission, listers_);
      if (!tas.place(admission, tas_usage_.now(queue.node))) return false;
    }
    if (config_.pods_ready.blocks_admission() && !cache_.usage().all_pods_ready()) {
      mark_blocking(entry, {"WaitingForPodsReady",
                            "waiting for all admitted workloads to be in PodsReady condition"});
      active_.wait_for(ClusterEvent::AllPodsReady, queue);
      return true;
    }
    const QueuePosition* first = &entry.position;
    if (!cache_.holds.empty() && !entry.has_claim() && !entry.demand().holds_until)
      first = cache_.holds.first_to_pass(entry, cache_.workloads(), !config_.fair_sharing.empty(),
                                         cache_.now());
    if (first == nullptr) {
      mark_inadmissible(
          entry, Explanation{"WaitingForQuota",
                             "the unused quota is held for a workload that has waited long. One "
                             "with a short enough time limit could use it meanwhile"});
      return true;
    }
    cache_.assume(*first->info, std::move(admission));
    admitted_some_ = true;
    // A preemptor that it went before may need more victims now, and a blocked head may be better
    // off in another flavor.
    if (queue.claim || !queue.root->blocked_heads.empty()) active_.requeue_cohort(queue);
    queue.root->has_new_victims = true;
    return true;
  }

  // It goes before its queue's preemptor. Having been preempted for borrowing, it would be again,
  // and two such queues could take turns for ever.
  static bool would_borrow_what_is_claimed(const Entry& entry) {
    const std::optional<PreemptionClaim>& claim = entry.queue->claim;
    return claim && !entry.has_claim() && !entry.spec().strict_fifo &&
           !entry.position.info->preempted_by.empty() &&
           entry.assignment->borrow_height > claim->assignment->borrow_height &&
           !entry.node().will_have_room_for(entry.assignment->usage);
  }

  bool yields_to_claim(const Entry& entry) {
    if (!would_borrow_what_is_claimed(entry)) return false;
    mark_inadmissible(entry, Explanation{"WaitingForQuota",
                                         "the unused quota is kept for the workload that has "
                                         "preempted for it, which need not borrow"});
    return true;
  }

  static Admission admission_for(const Entry& entry) {
    Admission admission = entry.assignment->admission;
    admission.cluster_queue = entry.queue->key.name;
    return admission;
  }

  bool preempt(const Entry& entry) {
    if (yields_to_claim(entry)) return true;
    const Assignment& assignment = *entry.assignment;
    WorkloadInfo& info = *entry.position.info;
    std::optional<std::vector<WorkerShortfall>> workers;
    if (!entry.has_claim() && (cache_.worker_check || cache_.room_check)) {
      const Admission admission = admission_for(entry);
      if (const std::optional<NoWorker> none =
              cache_.worker_check ? cache_.worker_check(*info.workload, admission) : std::nullopt) {
        cache_.requeue_without_worker(info, assignment, *none);
        return true;
      }
      if (cache_.room_check) workers = cache_.room_check(*info.workload, admission);
    }
    const WithoutClaim without_claim(*entry.queue);
    const TasAssigner tas(entry.demand(), assignment.admission, listers_);
    Preemptor preemptor = preemptor_of(entry);
    if (!tas.empty()) preemptor.tas = &tas;
    std::optional<Preemption> preemption =
        find_victims(preemptor, assignment.usage, assignment.lacking);
    if (!preemption) return false;
    if (workers)
      preemption = find_victims_on(*workers, preemptor, assignment.usage, assignment.lacking);
    if (!preemption) {
      cache_.requeue_without_worker(info, assignment, {"no worker would then have room for it"});
      return true;
    }
    if (!entry.queue->claim && evens_out_shares(*preemption)) {
      if (const ClusterQueueState* first = preemptor_ahead_of(entry)) {
        mark_inadmissible(
            entry,
            Explanation{"WaitingForQuota",
                        fmt::format("{}. ClusterQueue {} has a lower share, and preempts first",
                                    assignment.why.message, first->key.name)});
        return true;
      }
      if (progressed_ && next_cycle_has_head_ahead_of(entry)) return false;
    }

    cache_.preempt(info, entry.assignment, tas, *preemption);
    const size_t count = std::max<size_t>(preemption->victims.size() + preemption->awaited, 1);
    mark_blocking(entry, {"WaitingForPreemptedWorkloads",
                          fmt::format("{}. Pending the preemption of {} workload(s)",
                                      assignment.why.message, count)});
    return true;
  }

  static bool evens_out_shares(const Preemption& preemption) {
    return std::ranges::count(preemption.victims, PreemptionReason::FairSharing, &Victim::reason) >
           0;
  }

  // A queue has no head while its victims stop. If one with a higher share took that time to
  // preempt as well, it would lose what it gained to the first one's next Workload, and a victim
  // would have been stopped for nothing. The end of the claim brings another try.
  const ClusterQueueState* preemptor_ahead_of(const Entry& entry) const {
    const AssumedUsage admitted(entry.node(), entry.assignment->usage);
    for (const auto& [name, other] : cache_.cluster_queues()) {
      if (!other.claim || !may_take_from(other, entry)) continue;
      const Usage& claimed = other.claim->assignment->usage;
      const bool competes = uses_any(claimed, entry.assignment->lacking);
      const AssumedUsage one_more(*other.node, claimed);
      if (competes && has_lower_share(*other.node, entry.node())) return &other;
    }
    return nullptr;
  }

  // The same holds for a queue that has had its one try of this cycle.
  bool next_cycle_has_head_ahead_of(const Entry& entry) const {
    const AssumedUsage admitted(entry.node(), entry.assignment->usage);
    return std::ranges::any_of(entries_, [&](const Entry& each) {
      ClusterQueueState& other = *each.queue;
      return other.is_active && may_take_from(other, entry) && other.pending.next() &&
             has_lower_share(*other.node, entry.node());
    });
  }

  static bool may_take_from(const ClusterQueueState& other, const Entry& entry) {
    return other.node != nullptr && other.node != &entry.node() &&
           &other.node->root() == &entry.node().root() &&
           other.object->spec.preemption.reclaim != PreemptionPolicy::Never;
  }

  const Config& config_;
  const Listers& listers_;
  SchedulerCache& cache_;
  ActiveQueues& active_ = cache_.active();
  AssignmentMemo& memo_ = cache_.assignments();
  const TasUsage& tas_usage_ = cache_.usage().tas();
  std::vector<Entry> entries_;
  std::vector<const Entry*> skipped_;
  std::vector<std::pair<QuotaNode*, Usage>> held_back_;
  WallTime protected_until_;
  size_t passed_over_ = 0;
  bool progressed_ = false;
  bool admitted_some_ = false;
};

}  // namespace

CycleResult run_scheduling_cycle(const Config& config, const Listers& listers,
                                 SchedulerCache& cache, std::span<RootCohort* const> roots) {
  return SchedulingCycle(config, listers, cache).run(roots);
}

}  // namespace kferry::scheduler
