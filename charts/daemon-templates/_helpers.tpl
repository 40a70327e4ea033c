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
{{ dig "health" "healthProbeBindAddress" ":8081" .Values.config | toString | splitList ":" | last | int }}
{{- end }}

{{- define "kferry.metricsPort" -}}
{{ dig "metrics" "bindAddress" "" .Values.config | toString | default ":8443" | splitList ":" | last | int }}
{{- end }}

{{/* The daemon's configuration file: `config`, and what other values imply. */}}
{{- define "kferry.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if .Values.certManager.enabled }}
  {{- $_ := set $config "internalCertManagement" (dict "enable" false "webhookSecretName" (printf "%s-webhook-tls" .Chart.Name)) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{- define "kferry.webhookSecret" -}}
{{ include "kferry.config" . | fromYaml | dig "internalCertManagement" "webhookSecretName" (printf "%s-webhook-cert" .Chart.Name) }}
{{- end }}

{{/* Empty if the Secret is for someone else to fill in. */}}
{{- define "kferry.issuesCertificate" -}}
{{ if include "kferry.config" . | fromYaml | dig "internalCertManagement" "enable" true }}true{{ end }}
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
