#include "common/scheduler/cache.h"

#include <algorithm>

#include "common/api/budget.h"
#include "common/api/dispatch_state.h"
#include "common/api/names.h"
#include "common/scheduler/eligibility.h"
#include "common/scheduler/growth.h"

namespace kferry::scheduler {
namespace {

// Most new versions of a pending Workload only show why it waits.
bool changes_nothing(const WorkloadInfo& info, const Workload& next, const Config& config) {
  const Workload& last = *info.workload;
  if (last.status.admission || next.status.admission) return false;
  if (last.meta.uid != next.meta.uid || last.meta.generation != next.meta.generation) return false;
  if (!wants_quota(last) || !wants_quota(next)) return false;
  return last.status.reclaimable_pods == next.status.reclaimable_pods &&
         last.preemption_gated == next.preemption_gated &&
         last.holds_quota_until() == next.holds_quota_until() &&
         admission_gates_of(last) == admission_gates_of(next) &&
         last.status.dispatch.rejection == next.status.dispatch.rejection &&
         queued_since(next, config) == info.position.since;
}

// Whether the next version has a reservation that this scheduler did not decide on.
bool is_admitted_by_another(const WorkloadInfo& info, const Workload& next) {
  if (!info.workload || info.workload->meta.uid != next.meta.uid) return false;
  if (!next.status.reserved() || next.status.evicted()) return false;
  const bool was_pending = info.handle && !info.decision.admission;
  return was_pending || info.decision.is_late_admission;
}

// Whether a preemption that was decided against one version still applies to the next.
bool is_same_reservation(const Workload& before, const Workload& after) {
  const WorkloadStatus& was = before.status;
  const WorkloadStatus& is = after.status;
  if (before.meta.uid != after.meta.uid || before.spec.priority != after.spec.priority)
    return false;
  if (!is.reserved() || is.evicted() || was.evictions != is.evictions) return false;
  // The earlier version may be from before our own admission was written.
  if (!was.admission) return true;
  return was.admission == is.admission && was.reserved_since() == is.reserved_since();
}

// Of the decisions about one version, only a preemption can carry over to the next.
void reset_decision(WorkloadInfo& info, const Workload* next) {
  auto preemption = std::exchange(info.decision, {}).preemption;
  if (!preemption || next == nullptr) return;
  const bool from_other_queue = preemption->reason != name_of(PreemptionReason::InClusterQueue);
  if (is_same_reservation(*info.workload, *next)) {
    info.decision.preemption = std::move(preemption);
  } else if (next->status.evicted() && from_other_queue) {
    info.preempted_by.push_back(preemption->preemptor_uid);
  }
}

void update_position(WorkloadInfo& info, const Config& config) {
  const Workload& workload = *info.workload;
  const WallTime since = queued_since(workload, config);
  const bool keeps_place = info.position.key != nullptr && since <= info.position.since;
  const uint64_t arrival = keeps_place ? info.position.arrival : workload.meta.version;
  info.position = {workload.spec.priority, since, arrival, info.key, &info};
}

bool frees_something(const Reservation& before, const Reservation* after) {
  return after == nullptr || after->usage != before.usage || after->priority != before.priority ||
         (before.evicting && !after->evicting);
}

bool may_be_over_quota(const WorkloadInfo& info) {
  const QuotaNode* node = info.queue->node;
  if (node == nullptr || !info.reservation->domain_usage.empty()) return true;
  return std::ranges::any_of(info.reservation->usage, [&](const auto& each) {
    return each.second.positive() && node->available(UsageView::Current, each.first) < Quantity{};
  });
}

}  // namespace

void SchedulerCache::put(const Key& key, Cached<Workload> workload) {
  auto& stored = workloads_.entry(key);
  WorkloadInfo& info = stored.second;
  info.key = &stored.first;
  if (info.workload && workload && changes_nothing(info, *workload, config_)) {
    info.workload = std::move(workload);
    return;
  }
  const bool admitted_by_another = workload && is_admitted_by_another(info, *workload);

  // The last version is taken out whole, and the next one added.
  ClusterQueueState* const last_queue = info.queue;
  const std::unique_ptr<Reservation> last_reservation = remove(info);
  reset_decision(info, workload.get());
  without_worker_.erase(key);
  if (!workload || !workload->status.reserved() || workload->status.admitted() ||
      workload->status.evicted())
    claimed_workers.erase(key);
  if (history_ && last_reservation) {
    const bool is_admitted = workload && workload->status.admitted();
    if (is_admitted || !workload || !workload->status.reserved())
      history_->settle(info.local->key, key, is_admitted);
  }
  link_replacement(key, info.workload.get(), workload.get());
  set_local_queue(info, workload.get());
  info.workload = std::move(workload);
  if (info.workload) {
    update_position(info, config_);
    add(info);
    info.decision.is_late_admission = admitted_by_another && may_be_over_quota(info);
  }
  if (info.reservation && last_reservation) info.reservation->sequence = last_reservation->sequence;
  track_follow_ups(info);
  if (last_reservation) requeue_if_freed(*last_reservation, *last_queue, info);
  if (usage_.all_pods_ready()) active_.on_event(ClusterEvent::AllPodsReady);
  if (!info.workload) workloads_.erase(key);
}

void SchedulerCache::requeue_if_freed(const Reservation& before, ClusterQueueState& its_queue,
                                      const WorkloadInfo& after) {
  const bool freed = frees_something(before, after.reservation.get());
  if (freed || after.queue != &its_queue) active_.requeue_cohort(its_queue);
  if (before.domain_usage.empty()) return;
  if (!freed && after.reservation->domain_usage == before.domain_usage) return;
  active_.on_event(ClusterEvent::NodeCapacityFreed);
  retry_placement();
}

void SchedulerCache::set_local_queue(WorkloadInfo& info, const Workload* next) {
  if (LocalQueueState* const before = info.local) {
    if (next != nullptr && before->key.name == next->spec.queue_name) return;
    before->workloads.erase(&info);
    if (before->workloads.empty()) locals_.erase(Key(before->key));
    info.local = nullptr;
  }
  if (next == nullptr) return;
  const Key key{info.key->ns, next->spec.queue_name};
  info.local = &locals_.try_emplace(key, key).first->second;
  info.local->workloads.insert(&info);
}

void SchedulerCache::requeue(WorkloadInfo& info) {
  changes_.mark(info);
  if (info.reservation) return;
  info.workload.while_unpacked([&] {
    remove(info);
    info.decision = {};
    add(info);
  });
}

void SchedulerCache::requeue(const Key& workload) {
  if (const auto found = workloads_.find(workload); found != workloads_.end())
    requeue(found->second);
}

void SchedulerCache::requeue_local_queue(const Key& key) {
  const auto local = locals_.find(key);
  if (local == locals_.end()) return;
  // In queue order, since that of their addresses differs from run to run.
  std::vector<WorkloadInfo*> sorted(local->second.workloads.begin(), local->second.workloads.end());
  std::ranges::sort(sorted, std::less(), &WorkloadInfo::position);
  for (WorkloadInfo* info : sorted) requeue(*info);
}

// A flavor that is alone in its group is needed with whichever flavors are tried next.
bool SchedulerCache::WithoutWorker::move_on(std::span<const ResourceGroup> groups,
                                            const Assignment& assignment) {
  for (const auto& [usage, passed_over] :
       {std::pair{&assignment.lacking, &flavors}, {&assignment.usage, &unusable}}) {
    for (const ResourceGroup& group : groups) {
      const auto untried = std::ranges::count_if(group.flavors, [&](const FlavorQuotas& each) {
        return !flavors.contains(each.flavor) && !unusable.contains(each.flavor);
      });
      for (const auto& [key, amount] : *usage) {
        const bool is_in_group = std::ranges::count(group.covered, key.resource()) > 0;
        if (untried > 1 && is_in_group && passed_over->insert(key.flavor()).second) return true;
      }
    }
  }
  return false;
}

void SchedulerCache::requeue_without_worker(WorkloadInfo& info, const Assignment& assignment,
                                            const NoWorker& none) {
  WithoutWorker& tried = without_worker_[*info.key];
  tried.why = none.why;
  const std::vector<ResourceGroup>& groups = info.queue->object->spec.groups;
  if (!none.is_final || !tried.move_on(groups, assignment)) {
    tried.unusable.clear();
    for (const ResourceGroup& group : groups) {
      for (const FlavorQuotas& each : group.flavors) tried.flavors.insert(each.flavor);
    }
  }
  requeue(info);
}

void SchedulerCache::set_time(WallTime now) {
  now_ = now;
  while (!retries_.empty() && retries_.begin()->first <= now) {
    const auto queue = queues_.find(retries_.extract(retries_.begin()).value().second);
    if (queue != queues_.end()) active_.requeue_cohort(queue->second);
  }
}

std::set<Key> SchedulerCache::take_without_worker() {
  std::set<Key> taken;
  std::erase_if(without_worker_, [&](const auto& each) {
    return !workloads_.at(each.first).has_claim() && taken.insert(each.first).second;
  });
  return taken;
}

void SchedulerCache::add(WorkloadInfo& info) {
  const WorkloadStatus& status = info.workload->status;
  const std::optional<Admission>& admission =
      status.admission ? status.admission : info.decision.admission;
  if (admission && !status.finished()) {
    add_reservation(info, *admission);
  } else if (wants_quota(*info.workload)) {
    add_pending(info);
  }
  usage_.apply(info, +1);
}

void SchedulerCache::add_reservation(WorkloadInfo& info, const Admission& admission) {
  const Workload& workload = *info.workload;
  const WorkloadStatus& status = workload.status;
  info.admitted = status.admitted();
  info.queue = &cluster_queue(admission.cluster_queue);
  info.unready = !status.admission || !status.conditions.is_true(condition::kPodsReady);
  const bool worker_lost = status.admitted() && status.dispatch.phase == DispatchPhase::Lost;
  const bool is_stopping = status.admission && status.evicted() && !worker_lost;
  const bool is_only_offered = workload.is_copy() && workload.owner() == nullptr;
  const std::string_view least = workload.meta.annotation(annotation::kMinRunTime);
  info.reservation = std::make_unique<Reservation>(Reservation{
      .key = info.key,
      .priority = info.position.priority,
      .queued_since = workload.meta.created,
      .reserved_since = status.admission ? status.reserved_since() : WallTime::max(),
      .sequence = ++last_sequence_,
      .evicting = info.decision.preemption || is_stopping,
      .has_started = status.admitted() && !is_only_offered,
      .started_at =
          status.admitted() ? status.conditions.find(condition::kAdmitted)->since : WallTime{},
      .hubs_min_run_time = least.empty() ? Duration{} : parse_duration(least).value_or(Duration{}),
      .has_time_limit = workload.spec.max_execution_seconds.has_value(),
      .worker_lost = worker_lost,
      .preempted_by = info.preempted_by,
      .past_usage = history_ ? history_->of(info.local->key) : nullptr});
  count_usage(info, admission);
}

void SchedulerCache::count_usage(WorkloadInfo& info, const Admission& admission) {
  Reservation& reservation = *info.reservation;
  reservation.usage = usage_of(admission, *info.workload);
  reservation.domain_usage = domain_usage_of(admission, *info.workload, listers_);
  const WorkloadInfo* replaced = replaced_by(info);
  if (replaced == nullptr) return;
  for (auto& [key, amount] : reservation.usage)
    amount -= std::min(amount, amount_in(replaced->reservation->usage, key));
  reservation.domain_usage.add(replaced->reservation->domain_usage, -1);
}

void SchedulerCache::add_pending(WorkloadInfo& info) {
  info.is_pending = true;
  const LocalQueue* local = listers_.local_queues.find(info.local->key);
  // If its ClusterQueue is not in the cohort tree yet, it is requeued after the next rebuild().
  const auto behind = local != nullptr ? queues_.find(local->cluster_queue) : queues_.end();
  if (behind != queues_.end() && behind->second.object) info.queue = &behind->second;
  if (const std::optional<Explanation> why = why_not_queued(info, local)) {
    changes_.explain(info, *why);
    return;
  }
  Result<Demand> demand = demand_of(*info.workload, listers_, config_.resources);
  if (!demand) {
    changes_.explain(info, {"Misconfigured", demand.error().message});
    misconfigured_.insert(*info.key);
    return;
  }
  if (const WorkloadInfo* replaced = replaced_by(info))
    subtract(*demand, *replaced->workload->status.admission);
  if (history_ && info.queue->object->spec.orders_by_usage)
    demand->past_usage = history_->of(info.local->key);
  if (const auto found = without_worker_.find(*info.key); found != without_worker_.end()) {
    demand->why_no_worker = found->second.why;
    for (PodSetDemand& each : demand->pod_sets) {
      each.flavors_without_worker = found->second.flavors;
      each.rejected_flavors.insert(found->second.unusable.begin(), found->second.unusable.end());
    }
  }
  demand->holds_until = info.workload->holds_quota_until();
  // Though the others of its class must wait, it may be short enough.
  if (!holds.empty() && info.workload->spec.max_execution_seconds)
    active_.requeue_cohort(*info.queue);
  const PendingQueue::Handle handle = info.queue->pending.push(std::move(*demand), info.position);
  info.handle = handle;
  info.decision.demand = &handle->first;
  if (info.queue->pending.is_inadmissible(handle)) return;
  if (handle->first.holds_until) holds.hold(info, listers_);
  active_.activate(*info.queue);
}

std::optional<Explanation> SchedulerCache::why_not_queued(const WorkloadInfo& info,
                                                          const LocalQueue* local) const {
  const Key& key = info.local->key;
  if (const std::string_view gates = admission_gates_of(*info.workload); !gates.empty()) {
    return Explanation{"AdmissionGated",
                       fmt::format("It waits for the admission gate(s) {}", gates)};
  }
  if (local == nullptr) {
    return Explanation{"Misconfigured", fmt::format("LocalQueue {} doesn't exist", key.name)};
  }
  if (local->stop != StopPolicy::None) {
    return Explanation{"Suspended", fmt::format("LocalQueue {} is inactive", key.name)};
  }
  const std::string& name = local->cluster_queue;
  if (info.queue == nullptr) {
    return Explanation{"Misconfigured", fmt::format("ClusterQueue {} doesn't exist", name)};
  }
  if (const std::optional<Explanation>& inactive = info.queue->inactive) {
    if (inactive->reason == kBudgetExhausted)
      return Explanation{"Suspended", fmt::format("ClusterQueue {} admits nothing new: {}", name,
                                                  why_over_budget(*info.queue->object))};
    return Explanation{inactive->reason == "Stopped" ? "Suspended" : "Misconfigured",
                       fmt::format("ClusterQueue {} is inactive", name)};
  }
  if (!listers_.may_use(key.ns, info.queue->object->spec)) {
    return Explanation{"Misconfigured", "workload namespace doesn't match ClusterQueue selector"};
  }
  return why_no_growth(info);
}

std::unique_ptr<Reservation> SchedulerCache::remove(WorkloadInfo& info) {
  usage_.apply(info, -1);
  if (!misconfigured_.empty()) misconfigured_.erase(*info.key);
  if (info.handle) {
    ClusterQueueState& queue = *info.queue;
    if (info.has_claim()) drop_claim(queue);
    if (holds.drop(*info.key)) active_.requeue_cohort(queue);
    active_.drop_blocked_head(queue, info.key);
    queue.pending.erase(*info.handle, info.position);
    active_.activate(queue);
  }
  info.is_pending = false;
  info.queue = nullptr;
  info.handle.reset();
  info.decision.demand = nullptr;
  return std::move(info.reservation);
}

void SchedulerCache::assume(WorkloadInfo& info, Admission admission) {
  auto claimed = claimed_workers.extract(*info.key);
  remove(info);
  claimed_workers.insert(std::move(claimed));
  if (const WorkloadInfo* replaced = replaced_by(info))
    admission = combined(*replaced->workload->status.admission, admission);
  info.decision = {.admission = std::move(admission)};
  add(info);
  if (history_) history_->reserve(info.local->key, *info.key, info.reservation->usage);
  changes_.mark(info);
}

std::set<std::string> SchedulerCache::rebuild() {
  // They were made under the old rules. Their victims, if evicted already, are waited for anew.
  for (auto& [name, queue] : queues_) {
    if (queue.claim) drop_claim(queue);
  }
  cohort_tree_ = CohortTree(listers_);
  active_.clear();
  assignments_.clear();
  std::erase_if(queues_, [&](const auto& each) {
    return each.second.usage.empty() && cohort_tree_.queue(each.first) == nullptr;
  });
  std::set<std::string> changed;
  for (const auto& [key, object] : listers_.cluster_queues.all()) {
    const std::optional<Explanation> inactive = listers_.why_inactive(*object);
    if (std::exchange(cluster_queue(key.name).inactive, inactive) != inactive)
      changed.insert(key.name);
  }
  for (auto& [name, queue] : queues_) {
    queue.node = cohort_tree_.queue(name);
    queue.object = listers_.cluster_queues.share(queue.key);
    changes_.mark(queue);
    active_.add(queue);
    if (queue.node == nullptr) continue;
    queue.layout = assignments_.layout_of(queue.object->spec);
    queue.node->reservations = &queue.reservations;
    queue.node->orders_by_usage = history_ && queue.object->spec.orders_by_usage;
    queue.node->min_run_time = queue.object->spec.min_run_time;
    for (const Reservation* each : queue.reservations.active) queue.node->apply(*each, +1);
    for (const Reservation* each : queue.reservations.evicting) queue.node->apply(*each, +1);
  }
  return changed;
}

void SchedulerCache::mark_reservations_changed(const std::string& queue) {
  std::set<Key> sorted;
  for (const Reservation* each : cluster_queue(queue).reservations.active)
    sorted.insert(*each->key);
  for (const Key& key : sorted) changes_.mark(workloads_.at(key));
}

ClusterQueueState& SchedulerCache::cluster_queue(const std::string& name) {
  if (const auto found = queues_.find(name); found != queues_.end()) return found->second;
  return queues_.try_emplace(name, Key{.name = name}, PendingQueue(changes_)).first->second;
}

}  // namespace kferry::scheduler
