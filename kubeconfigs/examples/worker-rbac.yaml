# For a worker: an account for the hub, with the rights that Jobs, Pods, Deployments and StatefulSets need.
# The agent's chart makes the same account as kferry-hub, with rules for whichever kinds it enables.
# Here you open each namespace yourself, with two RoleBindings like those for `default` below.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kferry-remote, namespace: kueue-system}
---
# Kubernetes fills in a token that lasts until this Secret is deleted.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: kferry-remote-token
  namespace: kueue-system
  annotations: {kubernetes.io/service-account.name: kferry-remote}
---
# Throughout the cluster, the hub reads no job and writes nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kferry-remote}
rules:
  # To learn how much room there is, which namespaces to try, and when a rejection may have lapsed.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues]
    verbs: [list, watch]
  # A namespace that is gone has no copies.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # To learn that you, and no program, open the namespaces.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [kferry-remote-namespace]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [kferry-remote-namespace, kferry-remote-copies]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kferry-remote}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kferry-remote}
subjects:
  - {kind: ServiceAccount, name: kferry-remote, namespace: kueue-system}
---
# Only for onWorkerLost: Fence, whose Lease is in the agent's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kferry-remote, namespace: kueue-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kferry-remote, namespace: kueue-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kferry-remote}
subjects:
  - {kind: ServiceAccount, name: kferry-remote, namespace: kueue-system}
---
# To follow and stop the copies. When you close a namespace, leave this bound until they are gone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kferry-remote-copies}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [delete, list, watch, patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [delete, list, watch, patch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete, list, watch, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [delete, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kferry-remote-copies, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kferry-remote-copies}
subjects:
  - {kind: ServiceAccount, name: kferry-remote, namespace: kueue-system}
---
# To start jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kferry-remote-namespace}
rules:
  # The offers. The policy takes `get` for the sign of an open namespace.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, get]
  # A job is not sent to a worker that lacks one that it names.
  - apiGroups: [""]
    resources: [serviceaccounts, persistentvolumeclaims]
    verbs: [get]
  # The copies.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [create, get]
  # To show the hub's users their jobs' Pods. For exec and port-forward, add create and get on
  # pods/exec and pods/portforward.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # To tell whose a Pod is.
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: [get]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kferry-remote-namespace, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kferry-remote-namespace}
subjects:
  - {kind: ServiceAccount, name: kferry-remote, namespace: kueue-system}
---
# Keeps the account's writes to objects with the hub's origin. List here every resource that the
# roles let it write. For another subject than this ServiceAccount, change the user name too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kferry-remote}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [kueue.x-k8s.io], apiVersions: ["*"], resources: [workloads], operations: [CREATE, UPDATE, DELETE], scope: "*"}
      - {apiGroups: [batch], apiVersions: ["*"], resources: [jobs], operations: [CREATE, UPDATE, DELETE], scope: "*"}
      - {apiGroups: [batch], apiVersions: ["*"], resources: [jobs/status], operations: [CREATE, UPDATE, DELETE], scope: "*"}
      - {apiGroups: [""], apiVersions: ["*"], resources: [pods], operations: [CREATE, UPDATE, DELETE], scope: "*"}
      - {apiGroups: [apps], apiVersions: ["*"], resources: [statefulsets], operations: [CREATE, UPDATE, DELETE], scope: "*"}
      - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: [CREATE, UPDATE, DELETE], scope: "*"}
  matchConditions:
    - name: by-the-hub
      expression: request.userInfo.username == 'system:serviceaccount:kueue-system:kferry-remote'
  variables:
    # The hub's config.multiKueue.origin.
    - name: origins
      expression: '["multikueue"]'
    - name: systemNamespaces
      expression: '["kube-system","kube-public","kube-node-lease","kueue-system"]'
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kferry-remote}
spec:
  policyName: kferry-remote
  validationActions: [Deny]
