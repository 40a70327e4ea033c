{{- $name := printf "%s-fence" .Chart.Name }}
# The Leases by which hubs keep their fenced jobs running.
{{ include "kferry.boundRole" (dict "root" . "kind" "Role" "name" $name "account" .Chart.Name) }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
{{- if .Values.hubAccess.create }}
---
{{ include "kferry.boundRole" (dict "root" . "kind" "Role" "name" "kferry-hub-fence" "account" "kferry-hub") }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, patch]
{{- end }}
