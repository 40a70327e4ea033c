// Takes a worker out of service, and puts it back.
#pragma once

#include "manager/kubectl/cli/session.h"
#include "manager/kubectl/jobs/drain_progress.h"
#include "manager/kubectl/jobs/placed_jobs.h"

namespace kferry::kubectl {

enum class Service { Out, In };

// Cordons or uncordons it. Says whether that was a change.
Result<bool> set_service(Session& session, const MultiKueueCluster& worker, Service service);

// The jobs' names, by what a drain does with them.
struct DrainPlan {
  std::vector<std::string> moving;
  std::vector<std::string> ending;
  std::vector<std::string> stranded;  // Each with the reason.
  // Jobs would stop with nowhere to go, and the mode does not allow that.
  bool is_refused = false;

  static DrainPlan of(const PlacedJobs& placed, DrainMode mode);
};

Result<void> begin_drain(Session& session, const MultiKueueCluster& worker, DrainMode mode);

}  // namespace kferry::kubectl
