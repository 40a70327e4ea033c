// Refuses what the hub could accept for a job that runs in another object, but not carry out.
#include "common/api/names.h"
#include "common/jobs/edits.h"
#include "common/webhook/rules.h"

namespace kferry::webhook {
namespace {

// The controllers of Kubernetes, and for a LeaderWorkerSet its operator under whatever account.
bool controls(std::string_view user, const jobs::Job& replica) {
  return user.starts_with("system:kube-") ||
         user.starts_with("system:serviceaccount:kube-system:") ||
         (replica.parent.kind != kinds::kStatefulSet.name &&
          user.starts_with("system:serviceaccount:"));
}

Result<void> check_spec_edit(const Review& review, const jobs::Job& before, std::string_view place,
                             bool runs_under_kueue, const Workload& workload) {
  const jobs::Job after = before.adapter->decode(review.object);
  const bool is_fixed = before.elastic && !is_resizable(&workload);
  std::optional<std::string> field = jobs::first_fixed_field_edited(before, after);
  if (!field && before.adapter->traits.is_external() &&
      jobs::record_of_fields(before) != jobs::record_of_fields(after))
    field = "its labels and annotations";
  // Kueue would stop a copy that no longer equals its Workload.
  if (!field && (runs_under_kueue || is_fixed) && before.pod_sets != after.pod_sets)
    field = "without kferry's agent there, its Pods' number, images and tolerations";
  if (!field) return {};
  const std::string_view suspend =
      before.adapter->traits.is_external() ? "" : before.adapter->suspend_path();
  return invalid(
      "{} cannot be changed while the {} runs on {}{}", *field, before.kind().name, place,
      suspend.empty() ? "" : fmt::format(". Set {} to true, edit it, and set that back", suspend));
}

}  // namespace

Result<void> check_dispatched(const Review& review, const jobs::Job& job,
                              const Workload* workload) {
  if (workload == nullptr || job.outcome || job.meta.deleting ||
      job.managed_by == jobs::ManagedBy::ThisCluster)
    return {};
  const WorkloadStatus& status = workload->status;
  if (review.subresource == "ephemeralcontainers" && !status.checks.empty()) {
    return invalid(
        "the Pod is for a worker to run, and gets no ephemeral container from the hub. "
        "Use kubectl debug --copy-to, or debug it on that worker");
  }
  const bool is_on_hub = status.dispatch.phase == DispatchPhase::OnHub;
  const bool has_stand_in = is_on_hub && job.managed_by == jobs::ManagedBy::Worker;
  if (!status.reserved() || status.evicted() || (status.dispatch.cluster.empty() && !has_stand_in))
    return {};
  const std::string place = is_on_hub ? "the hub, as a stand-in" : status.dispatch.cluster;
  if (job.has_pod_owner()) {
    if (controls(review.user, job)) return {};
    return invalid(
        "this Pod only shows the one that {} {} has on {}. Edit or restart that {} instead",
        job.parent.kind, job.parent.name, place, job.parent.kind);
  }
  if (review.propagation_policy == "Orphan" && &job.kind() != &kinds::kPod) {
    return invalid(
        "its Pods cannot be orphaned while it runs on {}, since nothing would account for them. "
        "Delete it with its Pods",
        place);
  }
  // One that has just been paused, or waits at a gate, is yet to be copied.
  const bool is_edit = review.subresource.empty() && !review.object.is_null() &&
                       job.on_hold.empty() && job.foreign_gate.empty();
  return is_edit && job.form != jobs::Form::PodOwner
             ? check_spec_edit(review, job, place,
                               !is_on_hub && !status.conditions.is_true(condition::kAgent),
                               *workload)
             : Result<void>();
}

}  // namespace kferry::webhook
