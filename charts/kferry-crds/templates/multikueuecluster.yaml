{{- if .Values.kueue.enabled }}
{{ include "crds.header" "multikueueclusters.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: MultiKueueCluster
    plural: multikueueclusters
    shortNames: [mkc]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Connected, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
        {{- include "crds.ageColumn" . | nindent 8 }}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: A worker cluster and how the hub reaches it.
          type: object
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              required: [clusterSource]
              properties:
                clusterSource:
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.kubeConfig) != has(self.clusterProfileRef)
                      message: set either kubeConfig or clusterProfileRef
                  properties:
                    kubeConfig:
                      type: object
                      required: [location]
                      properties:
                        location:
                          description: A Secret in the manager's namespace with the key kubeconfig, or a file.
                          type: string
                          minLength: 1
                          maxLength: 256
                        locationType: {type: string, enum: [Secret, Path], default: Secret}
                    clusterProfileRef:
                      description: A ClusterProfile that describes the cluster.
                      type: object
                      required: [name]
                      properties:
                        name: {type: string, minLength: 1, maxLength: 256}
            status:
              type: object
              properties:
                {{- include "crds.conditions" "Active says whether the hub is connected, and if not, why." | nindent 16 }}
{{- end }}
