{{- range list "workers" "policy" "fallback" }}
{{- if get $.Values . }}{{ fail (printf "%s is a value of the chart kferry-manager" .) }}{{ end }}
{{- end }}
{{- with .Values.queue.quota }}
{{ include "kferry.flavor" $ }}
---
{{ include "kferry.queue" (dict "root" $ "name" $.Values.queue.name "quota" .) }}
{{- end }}
