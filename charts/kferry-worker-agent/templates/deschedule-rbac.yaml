{{- $evict := .Values.rbac.evictPods }}
{{- if kindIs "invalid" $evict }}
{{- $evict = dig "kferry" "deschedule" "nodeAffinity" false .Values.config }}
{{- end }}
{{- if $evict }}
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" (printf "%s-deschedule" .Chart.Name) "account" .Chart.Name) }}
rules:
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
{{- end }}
