// The objects that the core controllers watch. NodeWatch has the nodes and the Pods.
#pragma once

#include "common/api/queues.h"
#include "common/api/references.h"
#include "common/core/job_caches.h"

namespace kferry::core {

struct Caches {
  kube::Cluster& cluster;
  const Config& config;

  kube::Cache<Workload> workloads{
      cluster, {.kind = &kinds::kWorkload, .pool = kube::ConnectionPool::BusyWatches}};
  kube::Cache<ClusterQueue> cluster_queues{cluster};
  kube::Cache<LocalQueue> local_queues{cluster};
  kube::Cache<Cohort> cohorts{cluster};
  kube::Cache<ResourceFlavor> flavors{cluster};
  kube::Cache<AdmissionCheck> checks{cluster};
  kube::Cache<Namespace> namespaces{cluster};
  kube::Cache<LimitRange> limit_ranges{cluster};
  kube::Cache<RuntimeClass> runtime_classes{cluster};
  kube::Cache<PriorityClass> workload_priority_classes{cluster,
                                                       {.kind = &kinds::kWorkloadPriorityClass}};
  kube::Cache<PriorityClass> pod_priority_classes{cluster, {.kind = &kinds::kPriorityClass}};
  // The chart of CRDs may be older than the daemon.
  kube::Cache<Topology> topologies{cluster, {.kind = &kinds::kTopology, .optional = true}};
  // Kubernetes serves these since 1.34.
  kube::Cache<ClaimTemplate> claim_templates{cluster,
                                             {.kind = &kinds::kClaimTemplate, .optional = true}};
  kube::Cache<DeviceClass> device_classes{cluster,
                                          {.kind = &kinds::kDeviceClass, .optional = true}};
  kube::Cache<ResourceSlice> resource_slices{cluster,
                                             {.kind = &kinds::kResourceSlice, .optional = true}};
  kube::Cache<Named> service_accounts{cluster, {.kind = &kinds::kServiceAccount}};
  kube::Cache<VolumeClaim> volume_claims{cluster, {.kind = &kinds::kPersistentVolumeClaim}};
  JobCaches jobs{cluster, config, JobCaches::Selection::Queued};
};

}  // namespace kferry::core
