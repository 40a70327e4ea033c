// The objects that a status report is made from.
#pragma once

#include "manager/kubectl/cli/server.h"
#include "manager/report/status_report.h"

namespace kferry::kubectl {

struct HubListings {
  Listing<MultiKueueCluster> workers;
  Listing<AdmissionCheck> checks;
  Listing<ClusterQueue> cluster_queues;
  Listing<LocalQueue> local_queues;
  Listing<Workload> workloads;
  bool has_all_workers = true;
  // If set, there are only this namespace's LocalQueues and Workloads.
  std::string ns;

  // Whoever may not list the workers gets `own_namespace`. `selector` is for the workers.
  Result<void> load(Server& hub, const std::string& own_namespace, const std::string& selector,
                    Watch watch);
  Result<void> load_namespace(Server& hub, const std::string& name, Watch watch);
  report::StatusReport status() const;
};

}  // namespace kferry::kubectl
