# A Job that exceeds each worker's quota of 4 cpu. It runs on the hub, and preempts there if it must.
apiVersion: batch/v1
kind: Job
metadata:
  name: urgent-job
  namespace: team
  labels:
    kueue.x-k8s.io/queue-name: federated
    kueue.x-k8s.io/priority-class: urgent
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "5"]
          resources:
            requests: {cpu: 6, memory: 256Mi}
