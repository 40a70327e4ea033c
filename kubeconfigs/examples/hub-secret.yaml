# For the hub: a worker's kubeconfig, and the object that names it. Replace each <PLACEHOLDER>.
# Then list <WORKER> in a MultiKueueConfig, or in the manager chart's value `workers`.
apiVersion: v1
kind: Secret
metadata:
  name: <WORKER>
  # The manager reads Secrets only in its own namespace.
  namespace: kueue-system
stringData:
  # Any of the kubeconfigs in this folder.
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: worker
    contexts:
      - {name: worker, context: {cluster: worker, user: hub}}
    clusters:
      - name: worker
        cluster:
          server: https://<SERVER>
          certificate-authority-data: <BASE64_CA>
    users:
      - name: hub
        user:
          token: <TOKEN>
---
# Its condition Active says whether the hub is connected, and if not, why.
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata:
  name: <WORKER>
spec:
  clusterSource:
    kubeConfig: {locationType: Secret, location: <WORKER>}
