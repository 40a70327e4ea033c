# A Pod that exceeds each worker's quota of 4 cpu. Both reject it, so it runs on the hub.
apiVersion: v1
kind: Pod
metadata:
  name: large-pod
  namespace: team
  labels:
    kueue.x-k8s.io/queue-name: federated
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      command: [sleep, "600"]
      resources:
        requests: {cpu: 6, memory: 256Mi}
