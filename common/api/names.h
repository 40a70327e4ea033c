// The labels, annotations, finalizers and condition types that are shared with Kueue, and ours.
#pragma once

#include <string_view>

namespace kferry {

namespace label {
constexpr std::string_view kQueueName = "kueue.x-k8s.io/queue-name";
constexpr std::string_view kPriorityClass = "kueue.x-k8s.io/priority-class";
constexpr std::string_view kMaxExecTime = "kueue.x-k8s.io/max-exec-time-seconds";
constexpr std::string_view kJobUid = "kueue.x-k8s.io/job-uid";
constexpr std::string_view kOrigin = "kueue.x-k8s.io/multikueue-origin";
constexpr std::string_view kManaged = "kueue.x-k8s.io/managed";
constexpr std::string_view kPodIndex = "kueue.x-k8s.io/pod-group-pod-index";
constexpr std::string_view kWorkerIndex = "leaderworkerset.sigs.k8s.io/worker-index";
constexpr std::string_view kPodSet = "kueue.x-k8s.io/podset";
constexpr std::string_view kLocalQueue = "kueue.x-k8s.io/local-queue-name";
constexpr std::string_view kClusterQueue = "kueue.x-k8s.io/cluster-queue-name";
constexpr std::string_view kWorkerPod = "kueue.x-k8s.io/multikueue-worker-workload-pod";
// On the second Job that runs on the hub for one that fell back: the first one's UID.
constexpr std::string_view kStandInFor = "kferry.io/stand-in-for";
// On a hub's Lease on a worker.
constexpr std::string_view kFenceLease = "kferry.io/fence";
// On a ConfigMap of the manager's that says that a job on a lost worker is to be deleted.
constexpr std::string_view kDeletionRecord = "kferry.io/deletion-record";
}  // namespace label

namespace annotation {
// These two may also be labels; the annotation wins.
constexpr std::string_view kPrebuiltWorkload = "kueue.x-k8s.io/prebuilt-workload-name";
constexpr std::string_view kPodGroup = "kueue.x-k8s.io/pod-group-name";

constexpr std::string_view kWorkload = "kueue.x-k8s.io/workload";
constexpr std::string_view kStopping = "kueue.x-k8s.io/stopping";
constexpr std::string_view kAdmissionGatedBy = "kueue.x-k8s.io/admission-gated-by";
constexpr std::string_view kMinParallelism = "kueue.x-k8s.io/job-min-parallelism";
constexpr std::string_view kCompletionsEqualParallelism =
    "kueue.x-k8s.io/job-completions-equal-parallelism";
constexpr std::string_view kRoleHash = "kueue.x-k8s.io/role-hash";
constexpr std::string_view kSuspendingParent = "kueue.x-k8s.io/pod-suspending-parent";
constexpr std::string_view kGroupSize = "kueue.x-k8s.io/pod-group-total-count";
constexpr std::string_view kGroupServes = "kueue.x-k8s.io/pod-group-serving";
constexpr std::string_view kFastAdmission = "kueue.x-k8s.io/pod-group-fast-admission";
constexpr std::string_view kRetriableInGroup = "kueue.x-k8s.io/retriable-in-group";
constexpr std::string_view kIsGroupWorkload = "kueue.x-k8s.io/is-group-workload";
// On the copy of a StatefulSet, a LeaderWorkerSet or a group's Pod: the UID of the original.
constexpr std::string_view kOriginUid = "kueue.x-k8s.io/multikueue-origin-uid";
// On the copy of a StatefulSet or a LeaderWorkerSet: the original's generation that it has.
constexpr std::string_view kHubGeneration = "kferry.io/hub-generation";
// On a child that would else be queued: the Kind/name of the controller whose quota covers it.
constexpr std::string_view kQueuedThrough = "kferry.io/queued-through";

// On a job, and from there on its Workload: "true" if it may change its size while it runs.
constexpr std::string_view kElastic = "kueue.x-k8s.io/elastic-job";
// Kueue makes a new Workload, a slice, whenever such a job grows. A slice has the namespace/name of
// the one before it. Slices and their Pods have the name of the first.
constexpr std::string_view kReplacementFor = "kueue.x-k8s.io/workload-slice-replacement-for";
constexpr std::string_view kSliceName = "kueue.x-k8s.io/workload-slice-name";
// On a job, and from there on its Workload: followed by a parameter of its ProvisioningRequests.
constexpr std::string_view kProvisioningPrefix = "provreq.kueue.x-k8s.io/";
// On pod templates.
constexpr std::string_view kRequiredTopology = "kueue.x-k8s.io/podset-required-topology";
constexpr std::string_view kPreferredTopology = "kueue.x-k8s.io/podset-preferred-topology";
constexpr std::string_view kUnconstrainedTopology = "kueue.x-k8s.io/podset-unconstrained-topology";
constexpr std::string_view kSliceTopology = "kueue.x-k8s.io/podset-slice-required-topology";
constexpr std::string_view kSliceSize = "kueue.x-k8s.io/podset-slice-size";
constexpr std::string_view kSliceConstraints =
    "kueue.x-k8s.io/podset-slice-required-topology-constraints";
constexpr std::string_view kPodIndexLabel = "kueue.x-k8s.io/pod-group-pod-index-label";
constexpr std::string_view kPodIndexOffset = "kueue.x-k8s.io/pod-index-offset";
constexpr std::string_view kPodSetGroup = "kueue.x-k8s.io/podset-group-name";

// On copies: the UID of the hub's Workload, which of its attempts the copy belongs to, and the
// MultiKueueCluster that it was sent to.
constexpr std::string_view kHubUid = "kferry.io/hub-uid";
constexpr std::string_view kAttempt = "kferry.io/attempt";
constexpr std::string_view kCluster = "kferry.io/cluster";
// On copies: the UID of the hub's namespace kube-system, which tells a hub that was built anew.
constexpr std::string_view kHubId = "kferry.io/hub-id";
// On a Workload's copy: for how many seconds after the hub's last renewal its job may run.
constexpr std::string_view kFenceAfter = "kferry.io/fence-after-seconds";
// On a job: the only clusters that may run it, separated by commas. The hub is called "hub".
constexpr std::string_view kClusters = "kferry.io/clusters";
// On a job: a label selector that the MultiKueueCluster of its worker must match.
constexpr std::string_view kClusterSelector = "kferry.io/cluster-selector";
// On a Workload's copy: until when the worker holds freed quota for it.
constexpr std::string_view kHoldUntil = "kferry.io/hold-until";
// On a ClusterQueue, and from there on the copies of its Workloads: for how long after its start a
// job is not preempted.
constexpr std::string_view kMinRunTime = "kferry.io/min-run-time";
// On a worker's ClusterQueue: "true" if its agent keeps the quota at what the nodes offer.
constexpr std::string_view kQuotaFromNodes = "kferry.io/quota-from-nodes";
// On a job: Wait, Redispatch or Fence, in place of its policy's onWorkerLost.
constexpr std::string_view kOnWorkerLost = "kferry.io/on-worker-lost";
// On the hub's Workload: an operator's word that the worker of this attempt is dead.
constexpr std::string_view kAbandonedAttempt = "kferry.io/abandoned-attempt";
// On a Workload's copy: the flavors that the hub has charged. See ChargedFlavors.
constexpr std::string_view kChargedFlavors = "kferry.io/charged-flavors";
// On a MultiKueueCluster: "true" for no new work, and for its work to be moved as well. A drain
// that is "force" also evicts the jobs that have nowhere to go.
constexpr std::string_view kCordon = "kferry.io/cordon";
constexpr std::string_view kDrain = "kferry.io/drain";
// On a ClusterQueue with automated quota: the lending limits that its owner set, while they are
// held down to a smaller quota.
constexpr std::string_view kLendingLimits = "kferry.io/lending-limits";
// On a MultiKueueCluster: the word from its SweepHeld condition.
constexpr std::string_view kConfirmSweep = "kferry.io/confirm-sweep";
// On a Workload that fell back: the federated LocalQueue that it came from.
constexpr std::string_view kFallbackFrom = "kferry.io/fallback-from";
// On a copy, or a Workload that fell back: "true" if it must not be admitted unless nodes could
// hold it.
constexpr std::string_view kRequireNodeFit = "kferry.io/require-node-fit";
// On the copy of a Job's Workload: that Job's name, which its Pods will have as a label.
constexpr std::string_view kJobName = "kferry.io/job-name";
// On a Job's copy that must not start before it has been told what earlier attempts finished: the
// Workload that it will then name.
constexpr std::string_view kAwaitsProgress = "kferry.io/awaits-progress";
// On a Workload's copy: "true" while it is another worker's turn to provision nodes for it.
constexpr std::string_view kProvisioningGated = "kferry.io/provisioning-gated";
// On a ProvisioningRequest and its PodTemplates: a digest of the reservation that they are for.
constexpr std::string_view kProvisionedFor = "kferry.io/provisioned-for";
// On a stand-in Job, or an elastic job that Kueue admitted: the Workload whose quota it runs on.
constexpr std::string_view kRunsOn = "kferry.io/workload";
// On the hub's Job: the cluster that it was last started on.
constexpr std::string_view kDispatchedTo = "kferry.io/dispatched-to";
// On a Workload's copy: DispatchState::early_offer, as it was when the copy was made.
constexpr std::string_view kEarlyOffer = "kferry.io/early-offer";
// On a ResourceFlavor: "true" if its nodes are made on demand, so that those it has prove nothing.
constexpr std::string_view kAutoscaled = "kferry.io/autoscaled";
// On a job: "true" keeps it out of its queue. The webhook sets it for a user who suspends the job.
constexpr std::string_view kPaused = "kferry.io/paused";
// On a job: whether its manifest said that it is suspended, which there means "until it is
// admitted".
constexpr std::string_view kCreatedSuspended = "kferry.io/created-suspended";
// On a copy or a stand-in: digests of its original's editable fields, as they were passed on.
constexpr std::string_view kPassedOn = "kferry.io/passed-on";
// On a hub's Pod: the fields that admission has added there, which its copy is made without.
constexpr std::string_view kAddedByAdmission = "kferry.io/added-by-admission";
// On a Workload's copy: its pod sets have been changed to what admission has made of its job.
constexpr std::string_view kRecharge = "kferry.io/recharge";
// On a Workload: the objects that its job creates itself, each as Kind/name, separated by commas.
constexpr std::string_view kCreates = "kferry.io/creates";
// On a federated LeaderWorkerSet, in place of the annotation that its copy gets.
constexpr std::string_view kExclusiveTopology = "kferry.io/exclusive-topology";
// On a job, and from there on its Workload: the user who created it, as the webhook was told.
constexpr std::string_view kSubmitter = "kferry.io/submitter";
// On a job: the worker that it is to move to. The manager removes it when it has, or cannot.
constexpr std::string_view kMoveTo = "kferry.io/move-to";
// On a daemon's APIService: when a replica last began to serve it.
constexpr std::string_view kServedSince = "kferry.io/served-since";
// On a daemon's own Lease: since when some replica has always been there to renew it.
constexpr std::string_view kLedSince = "kferry.io/led-since";
}  // namespace annotation

namespace finalizer {
constexpr std::string_view kInUse = "kueue.x-k8s.io/resource-in-use";
constexpr std::string_view kManagedPod = "kueue.x-k8s.io/managed";
// On a hub's job of any kind but Pod, while its copy or its stand-in may be running.
constexpr std::string_view kDispatched = "kferry.io/dispatched";
}  // namespace finalizer

namespace gate {
constexpr std::string_view kAdmission = "kueue.x-k8s.io/admission";
constexpr std::string_view kTopology = "kueue.x-k8s.io/topology";
constexpr std::string_view kElastic = "kueue.x-k8s.io/elastic-job";
}  // namespace gate

namespace condition {
constexpr std::string_view kActive = "Active";
constexpr std::string_view kQuotaReserved = "QuotaReserved";
constexpr std::string_view kAdmitted = "Admitted";
constexpr std::string_view kEvicted = "Evicted";
constexpr std::string_view kPreempted = "Preempted";
constexpr std::string_view kRequeued = "Requeued";
constexpr std::string_view kDeactivationTarget = "DeactivationTarget";
constexpr std::string_view kPodsReady = "PodsReady";
constexpr std::string_view kFinished = "Finished";
// These four are for people, and say what the data below them does.
constexpr std::string_view kDispatched = "kferry.io/Dispatched";
constexpr std::string_view kFence = "kferry.io/Fence";
constexpr std::string_view kServer = "kferry.io/Server";
constexpr std::string_view kSummary = "kferry.io/Summary";
// The messages of these four are versioned JSON: a DispatchState, a Fence, a WorkerSummary and a
// LastFailure.
constexpr std::string_view kDispatchState = "kferry.io/DispatchState";
constexpr std::string_view kFenceState = "kferry.io/FenceState";
constexpr std::string_view kSummaryState = "kferry.io/SummaryState";
constexpr std::string_view kLastFailure = "kferry.io/LastFailure";
// On a worker's LocalQueue. It changes when a copy that was rejected would now be taken.
constexpr std::string_view kVerdictsLapsed = "kferry.io/VerdictsLapsed";
// On a worker's LocalQueue, while its agent remembers copies that were rejected.
constexpr std::string_view kRejectedCopies = "kferry.io/RejectedCopies";
// On a copy that our agent has judged, and then on the hub. Kueue keeps no volume claims, and takes
// no job that its cluster's admission has changed.
constexpr std::string_view kAgent = "kferry.io/Agent";
// On a copy, and from there on the hub: why its Pods do not run, in the worker's words.
constexpr std::string_view kPodProblem = "kferry.io/PodProblem";
// On a finished copy whose operator has not stopped all its Pods.
constexpr std::string_view kPodsLeftRunning = "kferry.io/PodsLeftRunning";
// On an elastic Workload: why some of its Pods have no quota yet.
constexpr std::string_view kResizePending = "kferry.io/ResizePending";
// On an elastic copy, and from there on the hub: the size that its job has now, as versioned JSON.
constexpr std::string_view kWantedPods = "kferry.io/WantedPods";
// On a Workload that has waited long: what is held for it, as versioned JSON.
constexpr std::string_view kHold = "kferry.io/Hold";
// On a DispatchPolicy with `sync`: whether its workers have the namespaces and LocalQueues.
constexpr std::string_view kSynced = "Synced";
constexpr std::string_view kBlockedOnProvisioningGate = "kferry.io/BlockedOnProvisioningGate";
constexpr std::string_view kBlockedOnPreemptionGates = "BlockedOnPreemptionGates";
constexpr std::string_view kWaitingForReplacementPods = "WaitingForReplacementPods";
constexpr std::string_view kSweepHeld = "kferry.io/SweepHeld";
constexpr std::string_view kUnverified = "kferry.io/Unverified";
constexpr std::string_view kQuotaAutomation = "MultiKueueManagerQuotaAutomation";
}  // namespace condition

namespace reason {
// Of an eviction.
constexpr std::string_view kRejectedByWorkers = "RejectedByWorkers";
// Of QuotaReserved=False: whether waiting for other Workloads to end cannot help. Kueue says
// Inadmissible for several of them if its gate UnadmittedWorkloadsObservability is off.
constexpr bool is_lasting(std::string_view reason) {
  return reason == "ExceedsMaxQuota" || reason == "NoMatchingFlavor" || reason == "NoNodeFits" ||
         reason == "Misconfigured" || reason == "Suspended" || reason == "Deactivated" ||
         reason == "Inadmissible";
}
}  // namespace reason

// The hub's name in the annotation kferry.io/clusters, and in its verdict.
constexpr std::string_view kHubName = "hub";

// An AdmissionCheck's controllerName, and a dispatched Job's managedBy, and our preemption gate.
constexpr std::string_view kMultiKueue = "kueue.x-k8s.io/multikueue";

}  // namespace kferry
