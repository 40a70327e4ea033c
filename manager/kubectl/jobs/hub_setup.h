// The objects that say where the hub sends jobs.
#pragma once

#include "common/api/federation.h"
#include "common/api/queues.h"
#include "manager/kubectl/cli/server.h"

namespace kferry::kubectl {

struct HubSetup {
  std::vector<MultiKueueCluster> workers;
  std::vector<MultiKueueConfig> configs;
  std::vector<DispatchPolicy> policies;
  std::vector<AdmissionCheck> checks;
  std::vector<ClusterQueue> cluster_queues;
  std::vector<LocalQueue> local_queues;
  // If not, it has only one namespace's LocalQueues.
  bool whole_cluster = true;

  static Result<HubSetup> read(Server& hub, const std::string& ns = "") {
    HubSetup setup{.whole_cluster = ns.empty()};
    TRY(hub.list_into(setup.workers));
    TRY(hub.list_into(setup.configs));
    TRY(hub.list_into(setup.checks));
    TRY(hub.list_into(setup.cluster_queues));
    TRY(hub.list_into(setup.local_queues, ns));
    // Kueue's own CRDs do not include it.
    const Result<void> done = hub.list_into(setup.policies);
    if (!done && done.error().kind != Failure::NotFound) return std::unexpected(done.error());
    for (MultiKueueConfig& config : setup.configs) {
      const DispatchPolicy* policy = find(setup.policies, config.meta.key);
      if (policy == nullptr) continue;
      for (const MultiKueueCluster& each : setup.workers) config.add_if_selected(each, *policy);
    }
    return setup;
  }

  // The first MultiKueue check among those of a ClusterQueue or a Workload. Null if there is none.
  const AdmissionCheck* multikueue_check(const auto& names) const {
    for (const auto& each : names) {
      const AdmissionCheck* check = find(checks, {.name = each.name});
      if (check != nullptr && check->is_multikueue()) return check;
    }
    return nullptr;
  }

  const MultiKueueConfig* config_of(const auto& names) const {
    const AdmissionCheck* check = multikueue_check(names);
    return check != nullptr ? find(configs, {.name = check->multikueue_config}) : nullptr;
  }
};

}  // namespace kferry::kubectl
