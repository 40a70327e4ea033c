#include "manager/kubectl/jobs/job_actions.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/config/kind_description.h"

namespace kferry::kubectl {
namespace {

bool can_be_paused(const JobObject& job) {
  const auto suspends = [&](const KindDescription& each) {
    return each.group == job.kind->group && each.name == job.kind->name && !each.suspend.empty();
  };
  const bool is_job = job.kind->group == kinds::kJob.group && job.kind->name == kinds::kJob.name;
  return is_job || std::ranges::any_of(shipped_kinds(), suspends) ||
         job.meta.annotations.contains(annotation::kCreatedSuspended);
}

bool is_paused(const JobObject& job) { return job.meta.annotation(annotation::kPaused) == "true"; }

Result<void> set_paused(Session& session, const JobObject& job, Json value) {
  return set_metadata(session, job, "annotations", annotation::kPaused, std::move(value));
}

}  // namespace

Result<std::string> stop_job(Session& session, const Workload& workload,
                             const std::vector<JobObject>& objects) {
  const JobObject& job = objects.front();
  if (workload.status.finished()) return "has finished";
  if (!can_be_paused(job))
    return invalid("a {} cannot be suspended; cancel it, or scale it to 0", job.kind->name);
  if (is_paused(job)) return "already stopped";
  TRY(set_paused(session, job, "true"));
  return "stopped";
}

Result<std::string> resume_job(Session& session, const Workload& workload,
                               const std::vector<JobObject>& objects) {
  const JobObject& job = objects.front();
  if (workload.status.finished()) return "has finished";
  if (workload.spec.active && !is_paused(job)) return "is not stopped";
  if (!workload.spec.active) {
    Json active;
    active.edit_at("spec.active") = true;
    TRY(session.write(session.hub, {Action::Verb::Patch, &kinds::kWorkload, workload.meta.key,
                                    std::move(active), "activate"}));
  }
  if (is_paused(job)) TRY(set_paused(session, job, nullptr));
  return "resumed";
}

Result<std::string> cancel_job(Session& session, const Workload& workload,
                               const std::vector<JobObject>& objects) {
  const std::optional<Owner>& controller = objects.front().meta.controller;
  if (controller && controller->kind == "ReplicaSet")
    return invalid("its ReplicaSet would replace it; scale or delete the Deployment");
  for (const JobObject& each : objects) {
    const Result<void> done =
        session.write(session.hub, remove(*each.kind, each.meta, {}, "delete"));
    if (!done && done.error().kind != Failure::NotFound) return std::unexpected(done.error());
  }
  // Pods that were evicted are deleted already, and their Workload waits for replacements.
  const auto is_deleting = [](const JobObject& each) {
    return static_cast<bool>(each.meta.deleting);
  };
  if (workload.is_group() && !workload.status.reserved() && !workload.status.finished() &&
      std::ranges::all_of(objects, is_deleting))
    TRY(session.write(session.hub, remove(kinds::kWorkload, workload.meta, {}, "delete")));
  return "cancelled";
}

JobChange give_priority(std::string priority_class) {
  return [name = std::move(priority_class)](
             Session& session, const Workload& workload,
             const std::vector<JobObject>& objects) -> Result<std::string> {
    if (workload.status.finished()) return "has finished";
    for (const JobObject& each : objects) {
      if (!each.meta.deleting)
        TRY(set_metadata(session, each, "labels", label::kPriorityClass, name));
    }
    return "has priority class " + name;
  };
}

}  // namespace kferry::kubectl
