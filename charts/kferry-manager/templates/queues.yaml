{{- if .Values.queue.fromNodes }}{{ fail "queue.fromNodes is for the chart kferry-worker-agent" }}{{ end }}
{{- include "kferry.queues" (dict "root" . "check" (empty .Values.workers | ternary "" "workers")) }}
{{- with .Values.fallback.quota }}
{{- if eq $.Values.fallback.queue $.Values.queue.name }}{{ fail "fallback.queue must differ from queue.name" }}{{ end }}
{{- $namespaces := $.Values.queue.namespaces }}
{{- range $name, $team := $.Values.teams }}{{ $namespaces = concat $namespaces ($team.namespaces | default (list $name)) }}{{ end }}
---
{{ include "kferry.queue" (dict "root" $ "name" $.Values.fallback.queue "queue" (dict "quota" . "namespaces" (uniq $namespaces) "preemption" $.Values.queue.preemption)) }}
{{- end }}
