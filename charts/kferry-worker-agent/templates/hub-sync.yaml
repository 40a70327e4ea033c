{{- if and .Values.hubAccess.create .Values.hubAccess.sync }}
# For a DispatchPolicy's `sync`. The policy below keeps these rights to what the hub has made.
{{ include "kferry.boundRole" (dict "root" . "kind" "ClusterRole" "name" "kferry-hub-sync" "account" "kferry-hub") }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [create, delete]
---
{{ include "kferry.boundPolicy" (dict "root" . "name" "kferry-hub-sync") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- include "kferry.writesTo" (dict "group" "" "plural" "namespaces") | nindent 6 }}
      {{- include "kferry.writesTo" (dict "group" "kueue.x-k8s.io" "plural" "localqueues") | nindent 6 }}
  matchConditions:
    - name: by-the-hub
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kferry-hub'
  variables:
    - name: origins
      expression: {{ include "kferry.origins" . | squote }}
    - name: systemNamespaces
      expression: {{ include "kferry.systemNamespaces" . | squote }}
    - name: metadata
      expression: "(request.operation == 'DELETE' ? oldObject : object).metadata"
    - name: isNamespace
      expression: request.resource.resource == 'namespaces'
  validations:
    - expression: variables.metadata.?labels[?'kueue.x-k8s.io/multikueue-origin'].orValue('') in variables.origins
      message: the hub may create and delete only objects that carry its origin
      reason: Forbidden
    - expression: >-
        !variables.isNamespace ||
        (!variables.metadata.name.startsWith('kube-') && !(variables.metadata.name in variables.systemNamespaces))
      message: the hub may not create a system namespace
      reason: Forbidden
    # Other labels and annotations could give its Pods what a network policy or a webhook grants by them.
    - expression: >-
        !variables.isNamespace || (variables.metadata.?annotations.orValue({}).size() == 0 &&
        variables.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in ['baseline', 'restricted'] &&
        variables.metadata.labels.all(key, key in ['kubernetes.io/metadata.name', 'kueue.x-k8s.io/multikueue-origin',
        'pod-security.kubernetes.io/enforce']))
      message: a namespace of the hub's must enforce Pod Security baseline or restricted, and have no other labels
      reason: Forbidden
    # A LocalQueue opens its namespace.
    - expression: >-
        variables.isNamespace || request.operation == 'DELETE' ||
        namespaceObject.metadata.?labels[?'kueue.x-k8s.io/multikueue-origin'].orValue('') in variables.origins ||
        authorizer.group('kueue.x-k8s.io').resource('workloads').namespace(request.namespace).check('get').allowed()
      message: the hub may create LocalQueues only in namespaces that it has made, or that are open to it
      reason: Forbidden
{{- end }}
