# The custom kinds that kferry knows, as an operator would describe them under `kferry.kinds`
# (docs/reference/job-kinds.md). The daemons have this file compiled in, and the charts link to it.

- kind: JobSet
  apiVersion: jobset.x-k8s.io/v1alpha2
  plural: jobsets
  suspend: spec.suspend
  managedBy: spec.managedBy
  defaultManager: jobset.sigs.k8s.io/jobset-controller
  podSets:
    - each: spec.replicatedJobs
      nameFrom: name
      template: template.spec.template
      replicas: replicas
      podsPerReplica: [template.spec.parallelism, template.spec.completions]
      podIndexLabel: batch.kubernetes.io/job-completion-index
      replicaIndexLabel: jobset.sigs.k8s.io/job-index
  finishedReplicas: {each: status.replicatedJobsStatus, nameFrom: name, count: succeeded}
  active: [{sum: [status.replicatedJobsStatus.*.active], atLeast: 1}]
  ready:
    - sum: [status.replicatedJobsStatus.*.ready, status.replicatedJobsStatus.*.succeeded]
      atLeast: spec.replicatedJobs.*.replicas
  succeeded: [{condition: Completed}]
  failed: [{condition: Failed}]
  ttl: spec.ttlSecondsAfterFinished
  # An eviction deletes the copy, which must not take the data along.
  setInCopies: [{path: spec.volumeClaimPolicies.*.retentionPolicy.whenDeleted, value: Retain}]
  noFallback:
    - when: [{isNot: {spec.network.enableDNSHostnames: ["false"]}}]
      because: its Pods would have other hostnames (spec.network.enableDNSHostnames is not false)

- &kubeflow
  kind: PyTorchJob
  apiVersion: kubeflow.org/v1
  plural: pytorchjobs
  suspend: spec.runPolicy.suspend
  managedBy: spec.runPolicy.managedBy
  defaultManager: kubeflow.org/training-operator
  priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
  podSets:
    - &role
      each: spec.pytorchReplicaSpecs
      keys: [Master, Worker]
      template: template
      replicas: replicas
      podIndexLabel: training.kubeflow.org/replica-index
  active: [{sum: [status.replicaStatuses.*.active], atLeast: 1}]
  ready: [{condition: Running}]
  succeeded: [{condition: Succeeded}]
  failed: [{condition: Failed}]
  ttl: spec.runPolicy.ttlSecondsAfterFinished
  editable: [spec.runPolicy.activeDeadlineSeconds, spec.runPolicy.backoffLimit]
  # A finished copy stays for its logs, without quota.
  setInCopies:
    - path: spec.runPolicy.cleanPodPolicy
      value: Running
      when: [{is: {spec.runPolicy.cleanPodPolicy: [None, ""]}}]

- <<: *kubeflow
  kind: TFJob
  plural: tfjobs
  podSets: [{<<: *role, each: spec.tfReplicaSpecs, keys: [Chief, Master, PS, Worker, Evaluator]}]

- <<: *kubeflow
  kind: XGBoostJob
  plural: xgboostjobs
  podSets: [{<<: *role, each: spec.xgbReplicaSpecs}]

- <<: *kubeflow
  kind: PaddleJob
  plural: paddlejobs
  podSets: [{<<: *role, each: spec.paddleReplicaSpecs}]

- <<: *kubeflow
  kind: JAXJob
  plural: jaxjobs
  podSets: [{<<: *role, each: spec.jaxReplicaSpecs, keys: [Worker]}]

- <<: *kubeflow
  kind: MPIJob
  apiVersion: kubeflow.org/v2beta1
  plural: mpijobs
  defaultManager: kubeflow.org/mpi-operator
  podSets: [{<<: *role, each: spec.mpiReplicaSpecs, keys: [Launcher, Worker]}]

- kind: RayCluster
  apiVersion: ray.io/v1
  plural: rayclusters
  suspend: spec.suspend
  managedBy: spec.managedBy
  defaultManager: ray.io/kuberay-operator
  podSets:
    - name: head
      template: spec.headGroupSpec.template
      sidecar:
        - when: &autoscaled [{is: {spec.enableInTreeAutoscaling: ["true"]}}]
          resourcesFrom: spec.autoscalerOptions.resources
          container: &autoscaler
            name: autoscaler
            resources:
              requests: {cpu: 500m, memory: 512Mi}
              limits: {cpu: 500m, memory: 512Mi}
      # After a deletion, a Job cleans up Redis on the head's quota.
      atLeast:
        when: [{isNot: {spec.gcsFaultToleranceOptions: [""]}}]
        requests: &redisCleanUp {cpu: 200m, memory: 256Mi}
    - &rayWorkers
      each: spec.workerGroupSpecs
      nameFrom: groupName
      template: template
      replicas: replicas
      minReplicas: minReplicas
      podsPerReplica: [numOfHosts]
  active: [{is: {status.state: [ready]}}]
  ready: [{is: {status.state: [ready]}}]
  elastic:
    autoscaled: *autoscaled
    fields:
      - spec.workerGroupSpecs.*.replicas
      - spec.workerGroupSpecs.*.minReplicas
      - spec.workerGroupSpecs.*.maxReplicas
      - spec.workerGroupSpecs.*.scaleStrategy
  noFallback:
    - because: its head Service would have another name

