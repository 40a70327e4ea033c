{{- if .Values.kueue.enabled }}
{{ include "crds.header" "clusterqueues.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterQueue
    plural: clusterqueues
    shortNames: [cq]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Cohort, type: string, jsonPath: .spec.cohortName}
        - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
        - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
        - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads, priority: 1}
        {{- include "crds.conditionColumn" "Active" | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: A pool of quota and the rules for admitting Workloads to it.
          type: object
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              x-kubernetes-validations:
                {{- include "crds.limitsNeedParent" "cohortName" | nindent 16 }}
              properties:
                {{- /* Older API servers cannot bound the cost of comparing two quantities, and refuse the rule. */}}
                {{- $capLending := semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version }}
                {{- include "crds.resourceGroups" (dict "capLending" $capLending) | nindent 16 }}
                cohortName: {description: The Cohort to borrow from and lend to., {{ include "crds.objectName" . }} }
                queueingStrategy:
                  description: Whether a Workload that does not fit blocks those behind it (StrictFIFO).
                  type: string
                  enum: [StrictFIFO, BestEffortFIFO]
                  default: BestEffortFIFO
                namespaceSelector:
                  description: The namespaces that may use the queue. Absent means none, {} means all.
                  {{- include "crds.labelSelector" . | nindent 18 }}
                flavorFungibility:
                  description: Whether a flavor that needs borrowing or preemption ends the search.
                  type: object
                  default: {}
                  properties:
                    whenCanBorrow: {type: string, enum: [MayStopSearch, TryNextFlavor], default: MayStopSearch}
                    whenCanPreempt: {type: string, enum: [MayStopSearch, TryNextFlavor], default: TryNextFlavor}
                    preference: {type: string, enum: [BorrowingOverPreemption, PreemptionOverBorrowing]}
                  x-kubernetes-validations:
                    - rule: >-
                        !has(self.preference) ||
                        (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')
                      message: preference needs TryNextFlavor in both whenCanBorrow and whenCanPreempt
                preemption:
                  description: Which Workloads a pending one may evict.
                  type: object
                  default: {}
                  properties:
                    withinClusterQueue:
                      description: Victims in this queue.
                      type: string
                      enum: [Never, LowerPriority, LowerOrNewerEqualPriority]
                      default: Never
                    reclaimWithinCohort:
                      description: Victims in queues of the cohort that are borrowing.
                      type: string
                      enum: [Never, LowerPriority, Any]
                      default: Never
                    borrowWithinCohort:
                      description: Victims in the cohort when the pending Workload must itself borrow.
                      type: object
                      default: {}
                      properties:
                        policy: {type: string, enum: [Never, LowerPriority], default: Never}
                        maxPriorityThreshold: {type: integer, format: int32}
                  x-kubernetes-validations:
                    - rule: self.?borrowWithinCohort.?policy.orValue('Never') == 'Never' || self.reclaimWithinCohort != 'Never'
                      message: borrowWithinCohort needs a reclaimWithinCohort other than Never
                admissionChecksStrategy:
                  description: The AdmissionChecks that Workloads must pass.
                  type: object
                  required: [admissionChecks]
                  properties:
                    admissionChecks:
                      {{- include "crds.listByName" . | nindent 22 }}
                      minItems: 1
                      maxItems: 64
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string, minLength: 1, maxLength: 316}
                          onFlavors:
                            description: The flavors that the check applies to. All if empty.
                            type: array
                            maxItems: 64
                            x-kubernetes-list-type: set
                            items: { {{ include "crds.objectName" . }} }
                {{- include "crds.stopPolicy" . | nindent 16 }}
                {{- include "crds.fairSharing" . | nindent 16 }}
                admissionScope:
                  description: Whether LocalQueues that have used less go first.
                  type: object
                  required: [admissionMode]
                  properties:
                    admissionMode: {type: string, enum: [UsageBasedAdmissionFairSharing, NoAdmissionFairSharing]}
                concurrentAdmissionPolicy:
                  description: Whether an admitted Workload moves when a better flavor has room.
                  type: object
                  required: [migration]
                  properties:
                    migration:
                      type: object
                      required: [mode]
                      properties:
                        mode: {type: string, enum: [TryPreferredFlavors, RetainFirstAdmission]}
                        constraints:
                          type: object
                          properties:
                            lastAcceptableFlavorName: { {{ include "crds.objectName" . }} }
            status:
              type: object
              properties:
                {{- include "crds.queueStatus" "ClusterQueue" | nindent 16 }}
                fairSharing:
                  {{- include "crds.weightedShare" . | nindent 18 }}
{{- end }}
