# An ordinary Job. The label is all that sends it to a worker.
apiVersion: batch/v1
kind: Job
metadata:
  name: sample-job
  namespace: team
  labels:
    kueue.x-k8s.io/queue-name: federated
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "10"]
          resources:
            requests: {cpu: 1, memory: 256Mi}
