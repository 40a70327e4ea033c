// What each of Kueue's feature gates means to kferry.
#include <algorithm>
#include <array>

#include "common/config/config_blocks.h"

namespace kferry {
namespace {

constexpr auto kAlwaysOn = std::to_array<std::string_view>({
    "AdmissionGatedBy",
    "AssignQueueLabelsForPods",
    "FairSharingPreemptWithinNominal",
    "FairSharingPrioritizeNonBorrowing",
    "FinishOrphanedWorkloads",
    "FlavorFungibility",
    "KueueDRAIntegrationExtendedResource",
    "KueueDRARejectWorkloadsWhenDRADisabled",
    "LWSImmutableGroupSize",
    "ManagedJobsNamespaceSelectorAlwaysRespected",
    "MultiKueue",
    "MultiKueueAdaptersForCustomJobs",
    "MultiKueueIncrementalDispatcherConfig",
    "MultiKueueIncrementalDispatcherRespectConfigOrder",
    "MultiKueueKubeConfigPathValidation",
    "MultiKueueRemoteSpecSync",
    "PartialAdmission",
    "PodIntegrationValidateGroupOwner",
    "PrioritySortingWithinCohort",
    "QuotaCheckStrategy",
    "ReclaimablePods",
    "SkipReassignmentForPodOwnedWorkloads",
    "TASFailedNodeReplacement",
    "TASFailedNodeReplacementFailFast",
    "TASHandleOverlappingFlavors",
    "TASMultiLayerTopology",
    "TASProfileMixed",
    "TASReplaceNodeOnNodeTaints",
    "TASReplaceNodeOnPodTermination",
    "TASValidateWorkloadSliceSize",
    "UnadmittedWorkloadsObservability",
    "ValidateRayAndSparkJobUpdates",
    "WorkloadIdentifierAnnotations",
    "WorkloadPriorityClassDefaulting",
    "WorkloadValidateResourcesAreNonNegative",
});

// With what kferry lacks.
constexpr auto kAlwaysOff = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ConcurrentAdmission", "admission in several flavors at once"},
    {"FailureRecoveryPolicy", "the forced end of Pods that stay Terminating"},
    {"FastQuotaReleaseInPodIntegration", "the release of quota before Pods have stopped"},
    {"PrioritizePreemptorWorkloads", "Kueue's ordering of preemptors"},
    {"PriorityBoost", "the annotation priority-boost"},
    {"RejectUpdatesToCQWithInvalidOnFlavors", "a check of onFlavors on updates"},
    {"SchedulerLibraryIntegration", "kube-scheduler's library"},
    {"ShortWorkloadNames", "Workload names of at most 63 characters"},
    {"TASBalancedPlacement", "balanced placement"},
    {"TASReplaceNodeDueToNotReadyOverFixedTime", "the replacement of a node whose Pods still run"},
    {"TASRespectNodeAffinityPreferred", "placement by preferred node affinity"},
});

// These are about Kueue's own workings, or only let a key or an annotation be used.
constexpr auto kWithoutEffect = std::to_array<std::string_view>({
    "CleanupProvisioningRequestsOnEviction",
    "CustomMetricLabels",
    "DeferRayServiceFinalizationForRedisCleanup",
    "ElasticJobsViaWorkloadSlicesWithTAS",
    "FlavorFungibilityPreserveScanProgress",
    "KueueDRAIntegrationConsumableCapacity",
    "KueueDRAIntegrationPartitionableDevices",
    "LocalQueueMetrics",
    "MetricForWorkloadCreationLatency",
    "MetricsForCohorts",
    "RecomputeAssignmentUponPreemptionTargetsOverlap",
    "RemoveFinalizersWithStrictPatch",
    "SchedulingEquivalenceHashing",
    "SkipAncestorCheckForDeletedWorkloads",
    "SparkApplicationIntegration",
    "TASAssignmentsEncodingByHostnamePrefix",
    "TASCacheNodeMatchResults",
    "TASCacheTopologyTree",
    "TASCachingRemainingResources",
    "TASRecomputeAssignmentWithinSchedulingCycle",
    "TLSOptions",
    "UnadmittedWorkloadsExplicitStatus",
    "VectorizedResourceRequests",
    "VisibilityOnDemand",
    "WorkloadRequestUseMergePatch",
    "WorkloadValidationForPodSetMetadata",
});

}  // namespace

void read_feature_gates(Value block, Config& config) {
  for (const auto& [name, value] : block.entries()) {
    const bool on = value.flag();
    const auto* const lacking =
        std::ranges::find(kAlwaysOff, name, [](const auto& each) { return each.first; });
    if (name == "DisableWaitForPodsReady") {
      config.pods_ready.enabled = !on;
    } else if (name == "KueueDRAIntegration") {
      config.charges_claims = on;
    } else if (name == "ElasticJobsViaWorkloadSlices") {
      config.elastic_jobs = on;
    } else if (name == "MultiKueueClusterProfile") {
      config.credentials.reads_profiles = on;
    } else if (name == "AdmissionFairSharing") {
      continue;  // It is applied once its block has been read.
    } else if (name == "TopologyAwareScheduling") {
      config.topology_aware = on;
    } else if (name == "MultiKueueOrchestratedPreemption") {
      config.orchestrates_preemption = on;
    } else if (name == "MultiKueueManagerQuotaAutomation") {
      config.automates_quota = on;
    } else if (std::ranges::count(kWithoutEffect, name) > 0) {
      only_tunes(value);
    } else if (std::ranges::count(kAlwaysOn, name) > 0) {
      if (!on) value.fail("is always true in kferry, which has no way to do without it");
    } else if (lacking == kAlwaysOff.end()) {
      value.fail("is not a feature gate of the Kueue that kferry follows");
    } else if (on) {
      value.fail(fmt::format("is always false in kferry, which lacks {}", lacking->second));
    }
  }
}

}  // namespace kferry
