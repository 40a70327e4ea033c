# shellcheck shell=bash
# GPUs, two teams and their jobs, so that the console has something to show. They have queues and
# nodes of their own, and leave room for the examples.

# print_gpu_node WORKER FLAVOR GPUS
print_gpu_node() {
  cat <<YAML
---
apiVersion: v1
kind: Node
metadata:
  name: $1-$2
  labels: {kubernetes.io/hostname: $1-$2, gpu: $2}
  annotations: {sandbox.kferry.io/kubelet: running}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "$3"}
YAML
}

# add_gpus WORKER A100S T4S
add_gpus() {
  local team
  {
    cat "$HERE/showcase/flavors.yaml"
    print_gpu_node "$1" a100 "$2"
    print_gpu_node "$1" t4 "$3"
    cat <<YAML
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: gpus}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - {name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: $2}]}
        - {name: t4, resources: [{name: nvidia.com/gpu, nominalQuota: $3}]}
YAML
    for team in vision speech; do
      cat <<YAML
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: gpus, namespace: $team}
spec: {clusterQueue: gpus}
YAML
    done
  } | kube "$1" apply --filename - >/dev/null
}

# submit_gpu_job USER NAMESPACE NAME PODS GPUS FLAVOR SCRIPT
submit_gpu_job() {
  kube hub --as "$1" -n "$2" apply --filename - >/dev/null <<YAML
apiVersion: batch/v1
kind: Job
metadata:
  name: $3
  labels: {kueue.x-k8s.io/queue-name: gpus, kueue.x-k8s.io/max-exec-time-seconds: "28800"}
spec:
  parallelism: $4
  completions: $4
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {gpu: $6}
      containers:
        - name: main
          image: busybox
          command: [sh, -c, "$7"]
          resources:
            limits: {nvidia.com/gpu: $5}
YAML
}

# has_started NAMESPACE JOB
has_started() {
  [[ $(kube hub -n "$1" get job "$2" -o 'jsonpath={.status.startTime}') ]]
}

add_showcase() {
  local team cluster epoch rate training=
  require_sandbox
  add_gpus worker-1 8 2
  add_gpus worker-2 4 4
  cat "$HERE/showcase/flavors.yaml" <(echo ---) "$HERE/showcase/hub.yaml" | kube hub apply --filename - >/dev/null
  for team in vision speech; do
    for cluster in "${CLUSTERS[@]}"; do
      await_active "$cluster" localqueue/gpus -n "$team"
    done
  done

  for epoch in {1..30}; do
    training+="echo epoch $epoch loss 0.$((900 - 25 * epoch)); sleep $((epoch * 2)); "
  done
  training+="sleep 25200"
  # These two fill the A100s, so that the later ones wait.
  submit_gpu_job ada vision detector-pretrain 2 4 a100 "$training"
  await "$(daemon_process hub)" "start a job" has_started vision detector-pretrain
  submit_gpu_job lin speech asr-finetune 1 4 a100 "$training"
  await "$(daemon_process hub)" "start a job" has_started speech asr-finetune
  submit_gpu_job ada vision segmenter 1 4 a100 "$training"
  submit_gpu_job lin speech transcribe 1 1 t4 "echo 1200 files transcribed; sleep 5"
  submit_gpu_job ada vision export-model 1 1 t4 "echo loading the checkpoint; sleep 3; echo out of memory; exit 1"
  submit_gpu_job lin speech tts-evaluate 1 2 t4 "$training"
  for rate in 1 2 3; do
    submit_gpu_job ada vision "lr-sweep-$rate" 1 2 a100 "$training"
  done

  cat <<'TEXT'

Namespaces vision and speech have jobs on simulated GPUs. To see them in your browser:

  kubectl kferry ui
  kubectl kferry ui --as ada -n vision   # as a user of one namespace
TEXT
}
