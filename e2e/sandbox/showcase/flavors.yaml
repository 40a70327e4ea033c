# For every cluster: two teams, and two kinds of GPU.
apiVersion: v1
kind: Namespace
metadata: {name: vision}
---
apiVersion: v1
kind: Namespace
metadata: {name: speech}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: a100
  annotations: {kferry.io/hourly-price: nvidia.com/gpu=2.5}
spec:
  nodeLabels: {gpu: a100}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: t4
  annotations: {kferry.io/hourly-price: nvidia.com/gpu=0.4}
spec:
  nodeLabels: {gpu: t4}
