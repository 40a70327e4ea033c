{{ include "crds.header" "dispatchpolicies.kferry.io" }}
spec:
  group: kferry.io
  scope: Cluster
  names:
    kind: DispatchPolicy
    plural: dispatchpolicies
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Fallback, type: string, jsonPath: .spec.fallback.localQueue}
        {{- include "crds.conditionColumn" "Active" | nindent 8 }}
        {{- include "crds.ageColumn" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: Refines how work is dispatched to the workers of the MultiKueueConfig of the same name.
          type: object
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              default: {}
              x-kubernetes-validations:
                - rule: "!has(self.workerSelector) || self.dispatcher == 'BestFit'"
                  message: workerSelector needs the dispatcher BestFit
              properties:
                dispatcher:
                  description: How the workers that are offered a Workload are chosen.
                  type: string
                  enum: [BestFit, AllAtOnce, Incremental, External]
                  default: BestFit
                requireNodeFit:
                  description: Whether a worker that has quota but no node that fits rejects the Workload.
                  type: boolean
                  default: true
                fallback:
                  description: Runs on the hub what every worker rejects. If absent, nothing runs on the hub.
                  type: object
                  required: [localQueue]
                  properties:
                    localQueue:
                      {description: A LocalQueue in the job's namespace that has no MultiKueue check., {{ include "crds.objectName" . }} }
                    after:
                      description: Also fall back when no worker has admitted the Workload for this long, such as 10m.
                      {{- include "crds.duration" . | nindent 22 }}
                onWorkerLost:
                  description: >-
                    What happens to work on a worker that stays unreachable. Redispatch runs it elsewhere, perhaps
                    twice. Wait keeps waiting. Fence runs it elsewhere once the worker's agent must have stopped it.
                  type: string
                  enum: [Redispatch, Wait, Fence]
                  default: Wait
                workerLostTimeout:
                  description: How long a worker may be unreachable, such as 15m. Defaults to multiKueue.workerLostTimeout.
                  {{- include "crds.duration" . | nindent 18 }}
                propagate:
                  description: >-
                    The kinds of which a worker is given the objects that a job's Pods refer to, before the job
                    starts. The charts' value of the same name grants the rights.
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: set
                  items: {type: string, enum: [ConfigMap, Secret, Service, ResourceClaimTemplate]}
                retainFinished:
                  description: >-
                    How long a finished job's copy, with its Pods and logs, stays on the worker. The default is 168h,
                    and 0s removes it at once.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+$') && duration(self) >= duration('0s')
                      message: must be a duration such as 0s, 90m or 168h
                reserveAfter:
                  description: >-
                    How long a job waits before quota is held for it as that becomes free. The default is 30m, and
                    0s turns holds off.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+$') && duration(self) >= duration('0s')
                      message: must be a duration such as 0s, 30m or 2h
                maxHold:
                  description: How long one hold lasts at the most. The default is 24h.
                  {{- include "crds.duration" . | nindent 18 }}
                workerSelector:
                  description: >-
                    Of the MultiKueueClusters' labels. Those that match are workers too, after those that the config
                    lists. An empty one selects all.
                  {{- include "crds.labelSelector" . | nindent 18 }}
                tiers:
                  description: >-
                    Groups of the config's workers, in the order in which they are preferred. Within one, BestFit
                    fills the fullest worker first. A worker that is in none gets no jobs.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: has(self.clusters) != has(self.selector)
                        message: a tier has either clusters or a selector
                    properties:
                      clusters:
                        type: array
                        minItems: 1
                        maxItems: 100
                        x-kubernetes-list-type: set
                        items: { {{ include "crds.objectName" . }} }
                      selector:
                        description: Of the MultiKueueClusters' labels. An empty one selects all.
                        {{- include "crds.labelSelector" . | nindent 24 }}
                      after:
                        description: How long a job waits for the earlier tiers before it is offered here, such as 20m.
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+$
                sync:
                  description: >-
                    Makes the namespaces and LocalQueues of the federated queues on each worker whose chart has
                    hubAccess.sync.
                  type: object
                  properties:
                    clusterQueue:
                      {description: "Where those lead on a worker that has no ClusterQueue of the same name as the hub's.",
                       default: federated, {{ include "crds.objectName" . }} }
            status:
              type: object
              properties:
                {{- include "crds.conditions" "Active says whether the policy is usable, and if not, why." | nindent 16 }}
