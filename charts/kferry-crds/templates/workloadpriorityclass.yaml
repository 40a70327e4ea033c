{{- if .Values.kueue.enabled }}
{{ include "crds.header" "workloadpriorityclasses.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: WorkloadPriorityClass
    plural: workloadpriorityclasses
    shortNames: [wpc]
  versions:
    - name: v1beta2
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Value, type: integer, jsonPath: .value}
      schema:
        openAPIV3Schema:
          description: A priority for queueing that leaves Pod priority alone. Jobs name it in the label kueue.x-k8s.io/priority-class.
          type: object
          required: [value]
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            value: {description: Higher goes first., type: integer, format: int32}
            description: {description: When to use this class., type: string, maxLength: 2048}
{{- end }}
