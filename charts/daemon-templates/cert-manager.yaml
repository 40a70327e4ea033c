{{- if .Values.certManager.enabled }}
{{- if .Values.external.webhookURL }}
{{- fail "certManager.enabled issues a certificate for the chart's Service, which external.webhookURL leaves out" }}
{{- end }}
{{- $authority := printf "%s-ca" .Chart.Name }}
{{- if not .Values.certManager.issuerRef }}
# An authority of its own, so that the caBundle stays the same when the serving certificate is renewed.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ .Chart.Name }}-self-signed
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $authority }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $authority }}
  secretName: {{ $authority }}
  duration: 87600h
  issuerRef: {kind: Issuer, name: {{ .Chart.Name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $authority }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
spec:
  ca: {secretName: {{ $authority }}}
---
{{- end }}
# The daemon watches the Secret and copies its ca.crt to the caBundle, so nothing is injected.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Chart.Name }}-webhook
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
spec:
  secretName: {{ include "kferry.webhookSecret" . }}
  dnsNames:
    - {{ .Chart.Name }}-webhook.{{ .Release.Namespace }}.svc
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" $authority) | toJson }}
{{- end }}
