#include "manager/remote/worker_view.h"

#include <algorithm>

#include "common/api/names.h"
#include "manager/remote/adapter.h"

namespace kferry::remote {

const Workload* WorkerView::workload_of(const Workload& hub, int64_t attempt) const {
  if (workload == nullptr || has_stale_offer || is_late_duplicate(*workload, hub)) return nullptr;
  return attempt_of(workload->meta, hub) == attempt ? workload : nullptr;
}

const jobs::Job* WorkerView::job_of(const Workload& hub, int64_t attempt) const {
  if (job == nullptr) return nullptr;
  // A copy that serves several Workloads is marked with its first group's attempt.
  return adapter_for(job).first_group_of(*job) || attempt_of(job->meta, hub) == attempt ? job
                                                                                        : nullptr;
}

bool WorkerView::is_blind() const {
  return list_error && list_error->kind == Failure::Rejected && workload != nullptr &&
         workload->owner() != nullptr;
}

const Refusal* WorkerView::refusal(const Workload& hub) const {
  const std::optional<Refusal>& given = state->refusal;
  return given && given->requeue_count == hub.status.requeue_count ? &*given : nullptr;
}

void WorkerView::set_aside_aliased(const Workload& hub) {
  if (workload == nullptr && job == nullptr) return;
  const Meta& copy = job != nullptr ? job->meta : workload->meta;
  const std::string_view sent_to = copy.annotation(annotation::kCluster);
  if (sent_to.empty() || sent_to == name || hub.status.finished()) return;
  const bool is_wanted_there = hub.status.dispatch.cluster == sent_to ||
                               std::ranges::count(hub.status.nominated_clusters, sent_to) > 0;
  if (!is_wanted_there || attempt_of(copy, hub) != hub.status.dispatch.attempt) return;
  same_as = sent_to;
  workload = nullptr;
  job = nullptr;
}

void WorkerView::note_stale_offer(const Workload& hub) {
  // One that has been chosen has been checked.
  if (workload == nullptr || workload->owner() != nullptr || hub.status.dispatch.cluster == name)
    return;
  const std::string_view mark = workload->meta.annotation(annotation::kEarlyOffer);
  has_stale_offer = !mark.empty() && mark != hub.status.dispatch.early_offer;
}

const Rejection* Attempt::refusal() const {
  const Refusal* given = worker.refusal(hub);
  return given != nullptr && given->of_job && given->attempt == number ? &given->rejection
                                                                       : nullptr;
}

bool wants_to_run(const Meta& meta, const WorkloadStatus& status, const jobs::Job* job) {
  return status.reserved() && !status.evicted() && !meta.deleting && job != nullptr &&
         !job->meta.deleting && !job->outcome;
}

bool has_finished_after_giving_up(const jobs::Job* copy, const Workload& hub,
                                  const jobs::Job* hub_job) {
  if (copy == nullptr || !copy->outcome || copy->meta.deleting) return false;
  if (!adapter_for(copy).is_one_object() || attempt_of(copy->meta, hub) == 0) return false;
  if (hub_job == nullptr || hub_job->outcome || hub_job->meta.deleting) return false;
  if (hub_job->managed_by == jobs::ManagedBy::ThisCluster) return false;
  // An old failure is no reason to give up a run that is under way.
  const DispatchState& state = hub.status.dispatch;
  return copy->outcome->success || (state.cluster.empty() && state.phase != DispatchPhase::OnHub);
}

bool is_ahead_of_hub(const jobs::Job* copy, const Workload& hub) {
  if (copy == nullptr || copy->meta.deleting || copy->outcome) return false;
  if (hub.meta.deleting || hub.status.finished()) return false;
  if (copy->meta.annotation(annotation::kHubUid) != hub.meta.uid) return false;
  const int64_t attempt = attempt_of(copy->meta, hub);
  const int64_t stored = hub.status.dispatch.attempt;
  // An attempt's job is created only after its offer has ended.
  const bool is_on_offer = !hub.status.nominated_clusters.empty() && !hub.status.evicted();
  return attempt > stored || (attempt == stored && is_on_offer);
}

}  // namespace kferry::remote
