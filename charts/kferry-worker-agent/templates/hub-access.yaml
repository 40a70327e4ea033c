{{- if .Values.hubAccess.create }}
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
---
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" "kferry-hub" "account" "kferry-hub") }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, delete, get, list, watch, patch]
  # A change to a queue ends the back-off of what this worker rejected.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues]
    verbs: [list, watch]
  # A job is not sent to a worker that lacks one that it names.
  - apiGroups: [""]
    resources: [serviceaccounts, persistentvolumeclaims]
    verbs: [get]
  # For `kubectl kferry logs`, by those who may read this account's token on the hub.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  {{- range include "kferry.kinds" . | fromYaml }}
  {{- if .dispatched }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "create, delete, get, list, watch") | nindent 2 }}
  {{- end }}
  {{- if or .gatesPods (eq .plural "pods") }}
  # To pass on a new spec, or to let a group's deleted Pod go once the hub has stored its end.
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "patch") | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .Values.propagate }}
  # Some API servers let only those who may delete an object add an owner to it.
  - apiGroups: [""]
    resources: {{ include "kferry.propagated" . }}
    verbs: [create, delete, get, patch]
  {{- end }}
{{- end }}
