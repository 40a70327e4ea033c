{{/* Quota and its use, as ClusterQueues, LocalQueues and Cohorts share them. */}}

{{/* Takes `capLending`: whether lendingLimit is checked against nominalQuota. */}}
{{- define "crds.resourceGroups" -}}
resourceGroups:
  description: Quota. A pod set takes all the resources of one group from the same flavor.
  type: array
  maxItems: 16
  x-kubernetes-list-type: atomic
  items:
    type: object
    required: [coveredResources, flavors]
    properties:
      coveredResources:
        description: The resources of this group, such as cpu and memory.
        type: array
        minItems: 1
        maxItems: 64
        x-kubernetes-list-type: atomic
        items: { {{ include "crds.labelKey" . }} }
      flavors:
        description: The ResourceFlavors that offer them, tried in this order.
        {{- include "crds.listByName" . | nindent 8 }}
        minItems: 1
        maxItems: 64
        items:
          type: object
          required: [name, resources]
          properties:
            name: { {{ include "crds.objectName" . }} }
            resources:
              description: One entry for each of coveredResources, in the same order.
              {{- include "crds.listByName" . | nindent 14 }}
              minItems: 1
              maxItems: 64
              items:
                {{- include "crds.resourceQuota" . | nindent 16 }}
    x-kubernetes-validations:
      - rule: self.flavors.all(f, f.resources.map(r, r.name) == self.coveredResources)
        message: each flavor must list the coveredResources, in the same order
  x-kubernetes-validations:
    - rule: self.all(a, self.exists_one(b, sets.intersects(a.coveredResources, b.coveredResources)))
      message: a resource may be in one group only
    - rule: self.all(a, self.exists_one(b, sets.intersects(a.flavors.map(f, f.name), b.flavors.map(f, f.name))))
      message: a flavor may be in one group only
{{- end }}

{{- define "crds.resourceQuota" -}}
type: object
required: [name, nominalQuota]
properties:
  name: {type: string, maxLength: 317}
  nominalQuota: {description: The amount owned., {{ include "crds.quantity" . }} }
  borrowingLimit: {description: The most to borrow on top. Unlimited if absent., {{ include "crds.quantity" . }} }
  lendingLimit: {description: The most to lend to others. Unlimited if absent., {{ include "crds.quantity" . }} }
{{- if .capLending }}
x-kubernetes-validations:
  - rule: >-
      !has(self.lendingLimit) ||
      !quantity(string(self.lendingLimit)).isGreaterThan(quantity(string(self.nominalQuota)))
    message: lendingLimit must not exceed nominalQuota
{{- end }}
{{- end }}

{{/* A rule for a spec with resourceGroups. Takes the name of the field that holds the parent. */}}
{{- define "crds.limitsNeedParent" -}}
- rule: >-
    has(self.{{ . }}) || !has(self.resourceGroups) ||
    self.resourceGroups.all(g, g.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit) && !has(r.lendingLimit))))
  message: borrowingLimit and lendingLimit need {{ . }}
{{- end }}

{{- define "crds.fairSharing" -}}
fairSharing:
  type: object
  properties:
    weight: {description: The claim on spare quota relative to others., default: 1, {{ include "crds.quantity" . }} }
{{- end }}

{{- define "crds.weightedShare" -}}
type: object
required: [weightedShare]
properties:
  weightedShare: {description: The share in use divided by the weight., type: integer, format: int64}
{{- end }}

{{- define "crds.stopPolicy" -}}
stopPolicy:
  description: Hold admits nothing new. HoldAndDrain also evicts what is admitted.
  type: string
  enum: [None, Hold, HoldAndDrain]
  default: None
{{- end }}

{{/* The status fields of both kinds of queue. Takes the kind. */}}
{{- define "crds.queueStatus" -}}
{{ include "crds.conditions" "Active says whether the queue can admit, and if not, why." }}
pendingWorkloads: {description: Workloads that wait for quota., type: integer, format: int32}
reservingWorkloads: {description: Unfinished Workloads that hold quota., type: integer, format: int32}
admittedWorkloads: {description: Unfinished Workloads that are admitted., type: integer, format: int32}
flavorsReservation:
  description: The quota that reserving Workloads hold.
  {{- include "crds.flavorUsage" . | nindent 2 }}
flavorsUsage:
  description: The quota that admitted Workloads hold.
  {{- include "crds.flavorUsage" . | nindent 2 }}
{{- end }}

{{- define "crds.flavorUsage" -}}
{{ include "crds.listByName" . }}
maxItems: 64
items:
  type: object
  required: [name, resources]
  properties:
    name: { {{ include "crds.objectName" . }} }
    resources:
      {{- include "crds.listByName" . | nindent 6 }}
      maxItems: 64
      items:
        type: object
        required: [name]
        properties:
          name: {type: string}
          total: { {{ include "crds.quantity" . }} }
          {{- if eq . "ClusterQueue" }}
          borrowed: { {{ include "crds.quantity" . }} }
          {{- end }}
{{- end }}
