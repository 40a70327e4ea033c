{{/* Label selectors, taints and tolerations, with the rules that Kubernetes has for its own. */}}

{{- define "crds.labelKey" -}}
type: string, maxLength: 317, pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
{{- end }}

{{- define "crds.labelValue" -}}
type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
{{- end }}

{{- define "crds.labelSelector" -}}
type: object
x-kubernetes-map-type: atomic
properties:
  matchLabels:
    type: object
    additionalProperties: { {{ include "crds.labelValue" . }} }
  matchExpressions:
    type: array
    x-kubernetes-list-type: atomic
    items:
      type: object
      required: [key, operator]
      properties:
        key: { {{ include "crds.labelKey" . }} }
        operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
        values:
          type: array
          x-kubernetes-list-type: atomic
          items: { {{ include "crds.labelValue" . }} }
      x-kubernetes-validations:
        - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
          message: In and NotIn need values; Exists and DoesNotExist take none
{{- end }}

{{- define "crds.taints" -}}
type: array
maxItems: 8
x-kubernetes-list-type: atomic
items:
  type: object
  required: [key, effect]
  properties:
    key: { {{ include "crds.labelKey" . }} }
    value: { {{ include "crds.labelValue" . }} }
    effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
    timeAdded: { {{ include "crds.time" . }} }
x-kubernetes-validations:
  - rule: self.all(a, self.exists_one(b, a.key == b.key && a.effect == b.effect))
    message: two taints have the same key and effect
{{- end }}

{{- define "crds.tolerations" -}}
type: array
maxItems: 8
x-kubernetes-list-type: atomic
items:
  type: object
  properties:
    key: {type: string, maxLength: 317}
    operator: {type: string, enum: [Equal, Exists]}
    value: { {{ include "crds.labelValue" . }} }
    effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
    tolerationSeconds: {type: integer, format: int64}
  x-kubernetes-validations:
    - rule: self.?key.orValue('') != '' || self.?operator.orValue('') == 'Exists'
      message: a toleration without a key needs operator Exists
    - rule: self.?value.orValue('') == '' || self.?operator.orValue('') != 'Exists'
      message: operator Exists takes no value
    - rule: "!has(self.tolerationSeconds) || self.?effect.orValue('') == 'NoExecute'"
      message: tolerationSeconds needs effect NoExecute
{{- end }}
