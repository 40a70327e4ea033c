# shellcheck shell=bash
# Work that runs in real containers. A worker has 250m cpu of quota, and the hub's queue "local" 500m.

test_job() {
  submit_job twice federated 100m true "" "completions: 2, parallelism: 2"
  submit_job failing federated 100m "exit 3"
  await_complete job/twice
  holds "both Pods are counted" 2 field hub job/twice '{.status.succeeded}'
  holds "it ran on a worker" "True OnWorker" dispatch_of job/twice
  holds "the hub ran nothing" "" pods_of hub twice
  eventually "the failure is mirrored" BackoffLimitExceeded field hub job/failing "$(condition Failed reason)"
  eventually "the hub has the exit code" '*"exitCode":3*' of_workload job/failing "$(condition kferry.io/LastFailure message)"
  clear_work
}

test_pod() {
  local worker
  submit_pod single federated 100m "$UNTIL_FINISHED; exit 7"
  worker=$(await_worker pod/single)
  holds "the hub's Pod stays gated" SchedulingGated field hub pod/single "$(condition PodScheduled reason){.spec.nodeName}"
  holds "the copy is on the worker's node" "$(node_of "$worker")" field "$worker" pod/single '{.spec.nodeName}'
  finish "$worker" pod/single
  eventually "the exit code is mirrored" "Failed 7" \
    field hub pod/single '{.status.phase} {.status.containerStatuses[0].state.terminated.exitCode}'
  clear_work
}

test_pod_group() {
  local member worker phases=('{.items[*].status.phase}' -l kueue.x-k8s.io/pod-group-name=pair)
  for member in left right; do
    submit_pod "$member" federated 100m "$UNTIL_FINISHED" \
      "kueue.x-k8s.io/pod-group-name: pair" "kueue.x-k8s.io/pod-group-total-count: '2'"
  done
  eventually "both members run" "Running Running" field hub pods "${phases[@]}"
  worker=$(field hub workload/pair '{.status.clusterName}')
  holds "both are on one worker" "Running Running" field "$worker" pods "${phases[@]}"
  for member in left right; do finish "$worker" "pod/$member"; done
  eventually "both succeed" "Succeeded Succeeded" field hub pods "${phases[@]}"
  eventually "the group finishes" True field hub workload/pair "$(condition Finished)"
  clear_work
}

test_logs() {
  local worker follower
  submit_job talker federated 100m "echo first; $UNTIL_FINISHED; echo last"
  worker=$(await_worker job/talker)
  eventually "logs come from the worker" first kubectl kferry logs job/talker
  timeout "$PATIENCE" kubectl kferry logs -f job/talker >"$DIR/followed" &
  follower=$!
  eventually "the follower has begun" first cat "$DIR/followed"
  finish "$worker" job/talker
  wait "$follower"
  holds "the follower read to the end" $'first\nlast' cat "$DIR/followed"
  clear_work
}

