{{/* The parts of the Workload CRD that would bury its outline. */}}

{{/*
Two pieces of CEL. They spell out has(), because the API server cannot bound the cost of comparing
or searching optional values. The first takes a field of the spec, the second an object and a type.
*/}}
{{- define "crds.unchanged" -}}
(has(self.spec.{{ . }}) ? has(oldSelf.spec.{{ . }}) && self.spec.{{ . }} == oldSelf.spec.{{ . }} : !has(oldSelf.spec.{{ . }}))
{{- end }}

{{- define "crds.lacksCondition" -}}
{{- $status := printf "%s.status" (first .) -}}
!has({{ $status }}) || !has({{ $status }}.conditions) || !{{ $status }}.conditions.exists(c, c.type == '{{ last . }}' && c.status == 'True')
{{- end }}

{{- define "crds.podSet" -}}
type: object
required: [template]
x-kubernetes-validations:
  - rule: "!has(self.minCount) || self.minCount <= self.count"
    message: minCount must not exceed count
properties:
  name: {default: main, {{ include "crds.dnsLabel" . }} }
  count: {description: The number of Pods., default: 1, {{ include "crds.count" . }} }
  minCount: {description: The fewest Pods to admit if count does not fit., {{ include "crds.positive" . }} }
  # A schema for the template would cost the API server time on every write.
  template:
    description: A Pod template.
    type: object
    x-kubernetes-map-type: atomic
    x-kubernetes-preserve-unknown-fields: true
  topologyRequest:
    description: How close together the Pods must be. Levels are named by their node label.
    type: object
    properties:
      required: {type: string, maxLength: 63}
      preferred: {type: string, maxLength: 63}
      unconstrained: {type: boolean}
      podIndexLabel: {type: string, maxLength: 317}
      subGroupIndexLabel: {type: string, maxLength: 317}
      subGroupCount: { {{ include "crds.count" . }} }
      podSetGroupName: {type: string, maxLength: 256}
      podSetSliceRequiredTopology: {type: string, maxLength: 63}
      podSetSliceSize: { {{ include "crds.positive" . }} }
      podsetSliceRequiredTopologyConstraints:
        type: array
        maxItems: 3
        x-kubernetes-list-type: atomic
        items:
          type: object
          required: [topology, size]
          properties:
            topology: {type: string, minLength: 1, maxLength: 63}
            size: { {{ include "crds.positive" . }} }
{{- end }}

{{- define "crds.podSetAssignment" -}}
type: object
properties:
  name: {default: main, {{ include "crds.dnsLabel" . }} }
  count: {description: The number of Pods admitted., {{ include "crds.count" . }} }
  flavors:
    description: The flavor of each resource.
    type: object
    additionalProperties: { {{ include "crds.objectName" . }} }
  resourceUsage:
    description: What all of the Pods are charged.
    type: object
    additionalProperties: { {{ include "crds.quantity" . }} }
  delayedTopologyRequest:
    description: Pending while placement waits for an admission check.
    type: string
    enum: [Pending, Ready]
  topologyAssignment:
    description: The number of Pods in each topology domain.
    type: object
    required: [levels, slices]
    x-kubernetes-validations:
      - rule: self.slices.all(s, size(s.valuesPerLevel) == size(self.levels))
        message: valuesPerLevel needs one entry for each level
    properties:
      levels:
        type: array
        minItems: 1
        maxItems: 16
        x-kubernetes-list-type: atomic
        items: {type: string, maxLength: 317}
      slices:
        type: array
        maxItems: 1000
        x-kubernetes-list-type: atomic
        items:
          {{- include "crds.topologySlice" . | nindent 10 }}
{{- end }}

{{- define "crds.topologySlice" -}}
type: object
required: [domainCount, valuesPerLevel, podCounts]
x-kubernetes-validations:
  - rule: "!has(self.podCounts.individual) || size(self.podCounts.individual) == self.domainCount"
    message: podCounts.individual needs domainCount entries
  - rule: self.valuesPerLevel.all(v, !has(v.individual) || size(v.individual.roots) == self.domainCount)
    message: roots needs domainCount entries
properties:
  domainCount: { {{ include "crds.positive" . }} }
  valuesPerLevel:
    type: array
    minItems: 1
    maxItems: 16
    x-kubernetes-list-type: atomic
    items:
      description: Either one value for all domains, or prefix + root + suffix for each.
      type: object
      oneOf: [{required: [universal]}, {required: [individual]}]
      properties:
        universal: {type: string, maxLength: 63}
        individual:
          type: object
          required: [roots]
          properties:
            prefix: {type: string, maxLength: 63}
            suffix: {type: string, maxLength: 63}
            roots:
              type: array
              minItems: 1
              maxItems: 100000
              x-kubernetes-list-type: atomic
              items: {type: string, maxLength: 63}
  podCounts:
    description: Either one count for all domains, or a count for each.
    type: object
    oneOf: [{required: [universal]}, {required: [individual]}]
    properties:
      universal: { {{ include "crds.positive" . }} }
      individual:
        type: array
        minItems: 1
        maxItems: 100000
        x-kubernetes-list-type: atomic
        items: { {{ include "crds.positive" . }} }
{{- end }}

{{- define "crds.admissionCheckState" -}}
type: object
required: [name, state, message, lastTransitionTime]
properties:
  name: {type: string, minLength: 1, maxLength: 316}
  state:
    description: Retry evicts the Workload and Rejected deactivates it.
    type: string
    enum: [Pending, Ready, Retry, Rejected]
  message: {type: string, maxLength: 32768}
  lastTransitionTime: { {{ include "crds.time" . }} }
  requeueAfterSeconds: {description: How long to wait after a Retry., {{ include "crds.count" . }} }
  retryCount: { {{ include "crds.count" . }} }
  podSetUpdates:
    description: What to add to each pod set when the job starts.
    type: array
    maxItems: 18
    x-kubernetes-list-type: atomic
    items:
      type: object
      required: [name]
      properties:
        name: { {{ include "crds.dnsLabel" . }} }
        labels: { {{ include "crds.stringMap" . }} }
        annotations: { {{ include "crds.stringMap" . }} }
        nodeSelector: { {{ include "crds.stringMap" . }} }
        tolerations:
          {{- include "crds.tolerations" . | nindent 10 }}
{{- end }}
