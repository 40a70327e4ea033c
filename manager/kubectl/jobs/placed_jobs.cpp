#include "manager/kubectl/jobs/placed_jobs.h"

#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry::kubectl {
namespace {

constexpr size_t kLongestCause = 400;

// Empty if it takes jobs.
std::string_view why_closed(const HubSetup& hub, const std::set<std::string>& leaving,
                            const std::string& name) {
  const MultiKueueCluster* worker = find(hub.workers, {.name = name});
  if (worker == nullptr) return "has no MultiKueueCluster";
  if (leaving.contains(name)) return "is being drained too";
  if (worker->is_cordoned()) return "is cordoned";
  return worker->conditions.is_true(condition::kActive) ? "" : "is disconnected";
}

// Empty if the hub could run it.
std::string why_hub_is_closed(const HubSetup& hub, const MultiKueueConfig& config,
                              const Workload& workload, const Meta& job) {
  const DispatchPolicy* policy = find(hub.policies, config.meta.key);
  if (policy == nullptr || policy->fallback_queue.empty()) return "there is no fallback";
  if (!may_run_on(job, kHubName)) return "it may not fall back to the hub";
  if (workload.is_group() && workload.owner() != nullptr && workload.owner()->is(kinds::kPod))
    return "a group that has started cannot fall back";
  const std::string& name = policy->fallback_queue;
  const LocalQueue* local = find(hub.local_queues, {workload.meta.key.ns, name});
  const ClusterQueue* queue =
      local != nullptr ? find(hub.cluster_queues, {.name = local->cluster_queue}) : nullptr;
  if (queue == nullptr)
    return fmt::format("fallback LocalQueue {} or its ClusterQueue is missing", name);
  if (queue->spec.stop != StopPolicy::None || local->stop != StopPolicy::None)
    return fmt::format("fallback LocalQueue {} is stopped", name);
  const bool is_federated = hub.multikueue_check(queue->spec.checks) != nullptr;
  return is_federated ? fmt::format("fallback LocalQueue {} is federated itself", name) : "";
}

}  // namespace

std::string why_no_destination(const HubSetup& hub, const std::set<std::string>& leaving,
                               const Workload& workload, const Meta& job) {
  const MultiKueueConfig* config = hub.config_of(workload.status.checks);
  if (config == nullptr) return "its admission check or its MultiKueueConfig is gone";
  const std::string own = workload.status.dispatch.cluster;
  std::vector<std::string> causes;
  bool is_pinned = false;
  for (const std::string& name : config->clusters) {
    if (name == own) continue;
    if (!may_run_on(job, name)) {
      is_pinned = true;
      continue;
    }
    const std::string_view why = why_closed(hub, leaving, name);
    if (why.empty()) {
      const std::string barred = why_not_allowed(&job, find(hub.workers, {.name = name})->meta,
                                                 find(hub.policies, config->meta.key));
      if (barred.empty()) return "";
      causes.push_back(fmt::format("{}: {}", name, barred));
      continue;
    }
    causes.push_back(fmt::format("{} {}", name, why));
  }
  const std::string about_hub = why_hub_is_closed(hub, *config, workload, job);
  if (about_hub.empty()) return "";
  if (is_pinned) {
    causes.insert(causes.begin(), fmt::format("it is pinned by {}={}", annotation::kClusters,
                                              job.annotation(annotation::kClusters)));
  }
  if (causes.empty())
    causes.push_back(fmt::format("MultiKueueConfig {} has no other worker", config->meta.key.name));
  return fmt::format("{}, and {}", bounded(join(causes, ", "), kLongestCause), about_hub);
}

PlacedJobs PlacedJobs::read(Server& hub, const Workloads& workloads,
                            const std::set<std::string>& workers) {
  // Copies, since watch events change the map while a call waits.
  std::vector<Workload> there;
  for (const auto& [key, workload] : workloads) {
    if (!workload.status.finished() && workers.contains(workload.status.dispatch.cluster))
      there.push_back(workload);
  }
  PlacedJobs placed;
  if (there.empty()) return placed;
  const Result<HubSetup> setup = HubSetup::read(hub);
  if (!setup) placed.read_error = setup.error();
  Owners owners(hub, "", "", Watch::No);
  for (const Workload& workload : there) {
    if (const Result<void> loaded = owners.load_for(workload); !loaded && !placed.read_error)
      placed.read_error = loaded.error();
    const Meta* job = owners.job_of(workload);
    const bool is_pods = workload.owner() != nullptr && workload.owner()->is(kinds::kPod);
    placed.all.push_back(
        {.workload = workload,
         .name = report::qualified_job_name(workload),
         .is_pods = is_pods,
         .lacks_owner = is_pods && job != nullptr && !job->controller,
         .why_no_destination =
             setup && job != nullptr ? why_no_destination(*setup, workers, workload, *job) : ""});
  }
  return placed;
}

}  // namespace kferry::kubectl
