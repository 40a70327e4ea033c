{{- if .Values.kueue.enabled }}
{{ include "crds.header" "provisioningrequestconfigs.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ProvisioningRequestConfig
    plural: provisioningrequestconfigs
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: What a provisioning AdmissionCheck asks of Cluster Autoscaler.
          type: object
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              required: [provisioningClassName]
              properties:
                provisioningClassName:
                  {description: How the autoscaler is to get the nodes., {{ include "crds.objectName" . }} }
                parameters:
                  description: For that class. A job's annotations provreq.kueue.x-k8s.io/KEY override them.
                  type: object
                  maxProperties: 100
                  additionalProperties: {type: string, maxLength: 255}
                managedResources:
                  description: Only pod sets that ask for one of these need nodes. If empty, all do.
                  type: array
                  maxItems: 100
                  x-kubernetes-list-type: set
                  items: {type: string}
                retryStrategy:
                  description: How often a request that fails is made again, and after how long.
                  type: object
                  default: {}
                  properties:
                    backoffLimitCount: { {{- include "crds.count" . }}, default: 3}
                    backoffBaseSeconds: { {{- include "crds.count" . }}, default: 60}
                    backoffMaxSeconds: { {{- include "crds.count" . }}, default: 1800}
                podSetUpdates:
                  type: object
                  properties:
                    nodeSelector:
                      description: Node labels for the Pods, with values from the request's provisioningClassDetails.
                      type: array
                      maxItems: 8
                      items:
                        type: object
                        required: [key, valueFromProvisioningClassDetail]
                        properties:
                          key: {type: string, minLength: 1, maxLength: 317}
                          valueFromProvisioningClassDetail: {type: string, minLength: 1, maxLength: 32768}
                podSetMergePolicy:
                  description: Which pod sets the autoscaler is told of as one.
                  type: string
                  enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]
{{- end }}
