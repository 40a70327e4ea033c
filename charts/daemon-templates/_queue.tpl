{{/* A value `quota`, as JSON, by flavor. Amounts that name no flavor are in `queue.flavor`. Takes `root` and `quota`. */}}
{{- define "kferry.quotaByFlavor" -}}
{{- $all := dict }}
{{- range $name, $value := .quota }}
  {{- $flavor := kindIs "map" $value | ternary $name $.root.Values.queue.flavor }}
  {{- if and (kindIs "map" $value) (ne $name $.root.Values.queue.flavor) (not (hasKey ($.root.Values.flavors | default dict) $name)) }}
    {{- fail (printf "a quota is for the flavor %q, which the value flavors lacks" $name) }}
  {{- end }}
  {{- $_ := set $all $flavor (merge (get $all $flavor | default dict) (kindIs "map" $value | ternary $value (dict $name $value))) }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/*
The field `resourceGroups`. Flavors with the same resources are alternatives, and are tried in the order of their names.
Takes `root`, `quota`, and perhaps `stored`, a ClusterQueue whose amounts a daemon has set.
*/}}
{{- define "kferry.resourceGroups" -}}
{{- $set := dict }}
{{- range dig "spec" "resourceGroups" list (.stored | default dict) }}
  {{- range $flavor := .flavors }}
    {{- range .resources }}{{ $_ := set $set (printf "%s %s" $flavor.name .name) .nominalQuota }}{{ end }}
  {{- end }}
{{- end }}
{{- $groups := dict }}
{{- $groupOf := dict }}
{{- range $flavor, $amounts := include "kferry.quotaByFlavor" . | fromJson }}
  {{- $covered := keys $amounts | sortAlpha | toJson }}
  {{- $resources := list }}
  {{- range $resource, $amount := $amounts }}
    {{- if ne (get $groupOf $resource | default $covered) $covered }}
      {{- fail (printf "in one quota, the flavors that have %s must all have the same resources" $resource) }}
    {{- end }}
    {{- $_ := set $groupOf $resource $covered }}
    {{- $amount = get $set (printf "%s %s" $flavor $resource) | default $amount }}
    {{- $resources = append $resources (dict "name" $resource "nominalQuota" (toString $amount)) }}
  {{- end }}
  {{- $_ := set $groups $covered (append (get $groups $covered | default list) (dict "name" $flavor "resources" $resources)) }}
{{- end -}}
resourceGroups:
  {{- range $covered, $flavors := $groups }}
  - coveredResources: {{ $covered }}
    flavors: {{ toJson $flavors }}
  {{- end }}
{{- end }}

{{/* A map of numbers, as an annotation has it. */}}
{{- define "kferry.amounts" -}}
{{- $all := list }}
{{- range $name, $amount := . }}{{ $all = append $all (printf "%s=%v" $name $amount) }}{{ end }}
{{- join "," $all }}
{{- end }}

