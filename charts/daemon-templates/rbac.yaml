{{- $kinds := include "kferry.kinds" . | fromYaml }}
# What both daemons need. They change objects only by patch.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Chart.Name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" .Chart.Name "account" .Chart.Name) }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, cohorts, workloadpriorityclasses, provisioningrequestconfigs]
    verbs: [list, watch]
  # These are patched for their finalizer.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, resourceflavors, topologies, admissionchecks]
    verbs: [list, watch, patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status, clusterqueues/status, localqueues/status, cohorts/status, admissionchecks/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces, limitranges, nodes, serviceaccounts, persistentvolumeclaims]
    verbs: [list, watch]
  # Whatever is queued, every Pod takes room on its node, and those placed by topology are ungated.
  - apiGroups: [""]
    resources: [pods]
    {{- /* A queued Pod is stopped only by deleting it. */}}
    verbs: [list, watch, patch{{ if hasKey $kinds "pods." }}, delete{{ end }}]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # For the checks of the controller kueue.x-k8s.io/provisioning-request.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch, create, delete]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates, deviceclasses, resourceslices]
    verbs: [list, watch]
  {{- if eq .Chart.Name "kferry-worker-agent" }}
  # To tell whether the cluster adds nodes on demand.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ .Chart.Name }}]
    verbs: [list, watch, patch]
  {{- range omit $kinds "pods." }}
  {{- if .dispatched }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" (ternary "list, watch, patch" "list, watch" (hasKey . "queued"))) | nindent 2 }}
  {{- end }}
  {{- if and .dispatched (not .gatesPods) }}
  {{- include "kferry.kindRule" (dict "kind" . "part" "/status" "verbs" "patch") | nindent 2 }}
  {{- end }}
  {{- if and .queued (not .gatesPods) (dig "objectRetentionPolicies" "workloads" "afterDeactivatedByKueue" "" $.Values.config) }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "delete") | nindent 2 }}
  {{- end }}
  {{- if .owner }}
  {{- include "kferry.kindRule" (dict "kind" . "verbs" "get") | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- range $kinds }}
  {{- if .queued }}
  # For blockOwnerDeletion in a Workload's owner reference.
  {{- include "kferry.kindRule" (dict "kind" . "part" "/finalizers" "verbs" "update") | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if hasKey $kinds "rayclusters.ray.io" }}
  # An elastic RayJob or RayService has the size of its RayClusters.
  - apiGroups: [ray.io]
    resources: [rayclusters]
    verbs: [list, watch]
  {{- end }}
  {{- if hasKey $kinds "trainjobs.trainer.kubeflow.org" }}
  # A TrainJob's Pods are described by its runtime.
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainingruntimes, clustertrainingruntimes]
    verbs: [list, watch]
  {{- end }}
---
{{ include "kferry.boundRole" (dict "root" . "kind" "Role" "name" .Chart.Name "account" .Chart.Name) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "kferry.webhookSecret" . | quote }}]
    verbs: [list, watch{{ if include "kferry.issuesCertificate" . }}, patch{{ end }}]
{{- $election := .Values.config.leaderElection | default dict }}
{{- if ne (toString $election.leaderElect) "false" }}
{{- $name := printf "%s-election" .Chart.Name }}
{{- $namespace := $election.resourceNamespace | default .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $election.resourceName | default "c1f6bfd2.kueue.x-k8s.io" | quote }}]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  {{- include "kferry.labels" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Chart.Name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
