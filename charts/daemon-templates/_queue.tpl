{{- define "kferry.flavor" -}}
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: {{ quote .Values.queue.flavor }}
  {{- include "kferry.labels" . | nindent 2 }}
{{- end }}

{{/* A ClusterQueue and its LocalQueues. Takes `root`, `name`, `quota`, and perhaps `check`. */}}
{{- define "kferry.queue" -}}
{{- $queue := .root.Values.queue }}
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: {{ quote .name }}
  {{- include "kferry.labels" .root | nindent 2 }}
spec:
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $queue.namespaces }}}
  preemption: {withinClusterQueue: {{ $queue.preemption }}}
  resourceGroups:
    - coveredResources: {{ keys .quota | sortAlpha | toJson }}
      flavors:
        - name: {{ quote $queue.flavor }}
          resources:
            {{- range $resource, $amount := .quota }}
            - {name: {{ quote $resource }}, nominalQuota: {{ quote $amount }}}
            {{- end }}
  {{- with .check }}
  admissionChecksStrategy:
    admissionChecks:
      - name: {{ . }}
  {{- end }}
{{- range $queue.namespaces }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: {{ quote $.name }}
  namespace: {{ quote . }}
  {{- include "kferry.labels" $.root | nindent 2 }}
spec:
  clusterQueue: {{ quote $.name }}
{{- end }}
{{- end }}
