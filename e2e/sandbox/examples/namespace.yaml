# For every cluster. A job runs on a worker under the namespace and queue name that it has on the hub.
apiVersion: v1
kind: Namespace
metadata:
  name: team
