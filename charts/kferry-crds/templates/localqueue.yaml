{{- if .Values.kueue.enabled }}
{{ include "crds.header" "localqueues.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: LocalQueue
    plural: localqueues
    shortNames: [queue, queues, lq]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
        - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
        - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
        {{- include "crds.conditionColumn" "Active" | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: A namespace's way into a ClusterQueue. Jobs name it in the label kueue.x-k8s.io/queue-name.
          type: object
          x-kubernetes-validations:
            - rule: >-
                !has(oldSelf.spec) || !has(oldSelf.spec.clusterQueue) ||
                (has(self.spec) && has(self.spec.clusterQueue) && self.spec.clusterQueue == oldSelf.spec.clusterQueue)
              message: clusterQueue is immutable
              fieldPath: .spec.clusterQueue
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              properties:
                clusterQueue: {description: The ClusterQueue whose quota is used., {{ include "crds.objectName" . }} }
                {{- include "crds.stopPolicy" . | nindent 16 }}
                {{- include "crds.fairSharing" . | nindent 16 }}
            status:
              type: object
              properties:
                {{- include "crds.queueStatus" "LocalQueue" | nindent 16 }}
                fairSharing:
                  {{- include "crds.weightedShare" . | nindent 18 }}
                    admissionFairSharingStatus:
                      description: Past use, decayed over time.
                      type: object
                      required: [consumedResources, lastUpdate]
                      properties:
                        consumedResources:
                          type: object
                          additionalProperties: { {{ include "crds.quantity" . }} }
                        lastUpdate: { {{ include "crds.time" . }} }
{{- end }}
