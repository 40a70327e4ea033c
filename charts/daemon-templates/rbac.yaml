{{- $queued := (include "kferry.kinds" . | fromYaml).queued }}
# What both daemons need. They read only through list and watch, and change objects only by patch.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Chart.Name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
---
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" .Chart.Name "account" .Chart.Name) }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues, cohorts, resourceflavors, admissionchecks, workloadpriorityclasses]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status, clusterqueues/status, localqueues/status, cohorts/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces, limitranges]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ .Chart.Name }}]
    verbs: [list, watch, patch]
  {{- range $resource, $group := $queued }}
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resource }}]
    {{- /* A Job is stopped by suspending it, a Pod only by deleting it. */}}
    verbs: [list, watch, patch{{ if eq $resource "pods" }}, delete{{ end }}]
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resource }}/status]
    verbs: [patch]
  # For blockOwnerDeletion in a Workload's owner reference.
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resource }}/finalizers]
    verbs: [update]
  {{- end }}
---
{{ include "kferry.boundRole" (dict "root" . "kind" "Role" "name" .Chart.Name "account" .Chart.Name) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Chart.Name }}-webhook-cert]
    verbs: [list, watch, patch]
