apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Chart.Name }}
  {{- include "kferry.labels" . | nindent 2 }}
webhooks:
  # Work that names a queue must never start unqueued, so it is refused while the daemon is down.
  - name: labelled.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    {{- include "kferry.webhookRules" (dict "root" . "operations" (list "CREATE" "UPDATE")) | nindent 4 }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: Exists}
    failurePolicy: Fail
    matchConditions:
      # Other updates, such as starting a job or dropping a finalizer, neither wait for the daemon nor need it.
      - name: queueing-may-change
        expression: >-
          request.operation != 'UPDATE' || request.resource.resource in ['deployments', 'statefulsets', 'leaderworkersets'] ||
          ['queue-name', 'priority-class', 'max-exec-time-seconds', 'prebuilt-workload-name', 'managed', 'pod-group-name'].exists(key,
            object.metadata.?labels[?('kueue.x-k8s.io/' + key)] !=
            oldObject.metadata.?labels[?('kueue.x-k8s.io/' + key)]) ||
          ['prebuilt-workload-name', 'pod-group-name', 'role-hash'].exists(key,
            object.metadata.?annotations[?('kueue.x-k8s.io/' + key)] !=
            oldObject.metadata.?annotations[?('kueue.x-k8s.io/' + key)])
  # Other work joins the LocalQueue named default, if its namespace has one. It does not depend on
  # the daemon being up, unless the configuration says that all work is queued.
  - name: unlabelled.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    {{- include "kferry.webhookRules" (dict "root" . "operations" (list "CREATE")) | nindent 4 }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
    {{- if .Values.config.manageJobsWithoutQueueName }}
    failurePolicy: Fail
    matchConditions:
      # Otherwise a daemon that is down could never start again in a namespace that is selected.
      - name: not-kferry-itself
        expression: >-
          request.namespace != '{{ .Release.Namespace }}' ||
          object.metadata.?labels[?'app.kubernetes.io/part-of'].orValue('') != 'kferry'
    {{- else }}
    failurePolicy: Ignore
    timeoutSeconds: 2
    {{- end }}
