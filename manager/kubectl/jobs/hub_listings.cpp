#include "manager/kubectl/jobs/hub_listings.h"

namespace kferry::kubectl {

Result<void> HubListings::load(Server& hub, const std::string& own_namespace,
                               const std::string& selector, Watch watch) {
  has_all_workers = selector.empty();
  const Result<void> listed =
      hub.load({.kind = &kinds::kMultiKueueCluster, .label = selector}, workers, watch);
  if (!listed && listed.error().kind == Failure::Rejected && selector.empty())
    return load_namespace(hub, own_namespace, watch);
  TRY(listed);
  TRY(hub.load({&kinds::kAdmissionCheck}, checks, watch));
  TRY(hub.load({&kinds::kClusterQueue}, cluster_queues, watch));
  return load_namespace(hub, "", watch);
}

Result<void> HubListings::load_namespace(Server& hub, const std::string& name, Watch watch) {
  ns = name;
  TRY(hub.load({&kinds::kLocalQueue, ns}, local_queues, watch));
  return hub.load({&kinds::kWorkload, ns}, workloads, watch);
}

report::StatusReport HubListings::status() const {
  return report::StatusReport::of({workers.items, checks.items, cluster_queues.items,
                                   local_queues.items, workloads.items, has_all_workers, ns});
}

}  // namespace kferry::kubectl
