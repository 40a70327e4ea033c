#include "common/scheduler/active_queues.h"

#include <cstdint>
#include <utility>

namespace kferry::scheduler {

void ActiveQueues::clear() {
  const uint64_t busy_periods = busy_periods_;
  *this = {};
  busy_periods_ = busy_periods;
}

void ActiveQueues::add(ClusterQueueState& queue) {
  queue.root = queue.node != nullptr ? &roots_[&queue.node->root()] : nullptr;
  queue.is_active = false;
  queue.has_inadmissible = false;
  if (queue.root == nullptr) return;
  queue.pending.requeue_inadmissible();
  activate(queue);
}

void ActiveQueues::activate(ClusterQueueState& queue) {
  if (queue.root == nullptr || std::exchange(queue.is_active, true)) return;
  queue.root->active.push_back(&queue);
  if (std::exchange(queue.root->is_listed, true)) return;
  queue.root->busy_period = ++busy_periods_;
  active_roots_.push_back(queue.root);
}

void ActiveQueues::requeue_cohort(ClusterQueueState& queue) {
  if (queue.root == nullptr) return;
  queue.root->requeue = true;
  activate(queue);
}

void ActiveQueues::mark_inadmissible(ClusterQueueState& queue) {
  if (!std::exchange(queue.has_inadmissible, true)) queue.root->with_inadmissible.push_back(&queue);
}

void ActiveQueues::drop_blocked_head(ClusterQueueState& queue, const Key* workload) {
  if (queue.root == nullptr) return;
  const auto head = queue.root->blocked_heads.find(&queue);
  if (head == queue.root->blocked_heads.end() || head->second.position.key != workload) return;
  queue.root->blocked_heads.erase(head);
  requeue_cohort(queue);
}

void ActiveQueues::on_event(ClusterEvent event) {
  for (ClusterQueueState* queue : std::exchange(waiting(event), {})) requeue_cohort(*queue);
}

std::vector<ClusterQueueState*> ActiveQueues::pop(RootCohort& root) {
  if (std::exchange(root.requeue, false)) {
    root.blocked_heads.clear();
    for (ClusterQueueState* queue : std::exchange(root.with_inadmissible, {})) {
      queue->has_inadmissible = false;
      queue->pending.requeue_inadmissible();
      activate(*queue);
    }
  }
  for (ClusterQueueState* queue : root.active) queue->is_active = false;
  return std::exchange(root.active, {});
}

void ActiveQueues::requeue_reclaimers(RootCohort& root) {
  for (ClusterQueueState* queue : root.with_inadmissible) {
    if (queue->object->spec.preemption.reclaim == PreemptionPolicy::Never) continue;
    queue->pending.requeue_inadmissible();
    activate(*queue);
  }
}

void ActiveQueues::drop_idle_roots() {
  while (!active_roots_.empty() && active_roots_.front()->active.empty()) {
    if (std::exchange(active_roots_.front()->has_new_victims, false)) {
      requeue_reclaimers(*active_roots_.front());
      continue;
    }
    active_roots_.front()->is_listed = false;
    active_roots_.pop_front();
  }
}

}  // namespace kferry::scheduler
