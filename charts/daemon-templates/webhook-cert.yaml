# The daemon keeps its serving certificate here. Without a data field, an upgrade leaves it alone.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Chart.Name }}-webhook-cert
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
type: Opaque
