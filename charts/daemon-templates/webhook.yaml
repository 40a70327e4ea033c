apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Chart.Name }}
  {{- include "kferry.labels" . | nindent 2 }}
  annotations:
    # AKS would edit each namespaceSelector, and the next upgrade would conflict with that.
    admissions.enforcer/disabled: "true"
webhooks:
  # Work that names a queue must never start unqueued, so it is refused while the daemon is down.
  - name: labelled.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    {{- include "kferry.webhookRules" (dict "root" . "operations" (list "CREATE" "UPDATE")) | nindent 4 }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: Exists}
    failurePolicy: Fail
    matchConditions:
      # Other updates, such as the daemon's own or dropping a finalizer, neither wait for it nor need it.
      - name: queueing-may-change
        expression: >-
          request.operation != 'UPDATE' || request.resource.resource in ['deployments', 'statefulsets', 'leaderworkersets'] ||
          ['queue-name', 'priority-class', 'max-exec-time-seconds', 'prebuilt-workload-name', 'managed', 'pod-group-name'].exists(key,
            object.metadata.?labels[?('kueue.x-k8s.io/' + key)] !=
            oldObject.metadata.?labels[?('kueue.x-k8s.io/' + key)]) ||
          ['prebuilt-workload-name', 'pod-group-name', 'role-hash', 'elastic-job'].exists(key,
            object.metadata.?annotations[?('kueue.x-k8s.io/' + key)] !=
            oldObject.metadata.?annotations[?('kueue.x-k8s.io/' + key)]) ||
          object.metadata.?annotations[?'kferry.io/submitter'] != oldObject.metadata.?annotations[?'kferry.io/submitter'] ||
          ['kueue.x-k8s.io/admission-gated-by', 'kferry.io/on-worker-lost', 'kferry.io/move-to', 'kferry.io/cluster-selector'].exists(key,
            object.metadata.?annotations[?key].hasValue() &&
            object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
          (request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ .Chart.Name }}' &&
           object.?spec != oldObject.?spec &&
           !oldObject.metadata.?labels[?'kueue.x-k8s.io/multikueue-origin'].hasValue() &&
           !oldObject.metadata.?annotations[?'kferry.io/queued-through'].hasValue() &&
           (request.resource.resource != 'pods' || !has(oldObject.spec.nodeName)))
  # Other work joins the LocalQueue named default, if its namespace has one. It does not depend on
  # the daemon being up, unless the configuration says that all work is queued.
  - name: unlabelled.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    {{- include "kferry.webhookRules" (dict "root" . "operations" (list "CREATE")) | nindent 4 }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
    {{- if .Values.config.manageJobsWithoutQueueName }}
    failurePolicy: Fail
    matchConditions:
      # Otherwise a daemon that is down could never start again in a namespace that is selected.
      - name: not-kferry-itself
        expression: >-
          request.namespace != '{{ .Release.Namespace }}' ||
          object.metadata.?labels[?'app.kubernetes.io/part-of'].orValue('') != 'kferry'
    {{- else }}
    failurePolicy: Ignore
    timeoutSeconds: 2
    {{- end }}
  # Only edits that may be refused reach the daemon. It compares by meaning, which CEL cannot: a typed
  # client writes `cpu: 4` back as "4".
  - name: workloads.kferry.io
    {{- include "kferry.webhookClient" . | nindent 4 }}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [workloads, workloads/status]
        operations: [CREATE, UPDATE]
    failurePolicy: Fail
    matchConditions:
      - name: reservation-or-gates-may-change
        expression: >-
          request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ .Chart.Name }}' && (
            (object.metadata.?annotations[?'kueue.x-k8s.io/admission-gated-by'].orValue('') != '' &&
             (oldObject == null ||
              object.metadata.?annotations[?'kueue.x-k8s.io/admission-gated-by'] !=
              oldObject.metadata.?annotations[?'kueue.x-k8s.io/admission-gated-by'])) ||
            (oldObject != null && oldObject.?status.?admission.hasValue() &&
             (object.?spec.?podSets != oldObject.?spec.?podSets ||
              (object.?status.?admission.hasValue() && object.status.admission != oldObject.status.admission))))
  {{- if eq .Chart.Name "kferry-manager" }}
  {{- $kinds := include "kferry.kinds" . | fromYaml }}
  # What cannot be carried out for a job that runs on a worker. No deletion depends on the daemon.
  - name: orphaning.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    {{- include "kferry.webhookRules" (dict "root" . "operations" (list "DELETE")) | nindent 4 }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: Exists}
    failurePolicy: Ignore
    timeoutSeconds: 2
    matchConditions:
      - name: orphans-its-pods
        expression: request.?options.?propagationPolicy.orValue('') == 'Orphan'
  {{- $external := list }}
  {{- range $kinds }}{{ if and .dispatched (not .queued) }}{{ $external = append $external . }}{{ end }}{{ end }}
  {{- with $external }}
  # Another controller starts and stops these kinds, and its edits cannot be told from others.
  - name: external.kferry.io
    {{- include "kferry.webhook" $ | nindent 4 }}
    rules:
      {{- range . }}
      - {apiGroups: [{{ quote .group }}], apiVersions: [{{ quote .version }}], resources: [{{ quote .plural }}], operations: [UPDATE]}
      {{- end }}
    failurePolicy: Ignore
    timeoutSeconds: 2
    matchConditions:
      - name: is-by-a-person
        expression: "!request.userInfo.username.startsWith('system:')"
  {{- end }}
  {{- if hasKey $kinds "pods." }}
  - name: gated-pods.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [UPDATE, DELETE]}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/managed, operator: Exists}
    failurePolicy: Ignore
    timeoutSeconds: 2
    # Also for a Pod of a StatefulSet or a LeaderWorkerSet, which only shows the worker's.
    matchConditions:
      - name: is-gated
        expression: has(oldObject.spec.schedulingGates)
      - name: cannot-be-passed-on
        expression: >-
          request.?subResource.orValue('') != '' ||
          (oldObject.metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].orValue('deployment') != 'deployment' &&
           request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ .Chart.Name }}' &&
           !request.userInfo.username.startsWith('system:serviceaccount:kube-system:'))
  - name: evictions.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
    failurePolicy: Ignore
    timeoutSeconds: 2
  # Other webhooks may add to a Pod after the first call, and their additions must not travel either.
  - name: additions.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/managed, operator: Exists}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    matchConditions:
      - name: may-be-dispatched
        expression: object.metadata.?annotations[?'kferry.io/added-by-admission'].hasValue()
  {{- end }}
  {{- end }}
  {{- if eq .Chart.Name "kferry-worker-agent" }}
  # Before a hub preempts for a job, it asks by a dry run whether this worker could ever run it.
  - name: dry-run.kferry.io
    {{- include "kferry.webhookClient" . | nindent 4 }}
    rules:
      - {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [workloads], operations: [CREATE]}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/multikueue-origin, operator: Exists}
    failurePolicy: Fail
    matchConditions:
      - name: is-a-dry-run
        expression: request.?dryRun.orValue(false)
  {{- end }}
  # A queue or a cohort that leaves its cohort takes its usage and its quota out of that one's count.
  - name: cohorts.kferry.io
    {{- include "kferry.webhookClient" . | nindent 4 }}
    rules:
      - {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [clusterqueues], operations: [UPDATE]}
      - {apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [cohorts], operations: [UPDATE, DELETE]}
    failurePolicy: Fail
    matchConditions:
      - name: leaves-its-cohort
        expression: >-
          ['cohortName', 'parentName'].exists(key,
            oldObject.?spec[?key].orValue('') != '' && (object == null || object.?spec[?key] != oldObject.?spec[?key]))
  {{- if dig "resources" "deviceClassMappings" "" .Values.config }}
  # A template that is made anew must not give an admitted job's next Pods more than was charged.
  - name: claim-templates.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaimtemplates], operations: [CREATE]}
    failurePolicy: Ignore
    timeoutSeconds: 2
  {{- end }}
  - name: resize.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}
    failurePolicy: Fail
    matchConditions:
      # A queued Pod has the label. Admission puts the annotation on the Pods of every other kind.
      - name: runs-on-quota
        expression: >-
          oldObject.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue() ||
          oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue()
  # Without that annotation, a resize would pass the webhook above.
  - name: pod-workload.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/managed, operator: DoesNotExist}
    failurePolicy: Fail
    matchConditions:
      - name: names-another-workload
        expression: >-
          oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
          oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload'] != object.metadata.?annotations[?'kueue.x-k8s.io/workload']
  {{- if hasKey (include "kferry.kinds" . | fromYaml) "jobsets.jobset.x-k8s.io" }}
  # A TrainJob's runtime may ask for its claims to be deleted, and its JobSet has no queue label.
  - name: claims.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE, UPDATE]}
    failurePolicy: Fail
    matchConditions:
      - name: sets-a-trainjobs-claims
        expression: >-
          object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'TrainJob') &&
          object.?spec.?volumeClaimPolicies.hasValue() &&
          (oldObject == null || object.?spec.?volumeClaimPolicies != oldObject.?spec.?volumeClaimPolicies)
  {{- end }}
  {{- if hasKey (include "kferry.kinds" . | fromYaml) "statefulsets.apps" }}
  # A Scale has no labels to select by, and unqueued StatefulSets must not depend on the daemon. So this
  # one lets all through while the daemon is down, and the daemon undoes what it would have refused.
  - name: scale.kferry.io
    {{- include "kferry.webhook" . | nindent 4 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets/scale], operations: [UPDATE]}
    failurePolicy: Ignore
    timeoutSeconds: 2
  {{- end }}
