// Runs on the hub what no worker will take, if its DispatchPolicy says so.
//
// The Workload is evicted from the federated queue and backs off. If it may fall back, it spends
// that back-off in the local queue; if it is not admitted there by the end, it returns. The
// back-off ends early if a worker may have become able, and late if the local queue is preempting
// for it.
#include "manager/dispatch/rejection.h"

#include "common/api/names.h"
#include "common/scheduler/eligibility.h"
#include "manager/dispatch/nomination.h"

namespace kferry::dispatch {
namespace {

std::string_view fell_back_from(const Pass& pass) {
  return pass.draft.seen.meta.annotation(annotation::kFallbackFrom);
}

void move_to(workload::Draft& draft, std::string_view queue, Json origin, bool require_node_fit) {
  draft.patch.edit_at("spec.queueName") = queue;
  Json& annotations = draft.patch.edit_at("metadata.annotations");
  annotations.edit(annotation::kFallbackFrom) = std::move(origin);
  annotations.edit(annotation::kRequireNodeFit) = require_node_fit ? Json("true") : Json();
}

}  // namespace

std::string why_no_fallback(const Workload& workload, const Observation& seen) {
  if (seen.policy == nullptr) return "there is no policy with a fallback";
  if (seen.policy->fallback_queue.empty()) return "the policy has no fallback";
  if (seen.job == nullptr) return "its job is gone";
  if (!may_run_on(seen.job->meta, kHubName))
    return seen.job->meta.annotation(annotation::kClusters).empty()
               ? fmt::format("its annotation {} selects only workers", annotation::kClusterSelector)
               : fmt::format("its annotation {} does not name the {}", annotation::kClusters,
                             kHubName);
  if (seen.first_group && place_of(*seen.first_group) != kHubName)
    return "its first group is not on the hub";
  if (std::string why = remote::adapter_for(seen.job).why_no_fallback(*seen.job); !why.empty())
    return why;
  if (seen.job->managed_by == jobs::ManagedBy::Worker) {
    const Result<Json> stand_in = seen.job->adapter->stand_in(*seen.job);
    if (!stand_in) return stand_in.error().message;
  }
  const std::string& name = seen.policy->fallback_queue;
  const ClusterQueue* queue = seen.listers.queue_behind({workload.meta.key.ns, name});
  if (queue == nullptr)
    return fmt::format("fallback LocalQueue {} or its ClusterQueue is missing", name);
  if (seen.listers.multikueue_check(queue->spec) != nullptr)
    return fmt::format("fallback LocalQueue {} is federated itself", name);
  return "";
}

// A patch that is already there is the user's own change of queue, which wins.
bool may_change_queue(const Pass& pass) {
  return !pass.status.finished() && !pass.draft.seen.meta.deleting && pass.draft.patch.empty();
}

bool may_wait_on_hub(const Pass& pass) {
  const WorkloadStatus& status = pass.status;
  // Its victims would have been stopped for nothing.
  if (!fell_back_from(pass).empty() &&
      status.conditions.reason(condition::kQuotaReserved) == "WaitingForPreemptedWorkloads")
    return true;
  const bool backs_off =
      status.conditions.reason(condition::kEvicted) == reason::kRejectedByWorkers &&
      status.requeue_at && pass.draft.now < *status.requeue_at;
  return backs_off && why_no_fallback(pass.draft.seen, pass.seen).empty();
}

void wait_in_fallback_queue(Pass& pass) {
  if (pass.status.admission || !may_change_queue(pass)) return;
  const std::string& queue = pass.draft.seen.spec.queue_name;
  if (fell_back_from(pass).empty()) {
    move_to(pass.draft, pass.seen.policy->fallback_queue, queue,
            pass.seen.policy->require_node_fit);
    return;
  }
  pass.draft.set(condition::kRequeued, true, scheduler::kFallingBack,
                 "The workload waits in LocalQueue " + queue);
  if (pass.status.conditions.reason(condition::kQuotaReserved) != "PendingEvaluation")
    pass.state.set_hub_verdict(verdict_in(pass.status));
}

void leave_fallback_queue(Pass& pass) {
  if (pass.status.admission || !may_change_queue(pass) || fell_back_from(pass).empty()) return;
  move_to(pass.draft, fell_back_from(pass), nullptr, false);
}

}  // namespace kferry::dispatch
