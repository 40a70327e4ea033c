{{/* Both daemons' charts link to this folder. A chart's name is also its program's name. */}}

{{- define "kferry.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
{{- end }}

{{- define "kferry.labels" -}}
labels:
  {{- include "kferry.selectorLabels" . | nindent 2 }}
  app.kubernetes.io/part-of: kferry
  app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
{{- end }}

{{- define "kferry.webhookPort" -}}
{{ dig "webhook" "port" 9443 .Values.config | int }}
{{- end }}

{{- define "kferry.healthPort" -}}
{{ dig "health" "healthProbeBindAddress" ":8081" .Values.config | splitList ":" | last | int }}
{{- end }}

{{/*
A role and its binding, up to the role's `rules:` line.
Takes `root`, `kind` (Role or ClusterRole), `name` and `account`.
*/}}
{{- define "kferry.boundRole" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ include "kferry.roleMetadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account }}, namespace: {{ quote .root.Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
{{ include "kferry.roleMetadata" . }}
{{- end }}

{{- define "kferry.roleMetadata" -}}
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ quote .root.Release.Namespace }}
  {{- end }}
  {{- include "kferry.labels" .root | nindent 2 }}
{{- end }}
