# A Job that prints why it fails.
apiVersion: batch/v1
kind: Job
metadata:
  name: failing-job
  namespace: team
  labels:
    kueue.x-k8s.io/queue-name: federated
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sh, -c, "echo epoch 1; sleep 1; echo out of memory in epoch 2; exit 1"]
          resources:
            requests: {cpu: 1, memory: 256Mi}
