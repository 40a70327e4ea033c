# For a worker: an account for the hub, with the rights that Jobs, Pods, Deployments and StatefulSets need.
# The agent's chart makes the same account as kferry-hub, with rules for whichever kinds it enables.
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kferry-remote}
rules:
  # The offers.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, delete, get, list, watch, patch]
  # To learn how much room there is, and when a rejection may have lapsed.
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues]
    verbs: [list, watch]
  # A job is not sent to a worker that lacks one that it names.
  - apiGroups: [""]
    resources: [serviceaccounts, persistentvolumeclaims]
    verbs: [get]
  # The copies.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, get, list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, get, list, watch, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [create, delete, get, list, watch, patch]
  # Only for `kubectl kferry logs` through the hub's Secret.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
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
