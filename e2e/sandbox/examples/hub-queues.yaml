# For the hub: a queue whose jobs run on the workers, and one whose jobs run here.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: default
---
# The workers, by the names of their MultiKueueClusters.
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata:
  name: workers
spec:
  clusters: [worker-1, worker-2]
---
# Refines the MultiKueueConfig of the same name: what every worker rejects moves to the queue "local".
apiVersion: kferry.io/v1alpha1
kind: DispatchPolicy
metadata:
  name: workers
spec:
  fallback:
    localQueue: local
---
# A ClusterQueue that has this check dispatches its jobs to those workers.
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: multikueue
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers}
---
# The most that is offered to the workers at once.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: federated
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: default
          resources:
            - {name: cpu, nominalQuota: 16}
            - {name: memory, nominalQuota: 64Gi}
  admissionChecksStrategy:
    admissionChecks:
      - name: multikueue
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: federated
  namespace: team
spec:
  clusterQueue: federated
---
# The most that runs on the hub's own nodes.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: local
spec:
  namespaceSelector: {}
  # What falls back may take the place of work with a lower priority.
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: default
          resources:
            - {name: cpu, nominalQuota: 8}
            - {name: memory, nominalQuota: 32Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: local
  namespace: team
spec:
  clusterQueue: local
---
# Work without a priority class has priority 0.
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: urgent
value: 100
