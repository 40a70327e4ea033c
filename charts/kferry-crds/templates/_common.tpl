{{/* Pieces that several CRDs share. Those that fit on a line are the inside of a flow mapping. */}}

{{/* Deleting a CRD deletes all of its objects, so `helm uninstall` leaves it alone. */}}
{{- define "crds.header" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ . }}
  labels:
    app.kubernetes.io/part-of: kferry
  annotations:
    helm.sh/resource-policy: keep
{{- end }}

{{- define "crds.objectFields" -}}
apiVersion: {type: string}
kind: {type: string}
metadata: {type: object}
{{- end }}

{{/* A list whose entries are told apart by their `name`. */}}
{{- define "crds.listByName" -}}
type: array
x-kubernetes-list-type: map
x-kubernetes-list-map-keys: [name]
{{- end }}

{{- define "crds.dnsLabel" -}}
type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
{{- end }}

{{- define "crds.objectName" -}}
type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
{{- end }}

{{/* A quantity of zero or more: `minimum` checks the integer form and `pattern` the string form. */}}
{{- define "crds.quantity" -}}
x-kubernetes-int-or-string: true, minimum: 0, maxLength: 64, pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
{{- end }}

{{- define "crds.count" -}}
type: integer, format: int32, minimum: 0
{{- end }}

{{- define "crds.positive" -}}
type: integer, format: int32, minimum: 1
{{- end }}

{{- define "crds.time" -}}
type: string, format: date-time
{{- end }}

{{- define "crds.stringMap" -}}
type: object, additionalProperties: {type: string}
{{- end }}

{{/* Takes the description. */}}
{{- define "crds.conditions" -}}
conditions:
  description: {{ quote . }}
  type: array
  maxItems: 16
  x-kubernetes-list-type: map
  x-kubernetes-list-map-keys: [type]
  items:
    type: object
    # Each has one writer. An owner for each of its fields would be a third of a Workload's size.
    x-kubernetes-map-type: atomic
    required: [type, status, reason, message, lastTransitionTime]
    properties:
      type: {type: string, minLength: 1, maxLength: 316}
      status: {type: string, enum: ["True", "False", Unknown]}
      reason: {type: string, maxLength: 1024, pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'}
      message: {type: string, maxLength: 32768}
      lastTransitionTime: { {{ include "crds.time" . }} }
      observedGeneration: {type: integer, format: int64, minimum: 0}
{{- end }}

{{/* A column that prints a condition's status. Takes the condition's type. */}}
{{- define "crds.conditionColumn" -}}
- {name: {{ . }}, type: string, jsonPath: '.status.conditions[?(@.type=="{{ . }}")].status'}
{{- end }}

{{- define "crds.ageColumn" -}}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
{{- end }}

{{- define "crds.duration" -}}
type: string
maxLength: 32
x-kubernetes-validations:
  - rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+$') && duration(self) > duration('0s')
    message: must be a positive duration such as 90s, 10m or 1h30m
{{- end }}
