{{- if not .Values.external.webhookURL }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Chart.Name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
spec:
  {{- if eq (toString (.Values.config.leaderElection | default dict).leaderElect) "false" }}
  {{- if gt (int .Values.replicas) 1 }}
  {{- fail "replicas above 1 need leader election: two daemons at once would hand out the same quota twice" }}
  {{- end }}
  strategy:
    type: Recreate
  {{- end }}
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "kferry.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      {{- include "kferry.labels" . | nindent 6 }}
      annotations:
        # The daemon reads its configuration once, so a change must restart it.
        kferry.io/config-checksum: {{ toYaml .Values.config | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Chart.Name }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .Chart.Name }}
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ concat (list "--config" "/etc/kferry/config.yaml") .Values.extraArgs | toJson }}
          ports:
            - {name: webhook, containerPort: {{ include "kferry.webhookPort" . }}}
            - {name: health, containerPort: {{ include "kferry.healthPort" . }}}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/kferry, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ .Chart.Name }}}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
