{{- if .Values.kueue.enabled }}
{{ include "crds.header" "workloads.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: Workload
    plural: workloads
    shortNames: [kwl, kueueworkload, kueueworkloads]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      selectableFields:
        - jsonPath: .status.admission.clusterQueue
      additionalPrinterColumns:
        - {name: Queue, type: string, jsonPath: .spec.queueName}
        - {name: Reserved in, type: string, jsonPath: .status.admission.clusterQueue}
        {{- include "crds.conditionColumn" "Admitted" | nindent 8 }}
        - {name: Cluster, type: string, jsonPath: .status.clusterName}
        - {name: Dispatch, type: string, jsonPath: '.status.conditions[?(@.type=="kferry.io/Dispatched")].reason'}
        - {name: Quota, type: string, jsonPath: '.status.conditions[?(@.type=="QuotaReserved")].reason'}
        {{- include "crds.conditionColumn" "Finished" | nindent 8 }}
        {{- include "crds.ageColumn" . | nindent 8 }}
        - name: Message
          type: string
          jsonPath: '.status.conditions[?(@.type=="kferry.io/Dispatched")].message'
          priority: 1
      schema:
        openAPIV3Schema:
          description: A job's request for quota, and what became of it.
          type: object
          required: [spec]
          # These run on every write, so each starts with the test that usually settles it.
          x-kubernetes-validations:
            - rule: >-
                !has(self.status) ||
                (has(self.status.admission) &&
                 size(self.status.admission.?podSetAssignments.orValue([])) == size(self.spec.?podSets.orValue([]))) ||
                {{ include "crds.lacksCondition" (list "self" "QuotaReserved") }}
              message: QuotaReserved=True needs an admission with one podSetAssignment for each pod set
            - rule: >-
                {{ include "crds.unchanged" "queueName" }} ||
                {{ include "crds.lacksCondition" (list "oldSelf" "QuotaReserved") }}
              message: queueName is immutable while quota is reserved
            - rule: >-
                {{ include "crds.unchanged" "priorityClassRef" }} ||
                [self, oldSelf].all(w, w.spec.?priorityClassRef.?kind.orValue('') == 'WorkloadPriorityClass') ||
                {{ include "crds.lacksCondition" (list "oldSelf" "QuotaReserved") }}
              message: while quota is reserved, priorityClassRef may only go from one WorkloadPriorityClass to another
            - rule: >-
                {{ include "crds.unchanged" "maximumExecutionTimeSeconds" }} ||
                {{ include "crds.lacksCondition" (list "oldSelf" "Admitted") }}
              message: maximumExecutionTimeSeconds is immutable while admitted
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.priorityClassRef) || has(self.priority)"
                  message: priorityClassRef needs priority
              properties:
                podSets:
                  description: The groups of identical Pods that are admitted together.
                  {{- include "crds.listByName" . | nindent 18 }}
                  minItems: 1
                  maxItems: 18
                  items:
                    {{- include "crds.podSet" . | nindent 20 }}
                  x-kubernetes-validations:
                    - rule: size(self) == 1 || size(self.filter(p, has(p.minCount))) <= 1
                      message: at most one pod set may have minCount
                queueName: {description: The LocalQueue to wait in., {{ include "crds.objectName" . }} }
                priority: {description: Higher goes first., type: integer, format: int32}
                priorityClassRef:
                  description: Where the priority came from.
                  type: object
                  required: [group, kind, name]
                  properties:
                    group: {type: string, enum: [kueue.x-k8s.io, scheduling.k8s.io]}
                    kind: {type: string, enum: [WorkloadPriorityClass, PriorityClass]}
                    name: { {{ include "crds.objectName" . }} }
                  x-kubernetes-validations:
                    - rule: (self.group == 'kueue.x-k8s.io') == (self.kind == 'WorkloadPriorityClass')
                      message: WorkloadPriorityClass is in group kueue.x-k8s.io, PriorityClass in scheduling.k8s.io
                active: {description: False evicts the Workload and keeps it out of the queue., type: boolean, default: true}
                maximumExecutionTimeSeconds:
                  {description: Deactivates the Workload once it has been admitted this long., {{ include "crds.positive" . }} }
                preemptionGates:
                  description: While one of these is not open, the Workload takes no victims.
                  {{- include "crds.listByName" . | nindent 18 }}
                  maxItems: 8
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, minLength: 1, maxLength: 63}
            status:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.clusterName) || !has(self.nominatedClusterNames) || size(self.nominatedClusterNames) == 0"
                  message: clusterName and nominatedClusterNames exclude each other
              properties:
                {{- include "crds.conditions" "QuotaReserved, Admitted, Evicted, Finished and others. kferry.io/Dispatched gives each worker's answer." | nindent 16 }}
                admission:
                  description: The quota that is reserved.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    clusterQueue: { {{ include "crds.objectName" . }} }
                    podSetAssignments:
                      {{- include "crds.listByName" . | nindent 22 }}
                      maxItems: 18
                      items:
                        {{- include "crds.podSetAssignment" . | nindent 24 }}
                admissionChecks:
                  description: The answer of each AdmissionCheck.
                  {{- include "crds.listByName" . | nindent 18 }}
                  maxItems: 8
                  items:
                    {{- include "crds.admissionCheckState" . | nindent 20 }}
                nominatedClusterNames:
                  description: The workers that are offered the Workload.
                  type: array
                  maxItems: 100
                  x-kubernetes-list-type: atomic
                  items: {type: string, maxLength: 256}
                clusterName:
                  description: The worker that was chosen.
                  type: string
                  maxLength: 256
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: clusterName must be cleared before it names another cluster}
                requeueState:
                  description: How often the Workload was put back, and when its back-off ends.
                  type: object
                  properties:
                    count: { {{ include "crds.count" . }} }
                    requeueAt: { {{ include "crds.time" . }} }
                reclaimablePods:
                  description: For each pod set, the Pods whose quota is no longer needed.
                  {{- include "crds.listByName" . | nindent 18 }}
                  maxItems: 18
                  items:
                    type: object
                    required: [name, count]
                    properties:
                      name: { {{ include "crds.dnsLabel" . }} }
                      count: { {{ include "crds.count" . }} }
                resourceRequests:
                  description: For each pod set, what a pending Workload asks for.
                  {{- include "crds.listByName" . | nindent 18 }}
                  maxItems: 18
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: { {{ include "crds.dnsLabel" . }} }
                      resources:
                        type: object
                        additionalProperties: { {{ include "crds.quantity" . }} }
                accumulatedPastExecutionTimeSeconds:
                  {description: The time spent admitted before the last eviction., type: integer, format: int32}
                schedulingStats:
                  type: object
                  properties:
                    evictions:
                      description: The number of evictions for each reason.
                      type: array
                      maxItems: 256
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [reason, underlyingCause]
                      items:
                        type: object
                        required: [reason, underlyingCause, count]
                        properties:
                          reason: {type: string, maxLength: 316}
                          underlyingCause: {type: string, maxLength: 316}
                          count: { {{ include "crds.count" . }} }
                unhealthyNodes:
                  description: Assigned nodes that have failed and are yet to be replaced.
                  {{- include "crds.listByName" . | nindent 18 }}
                  maxItems: 8
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 63}
                preemptionGates:
                  description: Whether each of spec.preemptionGates is open.
                  {{- include "crds.listByName" . | nindent 18 }}
                  maxItems: 8
                  items:
                    type: object
                    required: [name, position, lastTransitionTime]
                    properties:
                      name: {type: string, minLength: 1, maxLength: 63}
                      position: {type: string, enum: [Closed, Open]}
                      lastTransitionTime: { {{ include "crds.time" . }} }
{{- end }}
