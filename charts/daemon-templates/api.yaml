{{- /* `helm upgrade --reuse-values` brings no defaults that are newer than the release. */}}
{{- $api := .Values.api | default dict }}
{{- $name := printf "%s-api" .Chart.Name }}
{{- $is_hub := eq .Chart.Name "kferry-manager" }}
{{- $services := list "v1beta2.visibility.kueue.x-k8s.io" }}
{{- if $is_hub }}{{ $services = append $services "v1alpha1.hub.kferry.io" }}{{ end }}
{{- $port := 443 }}
{{- $enabled := dig "enabled" true $api }}
{{- with .Values.external.webhookURL }}
{{- $url := urlParse . }}
{{- $enabled = and $enabled $.Values.external.api }}
{{- if and $enabled (or (trimSuffix "/" $url.path) (contains ":" $url.hostname)) }}
{{- fail "external.api needs an external.webhookURL without a path or an IPv6 address" }}
{{- end }}
{{- if contains ":" $url.host }}{{ $port = splitList ":" $url.host | last | int }}{{ end }}
{{- if $enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Chart.Name }}-webhook
  namespace: {{ quote $.Release.Namespace }}
  {{- include "kferry.labels" $ | nindent 2 }}
spec:
  type: ExternalName
  externalName: {{ quote $url.hostname }}
---
{{- end }}
{{- end }}
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" $name "account" .Chart.Name) }}
rules:
  # For their caBundle.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
{{- if $enabled }}
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: {{ toJson $services }}
    verbs: [patch]
  # To recognize the API server, and to ask it what a caller may do.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- if $is_hub }}
  # To find a job's worker.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, multikueueclusters]
    verbs: [get]
  {{- end }}
{{- range $services }}
{{- /* Kueue, or kferry's other daemon, may be serving it. */}}
{{- $stored := lookup "apiregistration.k8s.io/v1" "APIService" "" . }}
{{- if or (not $stored) (eq $.Chart.Name (dig "metadata" "labels" "app.kubernetes.io/name" "" $stored)) }}
{{- $parts := splitn "." 2 . }}
---
# There is no caBundle: the daemon writes it.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ . }}
  {{- include "kferry.labels" $ | nindent 2 }}
spec:
  group: {{ $parts._1 }}
  version: {{ $parts._0 }}
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: {{ $.Chart.Name }}-webhook, namespace: {{ quote $.Release.Namespace }}, port: {{ $port }}}
{{- end }}
{{- end }}
{{- if and $is_hub (dig "forAllUsers" true $api) }}
---
# By itself this gives nothing: the manager asks for the caller's rights in the namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Chart.Name }}-proxy-user
  {{- include "kferry.labels" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Chart.Name }}-proxy-user}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
{{- end }}
