{{- if .Values.hubAccess.create }}
{{- $kinds := include "kferry.kinds" . | fromYaml }}
# What RBAC cannot say about the hub's writes. `kubectl kferry join` makes the same policy.
{{ include "kferry.boundPolicy" (dict "root" . "name" "kferry-hub") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- include "kferry.writesTo" (dict "group" "kueue.x-k8s.io" "plural" "workloads") | nindent 6 }}
      {{- include "kferry.writesTo" (dict "group" "coordination.k8s.io" "plural" "leases") | nindent 6 }}
      {{- range $kinds }}
      {{- if .dispatched }}
      {{- include "kferry.writesTo" . | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if hasKey $kinds "jobs.batch" }}
      {{- include "kferry.writesTo" (dict "group" "batch" "plural" "jobs/status") | nindent 6 }}
      {{- end }}
      {{- range include "kferry.propagated" .Values.propagate | fromJsonArray }}
      {{- include "kferry.writesTo" . | nindent 6 }}
      {{- end }}
  matchConditions:
    - name: by-the-hub
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kferry-hub'
  variables:
    - name: origins
      expression: {{ include "kferry.origins" . | squote }}
    - name: systemNamespaces
      expression: {{ include "kferry.systemNamespaces" . | squote }}
    - name: oldOrigin
      expression: >-
        oldObject == null ? '' : oldObject.metadata.?labels[?'kueue.x-k8s.io/multikueue-origin'].orValue('')
    - name: newOrigin
      expression: >-
        object == null ? '' : object.metadata.?labels[?'kueue.x-k8s.io/multikueue-origin'].orValue('')
    - name: isLease
      expression: request.resource.group == 'coordination.k8s.io'
    - name: isOpen
      expression: >-
        namespaceObject.metadata.?labels[?'kferry.io/hub-access'].orValue('open') == 'open' &&
        authorizer.group('kueue.x-k8s.io').resource('workloads').namespace(request.namespace).check('get').allowed()
    - name: onlyStops
      expression: >-
        request.operation == 'DELETE' || (request.operation == 'UPDATE' &&
        (request.resource.group == 'kueue.x-k8s.io' || !has(object.spec) || object.spec == oldObject.spec ||
        (request.resource.group == 'batch' && object.spec.?suspend.orValue(false))))
  validations:
    - expression: variables.isLease || !(request.namespace in variables.systemNamespaces)
      messageExpression: >-
        'namespace ' + request.namespace + ' is never open to the hub. Use another namespace'
      reason: Forbidden
    - expression: >-
        !variables.isLease || (request.name.startsWith('kferry-fence-') &&
        (variables.newOrigin in variables.origins || variables.newOrigin == '') &&
        (variables.oldOrigin == variables.newOrigin || variables.oldOrigin == ''))
      message: the hub may write no Lease but that of its own fence
      reason: Forbidden
    - expression: >-
        variables.isLease || request.operation == 'CREATE' || (variables.oldOrigin in variables.origins &&
        (request.operation == 'DELETE' || variables.newOrigin == variables.oldOrigin))
      message: the hub may change and delete only objects that carry its origin, and must leave that label as it is
      reason: Forbidden
    - expression: variables.isLease || request.operation != 'CREATE' || variables.newOrigin in variables.origins
      message: >-
        the hub may create only objects that carry its origin. List that in hubAccess.origins of the
        agent's chart, or run kubectl kferry join with an --account of its own
      reason: Forbidden
    - expression: variables.isLease || variables.onlyStops || variables.isOpen
      messageExpression: >-
        'namespace ' + request.namespace + ' is not open to the hub'
      reason: Forbidden
{{- end }}
