# shellcheck shell=bash
# What the tests on kind are written in. Their work runs in the install guide's queues.

readonly IMAGE=busybox:1.37 PATIENCE=120
# A script for a container that runs until finish() is called.
# shellcheck disable=SC2034 # The tests use it.
readonly UNTIL_FINISHED='until [ -e /tmp/finish ]; do sleep 0.2; done'

die() {
  echo "kind: $*" >&2
  exit 1
}

# follow_guide HEADING runs the commands under the heading that starts with HEADING, in this shell.
follow_guide() {
  local commands
  commands=$(awk -v heading="$1" '
    /^```/ { fenced = !fenced; runs = $0 == "```sh"; next }
    !fenced && /^#/ { sub(/^#+ /, ""); wanted = index($0, heading) == 1 }
    runs && wanted' docs/guides/install.md)
  [[ $commands ]] || die "docs/guides/install.md has no commands under '$1'"
  echo "$commands"
  eval "$commands"
}

# on CLUSTER KUBECTL_ARGUMENT...
on() {
  kubectl --context "kind-kferry-$1" "${@:2}"
}

node_of() {
  echo "kferry-$1-control-plane"
}

daemon_of() {
  if [[ $1 == hub ]]; then echo kferry-manager; else echo kferry-worker-agent; fi
}

daemon_logs() {
  on "$1" -n kueue-system logs --prefix --tail -1 -l app.kubernetes.io/part-of=kferry
}

# upgrade CLUSTER CHARTS_FOLDER HELM_ARGUMENT...
upgrade() {
  helm upgrade "$(daemon_of "$1")" "$2/$(daemon_of "$1")" --kube-context "kind-kferry-$1" -n kueue-system \
    --reuse-values --timeout "${PATIENCE}s" "${@:3}"
}

# field CLUSTER OBJECT JSONPATH [KUBECTL_ARGUMENT...]
field() {
  on "$1" get "$2" -o "jsonpath=$3" "${@:4}"
}

# holds WHAT PATTERN COMMAND...: the command's output matches the shell pattern.
holds() {
  local seen
  # shellcheck disable=SC2053
  seen=$("${@:3}") && [[ $seen == $2 ]] && return
  die "$1: wanted '$2', but saw '$seen'"
}

# eventually WHAT PATTERN COMMAND...
eventually() {
  local deadline=$((SECONDS + PATIENCE))
  until (holds "$@") 2>/dev/null; do
    ((SECONDS < deadline)) || holds "$@"
    sleep 0.5
  done
}

# print_pod_spec CPU SCRIPT
print_pod_spec() {
  echo "{restartPolicy: Never, terminationGracePeriodSeconds: 1, containers: [
    {name: main, image: '$IMAGE', command: [sh, -c, '$2'], resources: {requests: {cpu: $1}}}]}"
}

# submit_job NAME QUEUE CPU SCRIPT [MORE_LABELS [MORE_SPEC [ANNOTATIONS]]]
submit_job() {
  on hub create -f - <<YAML
apiVersion: batch/v1
kind: Job
metadata: {name: $1, labels: {test: kind, kueue.x-k8s.io/queue-name: $2, ${5-}}, annotations: {${7-}}}
spec: {backoffLimit: 0, template: {spec: $(print_pod_spec "$3" "$4")}, ${6-}}
YAML
}

# submit_pod NAME QUEUE CPU SCRIPT [MORE_LABELS [ANNOTATIONS]]
submit_pod() {
  on hub create -f - <<YAML
apiVersion: v1
kind: Pod
metadata: {name: $1, labels: {test: kind, kueue.x-k8s.io/queue-name: $2, ${5-}}, annotations: {${6-}}}
spec: $(print_pod_spec "$3" "$4")
YAML
}

# finish CLUSTER OBJECT
finish() {
  on "$1" exec "$2" -- touch /tmp/finish
}

# of_workload OBJECT JSONPATH reads the hub's Workload of that job.
of_workload() {
  field hub workloads "{range .items[*]}$2{end}" -l "kueue.x-k8s.io/job-uid=$(field hub "$1" '{.metadata.uid}')"
}

condition() {
  echo "{.status.conditions[?(@.type==\"$1\")].${2:-status}}"
}

# Prints whether the job has finished, and where it was dispatched.
dispatch_of() {
  of_workload "$1" "$(condition Finished) $(condition kferry.io/Dispatched reason)"
}

# await_worker OBJECT prints the worker on which the job has come to run.
await_worker() {
  case $1 in
    job/*) eventually "$1 is ready" 1 field hub "$1" '{.status.ready}' ;;
    pod/*) eventually "$1 runs" Running field hub "$1" '{.status.phase}' ;;
  esac
  of_workload "$1" '{.status.clusterName}' | grep -x 'worker-[12]' || die "$1 runs on no worker"
}

await_complete() {
  eventually "$1 completes" True field hub "$1" "$(condition Complete)"
}

# pods_of CLUSTER JOB_NAME prints each Pod's UID and phase.
pods_of() {
  field "$1" pods '{range .items[*]}{.metadata.uid} {.status.phase}{end}' -l "job-name=$2"
}

# Fails unless the webhook suspends a Job that names a queue.
try_webhook() {
  holds "a new Job on $1 is suspended" true on "$1" create --dry-run=server -o 'jsonpath={.spec.suspend}' -f - <<YAML
apiVersion: batch/v1
kind: Job
metadata: {name: trial, labels: {kueue.x-k8s.io/queue-name: federated}}
spec: {template: {spec: $(print_pod_spec 10m true)}}
YAML
}

# clear_work [WORKER...] deletes a test's work, and sees that none of it is left on the workers.
clear_work() {
  local worker
  (($# > 0)) || set -- "${WORKERS[@]}"
  on hub delete jobs,pods -l test=kind --timeout "${PATIENCE}s"
  for worker; do
    eventually "$worker is left empty" "" on "$worker" get jobs,pods,workloads -o name
  done
}
