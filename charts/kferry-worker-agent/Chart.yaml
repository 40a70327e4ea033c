apiVersion: v2
name: kferry-worker-agent
description: Admits dispatched and local work under a worker cluster's quota
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
