{{- if or .Values.queue.quota .Values.fallback.quota }}
{{ include "kferry.flavor" . }}
{{- end }}
{{- with .Values.queue.quota }}
---
{{ include "kferry.queue" (dict "root" $ "name" $.Values.queue.name "quota" . "check" (empty $.Values.workers | ternary "" "workers")) }}
{{- end }}
{{- with .Values.fallback.quota }}
{{- if eq $.Values.fallback.queue $.Values.queue.name }}{{ fail "fallback.queue must differ from queue.name" }}{{ end }}
---
{{ include "kferry.queue" (dict "root" $ "name" $.Values.fallback.queue "quota" .) }}
{{- end }}
