{{- if not .Values.external.webhookURL }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Chart.Name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
spec:
  {{- $elects := ne (toString (.Values.config.leaderElection | default dict).leaderElect) "false" }}
  {{- $replicas := kindIs "invalid" .Values.replicas | ternary (ternary 2 1 $elects) .Values.replicas | int }}
  replicas: {{ $replicas }}
  {{- if $elects }}
  strategy:
    type: RollingUpdate
    {{- /* On the host's network, a further replica might find no node with free ports. */}}
    rollingUpdate: {{ .Values.hostNetwork | default false | ternary "{maxUnavailable: 1, maxSurge: 0}" "{maxUnavailable: 0, maxSurge: 1}" }}
  {{- else }}
  {{- if gt $replicas 1 }}
  {{- fail "replicas above 1 need leader election: two daemons at once would hand out the same quota twice" }}
  {{- end }}
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- include "kferry.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "kferry.labels" . | fromYaml).labels .Values.podLabels | toJson }}
      {{- /* The daemon reads its configuration once, so a change must restart it. */}}
      {{- $checksum := dict "kferry.io/config-checksum" (include "kferry.config" . | sha256sum) }}
      annotations: {{ merge $checksum .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ .Chart.Name }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "kferry.selectorLabels" . | nindent 14 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.initContainers }}
      initContainers: {{ toJson . }}
      {{- end }}
      containers:
        - name: {{ .Chart.Name }}
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [{{ .Chart.Name }}]
          # API servers go on calling the webhook here until they have seen the Pod leave the Service,
          # and after that on the connections that they have.
          args: {{ concat (list "--config" "/etc/kferry/config.yaml" "--shutdown-delay=10") .Values.extraArgs | toJson }}
          {{- with .Values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ include "kferry.webhookPort" . }}}
            {{- with include "kferry.metricsPort" . | int }}
            - {name: metrics, containerPort: {{ . }}}
            {{- end }}
          {{- with include "kferry.healthPort" . | int }}
            - {name: health, containerPort: {{ . }}}
          livenessProbe:
            httpGet:
              path: {{ dig "health" "livenessEndpointName" "healthz" $.Values.config | trimPrefix "/" | printf "/%s" | quote }}
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: {{ dig "health" "readinessEndpointName" "readyz" $.Values.config | trimPrefix "/" | printf "/%s" | quote }}
              port: health
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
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
