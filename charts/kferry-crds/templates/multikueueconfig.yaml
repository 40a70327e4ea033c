{{- if .Values.kueue.enabled }}
{{ include "crds.header" "multikueueconfigs.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: MultiKueueConfig
    plural: multikueueconfigs
    shortNames: [mkconf]
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: The workers that a MultiKueue AdmissionCheck dispatches to.
          type: object
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              required: [clusters]
              properties:
                clusters:
                  description: Names of MultiKueueClusters, in order of preference.
                  type: array
                  minItems: 1
                  maxItems: 100
                  x-kubernetes-list-type: atomic
                  items: {type: string, maxLength: 256}
                  x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, a == b))
                      message: a cluster is listed twice
                quotaManagement:
                  description: Whether the hub's quota is set by hand (also if absent) or follows the workers'.
                  type: string
                  enum: [Manual, Automated]
{{- end }}
