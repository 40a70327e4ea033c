{{- if include "kferry.metricsPort" . | int }}
{{- $name := printf "%s-metrics" .Chart.Name }}
{{- /* `helm upgrade --reuse-values` brings no defaults that are newer than the release. */}}
{{- $metrics := .Values.metrics | default dict }}
# The daemon asks the API server whose a scrape's token is, and whether they may read.
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" (printf "%s-auth" $name) "account" .Chart.Name) }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-reader
  {{- include "kferry.labels" . | nindent 2 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- with $metrics.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-reader
  {{- include "kferry.labels" $ | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-reader}
subjects:
  {{- range . }}
  - {kind: ServiceAccount, name: {{ quote .name }}, namespace: {{ quote .namespace }}}
  {{- end }}
{{- end }}
{{- if not .Values.external.webhookURL }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "kferry.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}
{{- end }}
{{- end }}
