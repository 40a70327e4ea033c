apiVersion: v2
name: kferry-manager
description: Queues work on the hub, dispatches it to workers and mirrors its status back
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