- kind: RayJob
  apiVersion: ray.io/v1
  plural: rayjobs
  suspend: spec.suspend
  managedBy: spec.managedBy
  defaultManager: ray.io/kuberay-operator
  podSets:
    - name: head
      template: spec.rayClusterSpec.headGroupSpec.template
      sidecar:
        - when: &jobAutoscaled [{is: {spec.rayClusterSpec.enableInTreeAutoscaling: ["true"]}}]
          resourcesFrom: spec.rayClusterSpec.autoscalerOptions.resources
          container: *autoscaler
        - when: [{is: {spec.submissionMode: [SidecarMode]}}]
          container:
            name: ray-job-submitter
            resources: &submitterResources
              requests: {cpu: 500m, memory: 200Mi}
              limits: {cpu: "1", memory: 1Gi}
      atLeast:
        when: [{isNot: {spec.rayClusterSpec.gcsFaultToleranceOptions: [""]}}]
        requests: *redisCleanUp
    - {<<: *rayWorkers, each: spec.rayClusterSpec.workerGroupSpecs}
    - name: submitter
      when: [{is: {spec.submissionMode: [K8sJobMode, ""]}}]
      template: spec.submitterPodTemplate
      defaultTemplate:
        spec:
          restartPolicy: Never
          containers:
            - name: ray-job-submitter
              image: $spec.rayClusterSpec.headGroupSpec.template.spec.containers.0.image
              resources: *submitterResources
  active: [{isNot: {status.jobDeploymentStatus: [Suspended, ""]}}]
  ready: [{is: {status.rayClusterStatus.state: [ready]}}]
  succeeded: [{is: {status.jobDeploymentStatus: [Complete], status.jobStatus: [SUCCEEDED]}}]
  failed: [{is: {status.jobDeploymentStatus: [Failed, Complete, ValidationFailed]}}]
  message: status.message
  editable: [spec.activeDeadlineSeconds, spec.backoffLimit]
  # These would keep its cluster running after its end, or delete the copy unseen.
  omitFromCopies: [spec.ttlSecondsAfterFinished, spec.deletionStrategy]
  # It runs on a cluster that exists already, and has no Pods of its own to queue.
  ignore: [{isNot: {spec.clusterSelector: [""]}, is: {spec.rayClusterSpec: [""]}}]
  refuse:
    - when: [{isNot: {spec.clusterSelector: [""]}}]
      because: spec.clusterSelector names a cluster that its quota does not cover
    - when: [{isNot: {spec.shutdownAfterJobFinishes: ["true"]}}]
      because: without spec.shutdownAfterJobFinishes its cluster would outlive its quota
  elastic: {autoscaled: *jobAutoscaled, inRayClusters: true}
  noFallback:
    - when: *jobAutoscaled
      because: its stand-in's autoscaler would get no further quota

- kind: RayService
  apiVersion: ray.io/v1
  plural: rayservices
  suspend: spec.suspend
  managedBy: spec.managedBy
  defaultManager: ray.io/kuberay-operator
  podSets:
    - name: head
      template: spec.rayClusterConfig.headGroupSpec.template
      sidecar:
        - when: &serviceAutoscaled [{is: {spec.rayClusterConfig.enableInTreeAutoscaling: ["true"]}}]
          resourcesFrom: spec.rayClusterConfig.autoscalerOptions.resources
          container: *autoscaler
      atLeast:
        when: [{isNot: {spec.rayClusterConfig.gcsFaultToleranceOptions: [""]}}]
        requests: *redisCleanUp
    - {<<: *rayWorkers, each: spec.rayClusterConfig.workerGroupSpecs}
  active: [{condition: Ready}, {condition: Suspending}]
  ready: [{condition: Ready}]
  editable: [spec.serveConfigV2]
  elastic: {autoscaled: *serviceAutoscaled, inRayClusters: true}
  noFallback:
    - because: its Services would have other names

# The pod sets of the last four are found by code.
- kind: SparkApplication
  apiVersion: sparkoperator.k8s.io/v1beta2
  plural: sparkapplications
  suspend: spec.suspend
  active: [{isNot: {status.applicationState.state: ["", SUSPENDED, COMPLETED, FAILED]}}]
  ready: [{is: {status.applicationState.state: [RUNNING]}}]
  succeeded: [{is: {status.applicationState.state: [COMPLETED]}}]
  failed:
    - is: {status.applicationState.state: [FAILED]}
    - is: {status.applicationState.state: [SUBMISSION_FAILED], spec.restartPolicy.type: [Never, ""]}
  message: status.applicationState.errorMessage
  refuse:
    - when: [{isNot: {spec.mode: [cluster, ""]}}]
      because: unless spec.mode is cluster, its driver is no Pod that could be queued
    - when: [{is: {spec.dynamicAllocation.enabled: ["true"]}}]
      because: spec.dynamicAllocation would let it outgrow its quota
- kind: TrainJob
  apiVersion: trainer.kubeflow.org/v1alpha1
  plural: trainjobs
  suspend: spec.suspend
  managedBy: spec.managedBy
  defaultManager: trainer.kubeflow.org/trainjob-controller
  finishedReplicas: {each: status.jobsStatus, nameFrom: name, count: succeeded}
  active: [{sum: [status.jobsStatus.*.active], atLeast: 1}]
  succeeded: [{condition: Complete}]
  failed: [{condition: Failed}]

- kind: AppWrapper
  apiVersion: workload.codeflare.dev/v1beta2
  plural: appwrappers
  suspend: spec.suspend
  managedBy: spec.managedBy
  defaultManager: workload.codeflare.dev/appwrapper-controller
  active: [{condition: QuotaReserved}]
  ready: [{condition: PodsReady}]
  succeeded: [{is: {status.phase: [Succeeded]}}]
  failed: [{is: {status.phase: [Failed]}, unlessCondition: ResourcesDeployed}]

- kind: LeaderWorkerSet
  apiVersion: leaderworkerset.x-k8s.io/v1
  plural: leaderworkersets
