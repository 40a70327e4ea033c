#include "manager/controllers/stand_in_controller.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/edits.h"
#include "common/jobs/progress.h"
#include "common/workload/job_workload.h"
#include "manager/dispatch/stand_in.h"

namespace kferry::manager {
namespace {

bool may_run_on_hub(const Workload* workload) {
  return workload != nullptr && (workload->is_copy_or_fallback() ||
                                 workload->status.dispatch.phase == DispatchPhase::OnHub);
}

}  // namespace

StandInController::StandInController(kube::Cluster& hub, core::Controllers& core,
                                     const Config& config)
    : core_(core),
      stand_ins_(hub, config, core::JobCaches::Selection::StandIns),
      reconciler_(hub, {.decide = [this](const Key& key) { return decide(key); },
                        .on_result = std::bind_front(&StandInController::on_write_result, this)}) {
  stand_ins_.on_touch([this](const Key& workload) {
    reconciler_.add(workload);
    core_.enqueue(workload);
  });
  core_.jobs().on_touch([this](const Key& workload) { enqueue(workload); });
  core_.node_watch().pods().on_change([this](const kube::Cache<fit::Pod>::Change& change) {
    if (!change.before || change.before->workload.empty() ||
        (change.after && !change.after->has_ended()))
      return;
    const Workload* workload = core_.workloads().find({change.key().ns, change.before->workload});
    if (may_run_on_hub(workload)) core_.enqueue(workload->meta.key);
  });
  core_.workloads().on_change([this](const kube::Cache<Workload>::Change& change) {
    if (!change.after || !change.after->status.admission) refusals_.erase(change.key());
    enqueue(change.key());
  });
}

void StandInController::enqueue(const Key& workload) {
  const Workload* found = core_.workloads().find(workload);
  if (find(workload) != nullptr || may_run_on_hub(found)) reconciler_.add(workload);
}

const jobs::Job* StandInController::find(const Key& workload) const {
  const std::vector<const jobs::Job*> found = stand_ins_.naming(workload);
  return found.empty() ? nullptr : found.front();
}

bool StandInController::has_pods(const Workload& workload) const {
  return may_run_on_hub(&workload) &&
         std::ranges::any_of(core_.node_watch().pods_of(workload.meta.key),
                             &fit::Pod::occupies_node);
}

std::optional<Rejection> StandInController::refusal(const Workload& workload) const {
  const auto found = refusals_.find(workload.meta.key);
  return found != refusals_.end() ? std::optional(found->second) : std::nullopt;
}

void StandInController::on_write_result(const Key& key, const Action& action,
                                        const Result<Json>& answer) {
  if (answer || answer.error().kind != Failure::Rejected || action.verb == Action::Verb::Delete ||
      action.intent == jobs::kPassOnEdit)
    return;
  const jobs::Job* stand_in = find(key);
  if (stand_in == nullptr || !jobs::may_be_too_early(action, *stand_in))
    refuse(key, Rejection::of(answer.error()));
}

void StandInController::refuse(const Key& key, Rejection rejection) {
  const Workload* workload = core_.workloads().find(key);
  if (workload == nullptr || !workload->status.admission) return;
  refusals_[key] = std::move(rejection);
  core_.enqueue(key);
}

Plan StandInController::decide(const Key& key) {
  dispatch::StandInObservation seen{.workload = core_.workloads().find(key), .stand_in = find(key)};
  const bool owned = seen.workload != nullptr && seen.workload->meta.controller;
  for (const jobs::Job* job : core_.jobs().naming(key)) {
    if (seen.stand_in != nullptr ? seen.stand_in->meta.label(label::kStandInFor) == job->meta.uid
                                 : owned && seen.workload->meta.controller->uid == job->meta.uid) {
      seen.job = job;
    }
  }
  if (seen.workload != nullptr && dispatch::runs_on_hub(*seen.workload, seen.job)) {
    if (refusals_.contains(key)) return {};
    seen.placements = workload::placements_of(*seen.workload, core_.listers());
  }
  if (seen.placements)
    stand_ins_.expect(
        {.api_version = seen.job->kind().api_version(), .kind = std::string(seen.job->kind().name)},
        seen.workload->status.reserved_since());
  Result<Plan> plan = dispatch::decide_stand_in(seen);
  if (!plan) refuse(key, {RejectionReason::FailedToStart, plan.error().message});
  return std::move(plan).value_or(Plan{});
}

}  // namespace kferry::manager
