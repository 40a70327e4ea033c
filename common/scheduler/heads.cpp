#include "common/scheduler/heads.h"

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "common/scheduler/prefetch.h"
#include "common/scheduler/shortage.h"

namespace kferry::scheduler {
namespace {

// Its try could still change the amounts in its message. The first try of each busy period is made
// for their sake.
bool would_fail_again(const Head& head, const Config& config, AssignmentMemo& memo) {
  const ClusterQueueState& queue = *head.queue;
  PendingQueue::FailedTry& failed = head.place->failed;
  if (failed.busy_period != queue.root->busy_period) return false;
  if (failed.shortage && failed.usage_version == queue.usage_version && failed.shortage->persists())
    return true;
  const PendingQueue::Handle handle = head.place->handle;
  const Preemptor preemptor{.queue = *queue.node,
                            .spec = queue.object->spec,
                            .config = config,
                            .priority = handle->first.priority};
  std::optional<Shortage> shortage =
      Shortage::of(memo.least_needs(handle, queue.layout, preemptor.spec), preemptor,
                   queue.claim ? queue.claim->assignment->usage : Usage());
  // The last one is kept, since the quota that has ended it is often taken at once.
  if (!shortage) return false;
  failed.shortage = std::move(shortage);
  failed.usage_version = queue.usage_version;
  return true;
}

}  // namespace

Heads take_heads(RootCohort& root, const Config& config, const Listers& listers,
                 SchedulerCache& cache) {
  ActiveQueues& active = cache.active();
  const std::vector<ClusterQueueState*> queues = active.pop(root);
  Heads heads;
  heads.to_try.reserve(queues.size());
  for (size_t i = 0; i < queues.size(); ++i) {
    if (queues.size() >= kLargeCycle) prefetch_queues(std::span(queues).subspan(i));
    ClusterQueueState& queue = *queues[i];
    if (listers.awaiting_finalizers.contains(queue.key.name)) continue;
    const Head head{&queue, queue.pending.next()};
    if (head.place == nullptr) {
      queue.pending.explain_untried(
          {"PendingEvaluation",
           "waiting behind another workload in ClusterQueue " + queue.key.name});
      continue;
    }
    if (root.blocked_heads.erase(&queue) > 0) active.requeue_cohort(queue);
    if (!would_fail_again(head, config, cache.assignments())) {
      heads.to_try.push_back(head);
    } else if (head.place->failed.holds_back_quota) {
      heads.holding_back.push_back(head);
    } else {
      pass_over(head, active);
      ++heads.passed_over;
    }
  }
  return heads;
}

void pass_over(const Head& head, ActiveQueues& active) {
  head.queue->pending.keep_inadmissible(*head.place);
  active.activate(*head.queue);
  active.mark_inadmissible(*head.queue);
}

}  // namespace kferry::scheduler
