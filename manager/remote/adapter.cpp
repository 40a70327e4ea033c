#include "manager/remote/adapter.h"

#include "common/api/names.h"
#include "common/jobs/edits.h"
#include "common/jobs/form.h"
#include "common/jobs/progress.h"
#include "manager/remote/job_writes.h"

namespace kferry::remote {
namespace {

class ExternalAdapter final : public Adapter {
  bool ends_with_workload() const override { return true; }
};

}  // namespace

const Adapter& adapter_for(const jobs::Job* job) {
  static const Adapter kSingle;
  static const ExternalAdapter kExternal;
  if (job == nullptr) return kSingle;
  if (job->form == jobs::Form::Group) return pod_group_adapter();
  if (job->form == jobs::Form::PodOwner) return pod_owner_adapter();
  if (job->adapter->traits.is_external()) return kExternal;
  return kSingle;
}

std::string Adapter::why_not_dispatched(const jobs::Job& job) const {
  if (!is_one_object()) return "Some of its Pods have been let through their gate on the hub";
  const KindDescription* kind = job.adapter->traits.description;
  if (kind != nullptr && kind->managed_by.empty())
    return fmt::format("The description of {} has no managedBy, so it cannot be dispatched",
                       kind->name);
  return fmt::format(
      "The job is not managed by {}, which can only be set at its creation; create it again",
      kMultiKueue);
}

Json::Array Adapter::pod_specs(const jobs::Job& job, const Workload& workload) const {
  if (&job.kind() == &kinds::kPod) return Json::Array(1, job.adapter->copy_spec(job, {}));
  return workload.spec.document()["podSets"].map_items(
      [](const Json& pod_set) { return pod_set.at("template.spec"); });
}

std::vector<const jobs::Job*> Adapter::unsent(const Attempt& attempt) const {
  // Once the Workload has had an owner, a missing job may well have run.
  if (attempt.workload == nullptr || attempt.workload->owner() != nullptr) return {};
  if (attempt.worker.job != nullptr || first_group_of(*attempt.hub_job)) return {};
  return {attempt.hub_job};
}

Plan Adapter::sync(const Observation& seen, bool is_chosen) const {
  if (!is_chosen || seen.attempt().job == nullptr) return remove_job(seen);
  if (seen.worker.job->awaits_progress && takes_jobs(seen)) return {.actions = {resume_copy(seen)}};
  return jobs::plan_of(jobs::pass_on_edits(*seen.hub_job, *seen.worker.job));
}

std::string_view Adapter::pending_write(const Attempt& attempt) const {
  return attempt.job == nullptr ? "create the job" : jobs::kPassOnEdit;
}

bool Adapter::has_finished(const jobs::Job& copy, const Workload* workload) const {
  if (!ends_with_workload()) return copy.outcome.has_value();
  return workload != nullptr && workload->status.finished();
}

Progress Adapter::progress(const Attempt& attempt) const {
  return {.may_be_running = true, .copy = attempt.job};
}

std::optional<jobs::Outcome> Adapter::outcome_without_copy(const Attempt& attempt) const {
  if (attempt.workload == nullptr || attempt.workload->status.evicted()) return {};
  if (attempt.job != nullptr || !attempt.is_settled()) return {};
  const Condition* ended = attempt.workload->status.conditions.if_true(condition::kFinished);
  if (ended == nullptr || (ended->reason != "Succeeded" && ended->reason != "Failed")) return {};
  return jobs::Outcome{ended->reason == "Succeeded", ended->message};
}

bool Adapter::is_copy_gone(const Attempt& attempt) const {
  if (attempt.job != nullptr) return attempt.job->meta.deleting;
  // The two caches move separately: a job that we are still creating may have an owner first.
  return attempt.workload->owner() != nullptr && attempt.is_settled();
}

std::optional<Progress> Adapter::end_with(const Attempt& attempt, std::string_view cause) const {
  const jobs::Job* job = attempt.hub_job;
  if (job == nullptr || job->meta.deleting || job->adapter->traits.restartable) return {};
  if (!job->ran && attempt.worker.state->history.never_started == attempt.number) return {};
  return Progress{.may_be_running = true,
                  .end = jobs::Outcome{false, fmt::format("It cannot run again: {}", cause)}};
}

bool Adapter::keeps_reclaimable_pods(const jobs::Job& job) const {
  return jobs::keeps_progress(job);
}

}  // namespace kferry::remote