# Ada has the role edit, and a kubeconfig for the hub alone. Plain `kubectl kferry` is the operator.
test_researcher() {
  local worker other follower forwarder port
  local ada=(kubectl --kubeconfig "$DIR/ada.kubeconfig")
  on hub create serviceaccount ada
  on hub create rolebinding ada --clusterrole edit --serviceaccount default:ada
  on hub config view --minify --raw >"$DIR/ada.kubeconfig"
  "${ada[@]}" config delete-user kind-kferry-hub
  "${ada[@]}" config set-credentials kind-kferry-hub --token "$(on hub create token ada)"
  local plugin=(env "KUBECONFIG=$DIR/ada.kubeconfig" kubectl kferry)

  kubectl kferry cordon "${WORKERS[@]}"
  KUBECONFIG=$DIR/ada.kubeconfig submit_job study federated 100m \
    "echo started; echo served >/tmp/index.html; httpd -p 8080 -h /tmp; $UNTIL_FINISHED; echo out of memory; exit 1" \
    "" "" "kferry.io/clusters: 'worker-1,worker-2'"
  eventually "she sees why it waits" "*worker-1*cordoned*" "${plugin[@]}" explain job/study
  holds "it is hers" job/study "${plugin[@]}" get --mine -o name
  timeout $((2 * PATIENCE)) "${plugin[@]}" logs -f job/study >"$DIR/followed" &
  follower=$!
  kubectl kferry uncordon "${WORKERS[@]}"
  worker=$(await_worker job/study)
  eventually "she follows its log" started cat "$DIR/followed"
  holds "the worker has not opted in" "*has not opted in*" sh -c '! "$@" 2>&1' sh "${plugin[@]}" exec job/study -- true

  other=worker-$((3 - ${worker#worker-}))
  upgrade "$other" charts --set hubAccess.exec=true
  kubectl kferry drain "$worker"
  eventually "the log follows the drain" $'started\nstarted' cat "$DIR/followed"
  "${plugin[@]}" stop job/study
  eventually "it stops" "" pods_of "$other" study
  "${plugin[@]}" resume job/study
  eventually "the log follows the resumption" $'started\nstarted\nstarted' cat "$DIR/followed"
  holds "she sees its Pod and the kubelet's Events" "*$other*Running*Started*" "${plugin[@]}" pods job/study

  # shellcheck disable=SC2016
  holds "she has a shell with a terminal" "*/dev/pts/*status 3*" sh -c \
    'echo "tty; exit 3" | script -qec "$0" /dev/null; echo "status $?"' "${plugin[*]} exec -it job/study -- sh"
  holds "a command reads her input" 1000000 sh -c 'head -c 1000000 /dev/zero | "$@"' sh "${plugin[@]}" exec -i job/study -- wc -c
  timeout "$PATIENCE" "${plugin[@]}" port-forward job/study :8080 >"$DIR/forwarded" &
  forwarder=$!
  eventually "the port is forwarded" "*127.0.0.1:* -> *" cat "$DIR/forwarded"
  port=$(grep -oP -m 1 '127.0.0.1:\K[0-9]+' "$DIR/forwarded")
  holds "the Pod answers there" served curl --silent --show-error --noproxy '*' "http://127.0.0.1:$port/"
  kill "$forwarder"
  holds "the manager has logged who it was" '*"system:serviceaccount:default:ada": exec of Pod study-*' daemon_logs hub

  "${plugin[@]}" exec job/study -- touch /tmp/finish
  wait "$follower"
  holds "the follower read to the end" $'started\nstarted\nstarted\nout of memory' cat "$DIR/followed"
  holds "she reads why it failed" $'started\nout of memory' "${plugin[@]}" logs job/study
  kubectl kferry uncordon "$worker"
  upgrade "$other" charts --set hubAccess.exec=false
  clear_work
}

test_fallback() {
  submit_pod wide federated 400m "echo on the hub; $UNTIL_FINISHED"
  eventually "the Pod is ungated in place" "Running $(node_of hub)" field hub pod/wide '{.status.phase} {.spec.nodeName}'
  holds "it fell back" " OnHub" dispatch_of pod/wide
  eventually "its logs are the hub's" "on the hub" kubectl kferry logs pod/wide
  finish hub pod/wide
  eventually "it succeeds" Succeeded field hub pod/wide '{.status.phase}'
  clear_work
}

test_preemption() {
  local first
  on hub apply -f - <<<"{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}"
  submit_job victim local 400m "$UNTIL_FINISHED"
  eventually "the victim runs" "* Running" pods_of hub victim
  first=$(pods_of hub victim)
  submit_job urgent federated 400m "$UNTIL_FINISHED" "kueue.x-k8s.io/priority-class: urgent"
  eventually "the urgent Job runs on the hub" 1 field hub job/urgent '{.status.ready}'
  holds "the victim was preempted" True of_workload job/victim "$(condition Preempted)"
  eventually "the victim's container has gone" "" pods_of hub victim
  finish hub job/urgent
  await_complete job/urgent
  eventually "the victim runs again, in a new Pod" "!(${first% *}) Running" pods_of hub victim
  clear_work
}
