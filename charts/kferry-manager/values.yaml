# The daemon's configuration file. The RBAC, the webhook registrations and the ports follow from it.
config:
  apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration
  integrations:
    # A kind whose CRD is absent costs nothing. One that is not listed would start without quota.
    frameworks:
      - batch/job
      - pod
      - deployment
      - statefulset
      - jobset.x-k8s.io/jobset
      - kubeflow.org/pytorchjob
      - kubeflow.org/tfjob
      - kubeflow.org/xgboostjob
      - kubeflow.org/paddlejob
      - kubeflow.org/jaxjob
      - kubeflow.org/mpijob
      - ray.io/raycluster
      - ray.io/rayjob
      - ray.io/rayservice
      - sparkoperator.k8s.io/sparkapplication
      - trainer.kubeflow.org/trainjob
      - workload.codeflare.dev/appwrapper
      - leaderworkerset.x-k8s.io/leaderworkerset
  metrics:
    enableClusterQueueResources: true

# A first ClusterQueue, with a LocalQueue of the same name in each of these namespaces.
queue:
  # Such as {cpu: 100, memory: 400Gi}. If empty, there is no queue.
  quota: {}
  name: federated
  namespaces: [default]
  flavor: default
  # Whom a job may preempt in its queue: Never, LowerPriority or LowerOrNewerEqualPriority.
  preemption: LowerPriority

# ResourceFlavors, each with its spec, such as {a100: {nodeLabels: {gpu: a100}}}. A quota may then be by flavor,
# such as {a100: {nvidia.com/gpu: 8}}.
flavors: {}
# Each may have `parent`, `weight`, and a `quota` that its members share.
cohorts: {}
# A ClusterQueue for each, with its namespace and LocalQueue, such as {vision: {quota: {cpu: 100}, cohort: research}}.
# Each may also have `namespaces`, `weight`, `preemption`, `reclaim`, `minRunTime` and `monthlyBudget`.
teams: {}

# The workers that run those queues' jobs. Each is the name of a MultiKueueCluster, as `kubectl kferry
# join` makes one, or {name: NAME, secret: SECRET} to make it here from a Secret with its kubeconfig.
workers: []

# A second queue, whose jobs run on the hub. What every worker rejects moves to it.
fallback:
  # If empty, there is no such queue.
  quota: {}
  queue: local

# More of the spec of the workers' DispatchPolicy, such as {onWorkerLost: Fence, fallback: {after: 10m}}.
policy: {}

# The kinds that a DispatchPolicy may list in spec.propagate: ConfigMap, Secret, Service, ResourceClaimTemplate.
# The manager may read them in every namespace.
propagate: []

# The aggregated API, on the webhook's port: queue positions, and the Pods of jobs that are on workers.
api:
  enabled: true
  # Whether the rights to Pods in a namespace are enough. If not, it also takes view, edit or admin.
  forAllUsers: true

external:
  # Where a daemon that runs outside the cluster serves its webhook, such as https://127.0.0.1:9443.
  # If set, there is no Deployment.
  webhookURL: ""
  # Whether it serves the aggregated API there too, through an ExternalName Service. An API server
  # with --enable-aggregator-routing cannot reach one.
  api: false

# One leads, and all serve the webhook. If null: 2, or 1 if `config` turns leader election off.
replicas: null
podDisruptionBudget:
  enabled: true

certManager:
  # Whether cert-manager issues the serving certificate. Otherwise the daemon does.
  enabled: false
  # Such as {kind: ClusterIssuer, name: internal}. If empty, the chart makes a self-signed authority.
  issuerRef: {}

image:
  # `make image` builds it, with both daemons.
  repository: localhost/kferry
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More flags for the daemon, such as --log-format=json.
extraArgs: []
# More of its environment, such as HTTPS_PROXY.
extraEnv: []
# More files for the daemon, such as the one at config.kferry.nodeFit.schedulerConfigPath.
extraVolumes: []
extraVolumeMounts: []
# Such as one that copies an exec plugin into one of those volumes.
initContainers: []
# For API servers that cannot reach the Pod network.
hostNetwork: false

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 2Gi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
serviceAccount:
  annotations: {}

# They are served at config.metrics.bindAddress, which is :8443 unless it says otherwise.
metrics:
  # ServiceAccounts that may read them, such as {namespace: monitoring, name: prometheus}.
  readers: []
  # These two need the Prometheus Operator. The labels are for its selectors.
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  prometheusRule: {enabled: false, labels: {}}
  # A ConfigMap, with the label that Grafana's sidecar looks for.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}
