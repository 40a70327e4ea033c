# The daemon's configuration file. The RBAC, the webhook registrations and the ports follow from it.
config:
  apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration
  integrations:
    frameworks: [batch/job, pod, deployment, statefulset]

# The kinds that a DispatchPolicy may list in spec.propagate: ConfigMap, Secret or both.
# The manager may read them in every namespace.
propagate: []

external:
  # Where a daemon that runs outside the cluster serves its webhook, such as https://127.0.0.1:9443.
  # If set, there is no Deployment and no Service.
  webhookURL: ""

# One leads, and all serve the webhook.
replicas: 1

image:
  repository: kferry-manager
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More flags for the daemon, such as --log-format=json.
extraArgs: []
# More files for the daemon, such as the one at config.kferry.nodeFit.schedulerConfigPath.
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 100m, memory: 128Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
