{{- $name := printf "%s-dispatch" .Chart.Name }}
# What the manager needs on top of queueing.
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" $name "account" .Chart.Name) }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters, multikueueconfigs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters/status]
    verbs: [patch]
  # For quotaManagement: Automated.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues]
    verbs: [patch]
  - apiGroups: [kferry.io]
    resources: [dispatchpolicies]
    verbs: [list, watch]
  - apiGroups: [kferry.io]
    resources: [dispatchpolicies/status]
    verbs: [patch]
  {{- range omit (include "kferry.kinds" . | fromYaml) "pods." }}
  {{- if and .queued (not .gatesPods) }}
  # One that falls back runs as a second one.
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "create, delete") | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- range include "kferry.propagated" .Values.propagate | fromJsonArray }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "get") | nindent 2 }}
  {{- end }}
---
{{ include "kferry.boundRole" (dict "root" . "kind" "Role" "name" $name "account" .Chart.Name) }}
rules:
  # The workers' kubeconfigs.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  {{- if dig "multiKueue" "clusterProfile" "" .Values.config }}
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles]
    verbs: [get, list, watch]
  {{- end }}
  # The records of jobs that are to be deleted when a lost worker returns, and of usage.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, patch, delete]
