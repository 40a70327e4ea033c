#include "manager/controllers/worker_room.h"

#include "manager/controllers/dispatch_observer.h"
#include "manager/fleet/placement.h"

namespace kferry::manager {

WorkerRoom::WorkerRoom(const Hub& hub, const Workers& workers) : hub_(hub), workers_(workers) {
  hub.core.workloads().on_change([this](const auto& change) { on_workload_event(change); });
  hub.core.scheduler().set_room_check(std::bind_front(&WorkerRoom::shortfalls, this));
  hub.core.after_scheduling([this] { follow_claims(); });
}

void WorkerRoom::on_workload_event(const kube::Cache<Workload>::Change& change) {
  offered_.erase(change.key());
  if (change.before && placed_.contains(change.before->status.dispatch.cluster))
    placed_.at(change.before->status.dispatch.cluster).erase(change.key());
  if (!change.after || !change.after->status.reserved()) return;
  const DispatchState& state = change.after->status.dispatch;
  if (state.phase == DispatchPhase::Offered) offered_.insert(change.key());
  if (!state.cluster.empty()) placed_[state.cluster].insert(change.key());
}

void WorkerRoom::follow_claims() {
  std::map<std::string, Key> claims;
  const WallTime now = hub_.cluster.now().wall;
  for (const auto& [key, worker] : hub_.core.scheduler().claimed_workers()) {
    const Workload* preemptor = hub_.core.workloads().find(key);
    if (preemptor != nullptr &&
        (!preemptor->status.reserved() || now < preemptor->status.reserved_since() + kClaimTimeout))
      claims.emplace(worker, key);
  }
  if (!claims.empty())
    claim_timer_ = hub_.cluster.loop().after(kClaimTimeout, [this] { follow_claims(); });
  if (std::exchange(claims_, claims) == claims) return;
  for (const Key& key : offered_) hub_.core.enqueue(key);
  hub_.core.recheck_workers();
}

bool WorkerRoom::is_claimed_against(const std::string& worker, const Workload& workload) const {
  const auto claim = claims_.find(worker);
  if (claim == claims_.end() || claim->second == workload.meta.key) return false;
  const Workload* preemptor = hub_.core.workloads().find(claim->second);
  return preemptor != nullptr && workload.spec.priority <= preemptor->spec.priority;
}

std::optional<fleet::Room> WorkerRoom::on(const std::string& worker, const Workload& workload,
                                          const DispatchPolicy* policy) const {
  RemoteReconciler* reconciler = workers_.connected(worker);
  const ClusterQueue* queue = hub_.core.listers().queue_of(workload);
  if (reconciler == nullptr || queue == nullptr ||
      hub_.why_excluded(worker, hub_.core.jobs().owner_of(workload), policy) ||
      reconciler->open_namespaces().is_closed(workload.meta.key.ns))
    return {};
  return reconciler->quota_estimate().room_for(workload, *queue, hub_.core.listers());
}

std::vector<const Workload*> WorkerRoom::running_in(const std::string& worker,
                                                    const fleet::Room& room) const {
  std::vector<const Workload*> running;
  if (!placed_.contains(worker)) return running;
  const clusters::QuotaEstimate& quota = workers_.connected(worker)->quota_estimate();
  for (const Key& key : placed_.at(worker)) {
    const Workload* each = hub_.core.workloads().find(key);
    if (quota.draws_on(*each, room.pool)) running.push_back(each);
  }
  return running;
}

scheduler::Usage WorkerRoom::being_released(const std::string& worker,
                                            const fleet::Room& room) const {
  RemoteReconciler& reconciler = *workers_.connected(worker);
  scheduler::Usage usage;
  for (const Workload* copy : reconciler.quota_estimate().copies_in(room.pool)) {
    const Workload* hub = hub_.core.workloads().find(copy->meta.key);
    if (hub != nullptr && hub->status.admission) {
      const std::string& chosen = hub->status.dispatch.cluster;
      if (hub->status.finished() || hub->status.evicted() || (!chosen.empty() && chosen != worker))
        add(usage, scheduler::usage_of(*hub->status.admission, *hub));
    } else if (hub == nullptr && !reconciler.guard().holds(copy->meta.key)) {
      // Which of the hub's flavors it was charged to is no longer known.
      const Resources total = fleet::total_of(*copy->status.admission);
      for (const auto& [key, free] : room.free) usage[key] += amount_of(total, key.resource());
    }
  }
  return usage;
}

std::optional<WallTime> WorkerRoom::free_by(const std::string& worker, const fleet::Room& room,
                                            const scheduler::Usage& need) const {
  const WallTime now = hub_.cluster.now().wall;
  std::deque<scheduler::Usage> usages;
  std::vector<scheduler::Release> releases;
  for (const Workload* each : running_in(worker, room)) {
    if (const std::optional<WallTime> end = each->declared_end(now))
      releases.push_back(
          {*end, &usages.emplace_back(scheduler::usage_of(*each->status.admission, *each))});
  }
  return scheduler::BackfillWindow::of(need, room.free, std::move(releases), now).free_by;
}

void WorkerRoom::recheck_at(WallTime time) {
  if (recheck_timer_ && recheck_time_ <= time) return;
  recheck_time_ = time;
  recheck_timer_ = hub_.cluster.loop().after(time - hub_.cluster.now().wall, [this] {
    recheck_timer_.reset();
    hub_.core.recheck_workers();
  });
}

std::optional<std::vector<scheduler::WorkerShortfall>> WorkerRoom::shortfalls(
    const Workload& workload, const Admission& admission) {
  const scheduler::Listers& listers = hub_.core.listers();
  const ClusterQueue* queue = listers.cluster_queues.named(admission.cluster_queue);
  const EffectivePolicy policy = hub_.policy_of(listers.multikueue_check(queue->spec));
  if (policy.config == nullptr || hub_.first_group_of(hub_.core.jobs().owner_of(workload)))
    return {};
  scheduler::Usage need;
  for (const PodSetAssignment& each : admission.pod_sets) {
    for (const auto& [resource, amount] : each.usage)
      need[{each.flavors.at(resource), resource}] += amount;
  }
  const std::string& grows_on = workload.status.cluster_name;
  std::vector<std::pair<std::string, fleet::Room>> able;
  std::set<size_t> usable_tiers;
  const auto tier_of = [&](const std::string& name) {
    return policy.policy != nullptr ? policy.policy->tier_of(hub_.clusters.cluster(name)->meta) : 0;
  };
  for (const std::string& name : policy.config->clusters) {
    std::optional<fleet::Room> room =
        grows_on.empty() || grows_on == name ? on(name, workload, policy.policy) : std::nullopt;
    if (!room || !scheduler::covers(room->capacity, need)) continue;
    if (grows_on.empty()) {
      const Verdict verdict =
          dry_run_on(hub_, *workers_.connected(name), policy, workload, admission);
      if (verdict.answer == Answer::Awaited && verdict.message.empty())
        return std::vector<scheduler::WorkerShortfall>();
      if (verdict.answer != Answer::Admitted) continue;
    }
    usable_tiers.insert(tier_of(name).value_or(0));
    able.emplace_back(name, std::move(*room));
  }
  // A worker whose quota the hub cannot see has agreed to take it.
  if (able.empty()) return {};
  const WallTime now = hub_.cluster.now().wall;
  fleet::OpenTiers tiers;
  if (policy.policy != nullptr && grows_on.empty())
    tiers =
        fleet::OpenTiers::of(policy.policy->tiers, usable_tiers, now - workload.waiting_since());
  if (tiers.next_opens_after) recheck_at(workload.waiting_since() + *tiers.next_opens_after);
  std::vector<scheduler::WorkerShortfall> all;
  for (auto& [name, room] : able) {
    if (!tiers.has(tier_of(name).value_or(0)) || is_claimed_against(name, workload) ||
        (grows_on.empty() && is_held_against(name, workload)))
      continue;
    scheduler::WorkerShortfall it{name};
    // Whether it could preempt the worker's own jobs is not known, so they count as staying.
    for (const Workload* each : running_in(name, room)) {
      if (each->status.evicted()) continue;
      it.running.insert(each->meta.key);
      if (each->status.admission->cluster_queue == admission.cluster_queue)
        add(room.capacity, scheduler::usage_of(*each->status.admission, *each), -1);
    }
    add(room.free, being_released(name, room));
    // Nor may the hub have seen the latest admissions there yet.
    for (auto& [key, amount] : room.free)
      amount = std::min(amount, scheduler::amount_in(room.capacity, key));
    it.lacking = fleet::shortfall_of(need, room.free);
    if (it.lacking.empty()) return {};
    all.push_back(std::move(it));
  }
  return all;
}

}  // namespace kferry::manager
