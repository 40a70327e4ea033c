# A plain Pod. A copy runs on a worker, while this one stays gated and shows the copy's status.
apiVersion: v1
kind: Pod
metadata:
  name: sample-pod
  namespace: team
  labels:
    kueue.x-k8s.io/queue-name: federated
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      command: [sleep, "10"]
      resources:
        requests: {cpu: 1, memory: 256Mi}
