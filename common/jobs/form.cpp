#include "common/jobs/form.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/group.h"
#include "common/jobs/progress.h"

namespace kferry::jobs {

const FormAdapter& Job::form_adapter() const {
  static const FormAdapter kSingle;
  if (form == Form::Group) return group_form();
  if (form == Form::PodOwner) return pod_owner_form();
  return kSingle;
}

Json FormAdapter::owner_metadata(const Job& job, const Workload* /*adopted*/) const {
  Json reference = controller_reference(job.kind(), job.meta);
  // For up to 30 s after a CRD is installed, the API server refuses that for its kind.
  if (job.adapter->traits.description != nullptr) reference.erase("blockOwnerDeletion");
  Json metadata;
  metadata.edit("ownerReferences").push(std::move(reference));
  metadata.edit("labels").edit(label::kJobUid) = job.meta.uid;
  return metadata;
}

WorkloadSync FormAdapter::sync(const Job& job, const Workload& workload) const {
  WorkloadSync wanted{.sync_pod_sets = job.unsupported.empty() && job.on_hold.empty(),
                      .on_hold = job.on_hold};
  if (job.managed_by == ManagedBy::ThisCluster || keeps_progress(job))
    wanted.reclaimable_pods = job.reclaimable_in(workload);
  // What it was started with is still running.
  const bool outlives_runtime = job.lacks_runtime && workload.status.admitted();
  if (job.on_hold.empty() && !job.prebuilt && !outlives_runtime) wanted.on_hold = job.unsupported;
  return wanted;
}

Result<std::vector<Action>> FormAdapter::start(const Job& job, const Workload& /*workload*/,
                                               std::span<const Placement> placements) const {
  return plan_of(TRY(job.adapter->start(job, placements))).actions;
}

Plan FormAdapter::stop(const Job& job, const Workload* workload, const StopCause& cause) const {
  Plan plan = plan_of(job.adapter->stop(job, workload, cause));
  if (!plan.actions.empty() && job.started && plan.actions[0].verb != Action::Verb::PatchStatus) {
    plan.events.push_back(
        event(job.kind(), job.meta, Event::Type::Normal, "Stopped", cause.message));
  }
  return plan;
}

Plan FormAdapter::clean_up(const Job& job, const Workload* /*workload*/, bool runs_elsewhere,
                           const std::set<std::string>& /*pods_elsewhere*/) const {
  if (runs_elsewhere) return {};
  // A PodOwner's one copy comes and goes with its first group.
  if (job.group_index == 0 && job.meta.has_finalizer(finalizer::kDispatched))
    return plan_of(drop_finalizer(job.kind(), job.meta, finalizer::kDispatched));
  const std::string_view finalizer = job.adapter->traits.finalizer;
  if (is_alive(job) || !job.meta.has_finalizer(finalizer)) return {};
  return plan_of(drop_finalizer(job.kind(), job.meta, finalizer));
}

Result<std::vector<Action>> MembersForm::start(const Job& job, const Workload& workload,
                                               std::span<const Placement> placements) const {
  const Membership membership(job, workload);
  std::vector<Action> actions;
  for (size_t i = 0; i < membership.roles.size(); ++i) {
    const Membership::Role& role = membership.roles[i];
    // A Pod that is being deleted still has its share of the quota.
    int64_t room = workload.spec.pod_sets[i].count -
                   std::ranges::count_if(role.lost, &Job::active) -
                   std::ranges::count_if(role.kept, &Job::started);
    const auto reclaimed = workload.status.reclaimable_pods.find(workload.spec.pod_sets[i].name);
    if (reclaimed != workload.status.reclaimable_pods.end()) {
      const auto done =
          std::ranges::count_if(role.kept, [](const Job* each) { return is_done(*each); });
      room -= std::max<int64_t>(reclaimed->second - done, 0);
    }
    for (const Job* member : role.kept) {
      if (member->started || member->outcome || !covers(workload, *member)) continue;
      if (room-- <= 0 || actions.size() == kMaxWrites) break;
      Action action = TRY(
          within(member->meta.key.name, member->adapter->start(*member, placements.subspan(i, 1))));
      actions.push_back(std::move(action));
    }
  }
  return actions;
}

Plan MembersForm::stop(const Job& job, const Workload* /*workload*/, const StopCause& cause) const {
  Plan plan;
  for (const JobPtr& member : job.members) {
    if (!member->active || plan.actions.size() == kMaxWrites) continue;
    if (std::optional<Action> action = member->adapter->stop(*member, nullptr, cause))
      plan.actions.push_back(std::move(*action));
  }
  return plan;
}

bool was_made_for_job(const Workload& workload) {
  return !workload.meta.label(label::kJobUid).empty() || workload.is_group();
}

bool is_of_attempt(const Job& job, const Workload& workload) {
  // A PodOwner has the attempt of its first group.
  if (job.group_index != 0) return true;
  // A Workload that Kueue offered, before kferry took its place, names no attempt.
  const auto agrees = [&](std::string_view name) {
    return !workload.meta.annotations.contains(name) ||
           workload.meta.annotation(name) == job.meta.annotation(name);
  };
  return agrees(annotation::kHubUid) && agrees(annotation::kAttempt);
}

Plan plan_of(std::optional<Action> action) {
  Plan plan;
  if (action) plan.actions.push_back(std::move(*action));
  return plan;
}

Plan warn_about(const Job& job, std::string reason, std::string message) {
  return {.events = {event(job.kind(), job.meta, Event::Type::Warning, std::move(reason),
                           std::move(message))}};
}

}  // namespace kferry::jobs
