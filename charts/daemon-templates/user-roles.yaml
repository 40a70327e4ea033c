{{- /* Takes `root`, `name`, and `into`, the roles that it aggregates into. */}}
{{- define "kferry.userRole" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .root.Chart.Name }}-{{ .name }}
  {{- include "kferry.labels" .root | nindent 2 }}
    {{- range .into }}
    {{ ternary "rbac.kueue.x-k8s.io/" "rbac.authorization.k8s.io/aggregate-to-" (hasPrefix "batch-" .) }}{{ . }}: "true"
    {{- end }}
{{- end }}

{{- $read := "get, list, watch" }}
{{- $write := "create, delete, patch, update" }}
{{- /* An AppWrapper can hold an object of any kind. */}}
{{- $kinds := list (dict "group" "batch" "plural" "jobs") }}
{{- range .Files.Get "kinds.yaml" | fromYamlArray }}
  {{- if ne .kind "AppWrapper" }}{{ $kinds = append $kinds (dict "group" (dir .apiVersion) "plural" .plural) }}{{ end }}
{{- end }}
{{ include "kferry.userRole" (dict "root" . "name" "job-viewer" "into" (list "view" "edit" "admin" "batch-user" "batch-admin")) }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, workloads/status, localqueues, localqueues/status]
    verbs: [{{ $read }}]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
  {{- range $kinds }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}, {{ .plural }}/status]
    verbs: [{{ $read }}]
  {{- end }}
---
{{ include "kferry.userRole" (dict "root" . "name" "job-editor" "into" (list "batch-user" "batch-admin")) }}
rules:
  {{- range $kinds }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" $write) | nindent 2 }}
  {{- end }}
---
{{ include "kferry.userRole" (dict "root" . "name" "queue-viewer" "into" (list "admin" "batch-admin")) }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, clusterqueues/status, cohorts, resourceflavors, topologies, admissionchecks,
                workloadpriorityclasses, multikueueclusters, multikueueconfigs, provisioningrequestconfigs]
    verbs: [{{ $read }}]
  - apiGroups: [kferry.io]
    resources: [dispatchpolicies]
    verbs: [{{ $read }}]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [clusterqueues/pendingworkloads]
    verbs: [get]
{{- if eq .Chart.Name "kferry-manager" }}
---
{{ include "kferry.userRole" (dict "root" . "name" "proxy-user" "into" (list "view" "edit" "admin")) }}
rules:
  - apiGroups: [hub.kferry.io]
    resources: [workloads/proxy, localqueues/forecast]
    verbs: [create, get]
  - apiGroups: [hub.kferry.io]
    resources: [usage]
    verbs: [list]
{{- end }}
---
# Not for a namespace's admin, who could take any queue's quota with a LocalQueue or a Workload.
{{ include "kferry.userRole" (dict "root" . "name" "queue-editor" "into" (list "batch-admin")) }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors, topologies]
    verbs: [{{ $write }}]
