{{- if .Values.kueue.enabled }}
{{ include "crds.header" "admissionchecks.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: AdmissionCheck
    plural: admissionchecks
    shortNames: [ac]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        {{- include "crds.conditionColumn" "Active" | nindent 8 }}
        {{- include "crds.ageColumn" . | nindent 8 }}
      schema:
        openAPIV3Schema:
          description: A test that a Workload must pass between reserving quota and being admitted.
          type: object
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              required: [controllerName]
              properties:
                controllerName:
                  description: Who answers the check. kueue.x-k8s.io/multikueue dispatches to workers.
                  type: string
                  minLength: 1
                  maxLength: 253
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: controllerName is immutable}
                parameters:
                  description: The object that configures the check, such as a MultiKueueConfig.
                  type: object
                  required: [apiGroup, kind, name]
                  properties:
                    apiGroup: { {{ include "crds.objectName" . }} }
                    kind: {type: string, maxLength: 63, pattern: '^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$'}
                    name: { {{ include "crds.dnsLabel" . }} }
            status:
              type: object
              properties:
                {{- include "crds.conditions" "Active says whether the check can be answered." | nindent 16 }}
{{- end }}
