// The phases Pending, Rejected and OnHub.
#include "common/api/names.h"
#include "manager/dispatch/phases.h"
#include "manager/dispatch/rejection.h"
#include "manager/dispatch/stand_in.h"

namespace kferry::dispatch {
namespace {

// Only a Workload that was removed by force can have lost the DispatchState of a Pod that ran.
std::optional<remote::Progress> end_of_forgotten_run(const jobs::Job* job) {
  if (job == nullptr || job->managed_by != jobs::ManagedBy::Either) return {};
  if (!job->ran || job->outcome || job->meta.deleting) return {};
  remote::Progress lost{
      .may_be_running = true,
      .end = jobs::Outcome{false, "It cannot run again: the record of its run is lost"}};
  for (const jobs::JobPtr& member : job->members) {
    if (member->ran) lost.members.push_back({.original = member.get(), .end = lost.end});
  }
  return lost;
}

// For a Workload without federated quota. Returns whether a queue of the hub has given it some.
bool starts_on_hub(Pass& pass) {
  if (pass.check() != nullptr) return false;
  pass.status.nominated_clusters.clear();
  if (!may_change_queue(pass) || !pass.status.admission || pass.status.evicted()) return false;
  if (pass.draft.seen.meta.annotation(annotation::kFallbackFrom).empty() &&
      !needs_stand_in(pass.seen.job))
    return false;
  // The cause and the verdicts stay, and say why it is there.
  pass.state.phase = DispatchPhase::OnHub;
  pass.state.hub_verdict.reset();
  pass.status.requeue_at.reset();
  return true;
}

}  // namespace

bool awaits_earlier_run(Pass& pass) {
  std::optional<remote::Progress> progress = progress_of_stand_in(pass.seen);
  if (!progress) progress = end_of_forgotten_run(pass.seen.job);
  if (progress) pass.progress = std::move(*progress);
  return progress.has_value();
}

void reconcile_pending(Pass& pass) {
  if (awaits_earlier_run(pass)) return;
  if (pass.has_federated_quota()) {
    if (may_offer(pass)) pass.state.phase = DispatchPhase::Offered;
    return;
  }
  if (starts_on_hub(pass)) return;
  forget_outdated_rejection(pass);
  if (!reject_if_no_flavor_is_left(pass)) leave_fallback_queue(pass);
}

void reconcile_rejected(Pass& pass) {
  if (awaits_earlier_run(pass)) return;
  if (pass.has_federated_quota()) {
    pass.state.enter(DispatchPhase::Pending);
    return;
  }
  if (starts_on_hub(pass)) return;
  forget_outdated_rejection(pass);
  if (may_wait_on_hub(pass)) {
    wait_in_fallback_queue(pass);
  } else {
    leave_fallback_queue(pass);
  }
}

void reconcile_on_hub(Pass& pass) {
  if (runs_on_hub(pass.draft.seen, pass.seen.job)) watch_stand_in(pass);
  if (pass.is_wanted()) evict_to_move(pass);
  if (awaits_earlier_run(pass) || pass.state.phase != DispatchPhase::OnHub) return;
  const bool has_lost_its_quota = !pass.status.admission && may_change_queue(pass);
  if (has_lost_its_quota || pass.has_federated_quota()) pass.state.enter(DispatchPhase::Pending);
}

}  // namespace kferry::dispatch
