{{- if .Values.hubAccess.create }}
{{- $kinds := include "kferry.kinds" . | fromYaml }}
# The account that the hub uses on this worker, and a token for it that does not expire.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kferry-hub
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
---
apiVersion: v1
kind: Secret
metadata:
  name: kferry-hub-token
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: kferry-hub
type: kubernetes.io/service-account-token
{{- $account := lookup "v1" "ServiceAccount" .Release.Namespace "kferry-hub" }}
{{- if dig "metadata" "annotations" "kferry.io/token-secret" "" $account }}
# `kubectl kferry join --rotate` has replaced it. Kubernetes would fill an empty Secret of this name
# with the very token that was revoked.
data:
  token: {{ b64enc "revoked" }}
{{- end }}
---
# Throughout the cluster, the hub reads no job and writes nothing.
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" "kferry-hub" "account" "kferry-hub") }}
rules:
  # A change to a queue ends the back-off of what this worker rejected.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues]
    verbs: [list, watch]
  # A namespace that is gone has no copies.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # To learn which namespaces are open.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [kferry-hub-namespace]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [kferry-hub-namespace, kferry-hub-copies]
    verbs: [list, watch]
---
{{- if and (kindIs "invalid" .Values.hubAccess.clusterWide) (include "kferry.confinesHub" .) }}
{{- fail "this upgrade confines the hub's account to open namespaces, and a hub that has not been upgraded would take this worker for lost. Set hubAccess.clusterWide to false if the hub is upgraded, and to true until it is" }}
{{- end }}
{{- if .Values.hubAccess.clusterWide }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kferry-hub-copies
  {{- include "kferry.labels" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kferry-hub-copies}
subjects:
  - {kind: ServiceAccount, name: kferry-hub, namespace: {{ quote .Release.Namespace }}}
---
{{- end }}
# The agent binds it in each open namespace, and in a closed one leaves it until the copies are gone.
# The policy kferry-hub keeps its writes to those copies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kferry-hub-copies
  {{- include "kferry.labels" . | nindent 2 }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [delete, list, watch, patch]
  {{- range $kinds }}
  {{- if .dispatched }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "delete, list, watch") | nindent 2 }}
  {{- end }}
  {{- if .queued }}
  # To pass on an edit, or to let a group's deleted Pod go once the hub has stored its end.
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "patch") | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if hasKey $kinds "jobs.batch" }}
  # To tell a new copy which indexes are complete.
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  {{- end }}
---
# Only in the namespaces that are open to the hub, where the agent binds it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kferry-hub-namespace
  {{- include "kferry.labels" . | nindent 2 }}
  annotations:
    {{- $terms := dict "v" 1 "binder" "Agent" "account" "kferry-hub" "namespace" .Release.Namespace "origins" (include "kferry.origins" . | fromJsonArray) }}
    kferry.io/hub-access: {{ toJson $terms | quote }}
rules:
  # The policy takes `get` for the sign of an open namespace.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, get]
  # A job is not sent to a worker that lacks one that it names.
  - apiGroups: [""]
    resources: [serviceaccounts, persistentvolumeclaims]
    verbs: [get]
  # To show the hub's users their jobs' Pods.
  - apiGroups: [""]
    resources: [events, pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  {{- if .Values.hubAccess.exec }}
  - apiGroups: [""]
    resources: [pods/exec, pods/portforward]
    verbs: [create, get]
  {{- end }}
  # To tell whose a Pod is.
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get]}
  {{- range $kinds }}
  {{- if .dispatched }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "create, get") | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- range include "kferry.propagated" .Values.propagate | fromJsonArray }}
  # Some API servers let only those who may delete an object add an owner to it.
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "create, delete, get, patch") | nindent 2 }}
  {{- end }}
{{- end }}
