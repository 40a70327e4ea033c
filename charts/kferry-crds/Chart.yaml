apiVersion: v2
name: kferry-crds
description: The Kueue API that kferry serves, and kferry's DispatchPolicy
version: 0.1.0
kubeVersion: ">=1.32.0-0"
