{{- $metrics := .Values.metrics | default dict }}
{{- with $metrics.serviceMonitor }}
{{- if .enabled }}
{{- if or $.Values.external.webhookURL (not (include "kferry.metricsPort" $ | int)) }}
{{- fail "metrics.serviceMonitor needs the metrics' Service, which external.webhookURL or a config.metrics.bindAddress of 0 leaves out" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "kferry.monitoringMetadata" (dict "root" $ "name" "metrics" "labels" .labels) }}
spec:
  selector:
    matchLabels:
      {{- include "kferry.selectorLabels" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ .interval | default "30s" | quote }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      # The daemon serves the metrics with its webhook's certificate.
      tlsConfig:
        serverName: {{ $.Chart.Name }}-webhook.{{ $.Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "kferry.webhookSecret" $ | quote }}, key: ca.crt}
{{- end }}
{{- end }}
{{- with $metrics.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "kferry.monitoringMetadata" (dict "root" $ "name" "alerts" "labels" .labels) }}
spec:
  {{- $.Files.Get "alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- with $metrics.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "kferry.monitoringMetadata" (dict "root" $ "name" "dashboard" "labels" .labels) }}
data:
  kferry.json: {{ $.Files.Get "dashboard.json" | toJson }}
{{- end }}
{{- end }}

{{- define "kferry.monitoringMetadata" -}}
metadata:
  name: {{ .root.Chart.Name }}-{{ .name }}
  namespace: {{ quote .root.Release.Namespace }}
  labels:
    {{- merge dict (.labels | default dict) (include "kferry.labels" .root | fromYaml).labels | toYaml | nindent 4 }}
{{- end }}
