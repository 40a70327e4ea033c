// Preemptions in progress. While its victims stop, a preemptor has a claim on the quota and the
// nodes that they free, so that nobody else is admitted there. A ClusterQueue has one claim at
// most.
#include <memory>
#include <utility>

#include "common/scheduler/cache.h"

namespace kferry::scheduler {
namespace {

// Since it was chosen, a victim may have been evicted, admitted again and chosen by another queue.
bool is_to_stop_for(const WorkloadInfo& victim, const ClusterQueueState& queue) {
  return victim.decision.preemption &&
         victim.decision.preemption->preemptor_queue == queue.key.name;
}

}  // namespace

void SchedulerCache::preempt(const WorkloadInfo& preemptor, AssignmentPtr assignment,
                             const TasAssigner& tas, const Preemption& chosen) {
  ClusterQueueState& queue = *preemptor.queue;
  PreemptionClaim claim{preemptor.key, &(*preemptor.handle)->second, std::move(assignment)};
  if (queue.claim) {
    claim.victims = std::move(queue.claim->victims);
    if (auto worker = claimed_workers.extract(*queue.claim->preemptor))
      claimed_workers[*preemptor.key] = std::move(worker.mapped());
  }
  if (!queue.claim || queue.claim->assignment->usage != claim.assignment->usage) {
    ++queue.usage_version;
    if (queue.claim) active_.requeue_cohort(queue);
  }

  if (!chosen.worker.empty()) claimed_workers[*preemptor.key] = chosen.worker;
  if (queue.claim && queue.claim->preemptor != preemptor.key) {
    for (const auto& [key, reason] : claim.victims) {
      const auto found = workloads_.find(key);
      if (found == workloads_.end() || !is_to_stop_for(found->second, queue)) continue;
      const WorkloadInfo& victim = found->second;
      if (QuotaNode* node = victim.queue->node)
        mark_victim({victim.reservation.get(), node, reason}, preemptor);
    }
  }
  for (const Victim& victim : chosen.victims) {
    claim.victims.emplace_back(*victim.reservation->key, victim.reason);
    mark_victim(victim, preemptor);
  }

  // The victims count as evicting by now, so there is room on the nodes.
  std::optional<fit::DomainUsage> domains;
  if (!tas.empty()) {
    auto placed = std::make_shared<SharedAssignment>(*claim.assignment);
    if (tas.place(placed->admission, usage_.tas().eventually(queue.node)))
      domains = domain_usage_of(placed->admission, *preemptor.workload, listers_);
    claim.assignment = std::move(placed);
  }
  if (usage_.tas().set_claim(queue.node, std::move(domains)))
    active_.on_event(ClusterEvent::NodeCapacityFreed);
  queue.claim = std::move(claim);
}

void SchedulerCache::drop_claim(ClusterQueueState& queue) {
  if (usage_.tas().set_claim(queue.node, {})) active_.on_event(ClusterEvent::NodeCapacityFreed);
  const PreemptionClaim claim = *std::exchange(queue.claim, std::nullopt);
  ++queue.usage_version;
  claimed_workers.erase(*claim.preemptor);
  if (queue.node != nullptr)
    queue.node->remove_usage(UsageView::Projected, claim.assignment->usage);
  for (const auto& [key, reason] : claim.victims) {
    const auto victim = workloads_.find(key);
    if (victim != workloads_.end() && is_to_stop_for(victim->second, queue))
      set_preemption(victim->second, nullptr);
  }
  active_.requeue_cohort(queue);
}

void SchedulerCache::mark_victim(const Victim& victim, const WorkloadInfo& preemptor) {
  const Meta& meta = preemptor.workload->meta;
  const ClusterQueueState& queue = *preemptor.queue;
  PendingPreemption preemption{.reason = std::string(name_of(victim.reason)),
                               .message = preemption_message(meta, *queue.node, victim),
                               .preemptor = meta.key,
                               .preemptor_uid = meta.uid,
                               .preemptor_queue = queue.key.name};
  set_preemption(workloads_.at(*victim.reservation->key),
                 std::make_unique<PendingPreemption>(std::move(preemption)));
}

void SchedulerCache::set_preemption(WorkloadInfo& victim,
                                    std::unique_ptr<const PendingPreemption> preemption) {
  usage_.apply(victim, -1);
  victim.reservation->evicting = preemption != nullptr;
  victim.decision.preemption = std::move(preemption);
  usage_.apply(victim, +1);
  changes_.mark(victim);
}

}  // namespace kferry::scheduler
