{{- if include "kferry.issuesCertificate" . }}
# The daemon keeps its serving certificate here. Without a data field, an upgrade leaves it alone.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "kferry.webhookSecret" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
type: Opaque
{{- end }}
