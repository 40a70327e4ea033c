{{- range list "workers" "policy" "fallback" }}
{{- if get $.Values . }}{{ fail (printf "%s is a value of the chart kferry-manager" .) }}{{ end }}
{{- end }}
{{- range append (values (.Values.teams | default dict)) .Values.queue }}
{{- if .monthlyBudget }}{{ fail "monthlyBudget is for the chart kferry-manager" }}{{ end }}
{{- end }}
{{- include "kferry.queues" (dict "root" . "open" .Values.hubAccess.sync) }}