{{/*
A ClusterQueue and its LocalQueues. Takes `root`, `name`, `queue`, which is the value `queue` or one of `teams`, and
perhaps `check`, and `open` for a queue that any namespace may have a LocalQueue for.
*/}}
{{- define "kferry.queue" -}}
{{- $queue := .queue }}
{{- $namespaces := $queue.namespaces | default (list .name) }}
{{- $annotations := dict }}
{{- with $queue.minRunTime }}{{ $_ := set $annotations "kferry.io/min-run-time" . }}{{ end }}
{{- with $queue.monthlyBudget }}{{ $_ := set $annotations "kferry.io/monthly-budget" (include "kferry.amounts" .) }}{{ end }}
{{- $stored := dict }}
{{- if $queue.fromNodes }}
  {{- $_ := set $annotations "kferry.io/quota-from-nodes" "true" }}
  {{- if .root.Capabilities.APIVersions.Has "kueue.x-k8s.io/v1beta2" }}
    {{- $stored = lookup "kueue.x-k8s.io/v1beta2" "ClusterQueue" "" .name }}
  {{- end }}
{{- end }}
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: {{ quote .name }}
  {{- include "kferry.labels" .root | nindent 2 }}
  {{- with $annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- if .open }}
  namespaceSelector: {}
  {{- else }}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $namespaces }}}
  {{- end }}
  preemption:
    withinClusterQueue: {{ $queue.preemption | default "LowerPriority" }}
    {{- if $queue.cohort }}
    reclaimWithinCohort: {{ $queue.reclaim | default "Any" }}
  cohortName: {{ quote $queue.cohort }}
    {{- end }}
  {{- if hasKey $queue "weight" }}
  fairSharing: {weight: {{ quote $queue.weight }}}
  {{- end }}
  {{- include "kferry.resourceGroups" (dict "root" .root "quota" $queue.quota "stored" $stored) | nindent 2 }}
  {{- with .check }}
  admissionChecksStrategy:
    admissionChecks:
      - name: {{ . }}
  {{- end }}
{{- range $namespaces }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: {{ quote $.name }}
  namespace: {{ quote . }}
  {{- include "kferry.labels" $.root | nindent 2 }}
spec:
  clusterQueue: {{ quote $.name }}
{{- end }}
{{- end }}

{{/* The flavors, the cohorts, the first queue and the teams. Takes `root`, and perhaps `check` and `open`. */}}
{{- define "kferry.queues" -}}
{{- $root := .root }}
{{- $values := $root.Values }}
{{- $flavors := deepCopy ($values.flavors | default dict) }}
{{- range concat (list $values.queue ($values.fallback | default dict)) (values ($values.teams | default dict)) (values ($values.cohorts | default dict)) }}
  {{- range keys (include "kferry.quotaByFlavor" (dict "root" $root "quota" .quota) | fromJson) }}
    {{- $_ := set $flavors . (get $flavors . | default dict) }}
  {{- end }}
{{- end }}
{{- range $name, $spec := $flavors }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: {{ quote $name }}
  {{- include "kferry.labels" $root | nindent 2 }}
{{- with $spec.hourlyPrice }}
  annotations: {kferry.io/hourly-price: {{ include "kferry.amounts" . | quote }}}
{{- end }}
{{- with omit $spec "hourlyPrice" }}
spec: {{ toJson . }}
{{- end }}
{{- end }}
{{- range $name, $cohort := $values.cohorts }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: {{ quote $name }}
  {{- include "kferry.labels" $root | nindent 2 }}
spec:
  fairSharing: {weight: {{ dig "weight" 1 $cohort | quote }}}
  {{- with $cohort.parent }}
  parentName: {{ quote . }}
  {{- end }}
  {{- with $cohort.quota }}
  {{- include "kferry.resourceGroups" (dict "root" $root "quota" .) | nindent 2 }}
  {{- end }}
{{- end }}
{{- if $values.queue.quota }}
---
{{ include "kferry.queue" (dict "root" $root "name" $values.queue.name "queue" $values.queue "check" .check "open" .open) }}
{{- end }}
{{- $namespaces := list }}
{{- range $name, $team := $values.teams }}
{{- if and $values.queue.quota (eq $name $values.queue.name) }}{{ fail (printf "team %s has the name of the queue" $name) }}{{ end }}
{{- $namespaces = concat $namespaces ($team.namespaces | default (list $name)) }}
---
{{ include "kferry.queue" (dict "root" $root "name" $name "queue" $team "check" $.check) }}
{{- end }}
{{- range uniq $namespaces }}
{{- $stored := lookup "v1" "Namespace" "" . }}
{{- if or (not $stored) (eq $root.Chart.Name (dig "metadata" "labels" "app.kubernetes.io/name" "" $stored)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  {{- include "kferry.labels" $root | nindent 2 }}
  annotations:
    # It has the team's data, and stays when the team or the chart goes.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}
{{- end }}
{{- end }}
