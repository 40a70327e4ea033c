#include "manager/kubectl/jobs/worker_service.h"

#include "common/api/names.h"

namespace kferry::kubectl {

Result<bool> set_service(Session& session, const MultiKueueCluster& worker, Service service) {
  const bool cordons = service == Service::Out;
  if (worker.is_cordoned() == cordons) return false;
  Json annotations;
  annotations.edit(annotation::kCordon) = cordons ? Json("true") : Json();
  if (!cordons) annotations.edit(annotation::kDrain) = nullptr;
  TRY(session.write(session.hub,
                    annotate(kinds::kMultiKueueCluster, worker.meta.key, annotations)));
  return true;
}

DrainPlan DrainPlan::of(const PlacedJobs& placed, DrainMode mode) {
  DrainPlan plan;
  for (const PlacedJob& job : placed.all) {
    const bool is_stopping = job.workload.status.evicted() || job.workload.meta.deleting;
    if (mode == DrainMode::Wait || job.lacks_owner) {
      plan.ending.push_back(job.name);
    } else if (job.why_no_destination.empty() || is_stopping) {
      plan.moving.push_back(job.name);
    } else {
      plan.stranded.push_back(job.name + ": " + job.why_no_destination);
    }
  }
  plan.is_refused = mode == DrainMode::Move && !plan.stranded.empty();
  return plan;
}

Result<void> begin_drain(Session& session, const MultiKueueCluster& worker, DrainMode mode) {
  Json annotations;
  if (mode == DrainMode::Wait) {
    annotations.edit(annotation::kCordon) = "true";
    // An earlier drain would go on evicting.
    annotations.edit(annotation::kDrain) = nullptr;
  } else {
    annotations.edit(annotation::kDrain) = mode == DrainMode::Force ? "force" : "true";
  }
  return session.write(session.hub,
                       annotate(kinds::kMultiKueueCluster, worker.meta.key, annotations));
}

}  // namespace kferry::kubectl
