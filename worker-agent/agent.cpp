#include "worker-agent/agent.h"

#include "common/api/names.h"
#include "common/core/hub_bindings.h"
#include "common/jobs/progress.h"
#include "worker-agent/autoscaler_watch.h"
#include "worker-agent/deschedule/descheduler.h"
#include "worker-agent/fence/fencer.h"
#include "worker-agent/problems/watcher.h"
#include "worker-agent/quota/node_quota.h"
#include "worker-agent/recheck/rejection_rechecker.h"

namespace kferry::agent {
namespace {

// A hub that is there deletes the Workload of a Job that has succeeded at once, which frees the
// quota without a write of ours.
Duration time_left_to_hub(const workload::Draft& draft, const jobs::Job* job) {
  // The Job's end is rounded down, by up to a second.
  constexpr Duration kLongest = 3s;
  if (job == nullptr || draft.seen.status.finished() || draft.seen.meta.deleting ||
      !jobs::is_ended_by_hub(draft.seen, *job))
    return {};
  const Duration left = *job->ended_at + kLongest - draft.now;
  return left <= kLongest ? left : Duration{};
}

struct AgentControllers {
  AgentControllers(kube::Cluster& cluster, core::Controllers& core, const Config& config)
      : autoscaler(cluster, core),
        rechecker(cluster, core),
        node_quota(cluster, core, config),
        fencer(cluster, config),
        pod_problems(cluster, core, config),
        hub_bindings(
            {cluster, core.namespaces(), core.local_queues(), core.workloads(), core.jobs()},
            kChartsHubAccount, HubAccess::Binder::Agent) {
    if (config.deschedule_for_node_affinity) descheduler.emplace(cluster, core);
    core.set_dispatch_step([this](workload::Draft& draft, const jobs::Job* job) {
      if (draft.seen.is_copy() && draft.status != draft.seen.status)
        draft.status.conditions.set(condition::kAgent, true, "Judged", "", draft.now, 0);
      fencer.step(draft);
      pod_problems.step(draft);
      return workload::DispatchResult{.write_can_wait = time_left_to_hub(draft, job)};
    });
  }

  AutoscalerWatch autoscaler;
  recheck::RejectionRechecker rechecker;
  quota::NodeQuota node_quota;
  fence::Fencer fencer;
  problems::Watcher pod_problems;
  core::HubBindings hub_bindings;
  std::optional<deschedule::Descheduler> descheduler;
};

}  // namespace

std::shared_ptr<void> start(kube::Cluster& cluster, core::Controllers& core, const Config& config) {
  return std::make_shared<AgentControllers>(cluster, core, config);
}

}  // namespace kferry::agent
