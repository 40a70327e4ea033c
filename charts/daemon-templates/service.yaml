{{- if not .Values.external.webhookURL }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Chart.Name }}-webhook
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
spec:
  selector:
    {{- include "kferry.selectorLabels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: {{ include "kferry.webhookPort" . }}}
{{- end }}
