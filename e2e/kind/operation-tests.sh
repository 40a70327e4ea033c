# shellcheck shell=bash
# What an operator does to a running installation, and what befalls one.

# fill EXAMPLE PLACEHOLDER=VALUE...
fill() {
  local text pair
  text=$(<"kubeconfigs/examples/$1")
  for pair in "${@:2}"; do text=${text//"<${pair%%=*}>"/"${pair#*=}"}; done
  echo "$text"
}

# rights_of ACCOUNT NAMESPACE prints a line for each resource and verb.
rights_of() {
  on worker-1 auth can-i --list -n "$2" --as "system:serviceaccount:kueue-system:$1" |
    awk -F '[][]' '{ sub(/ +$/, "", $1); for (i = split($6, verbs, " "); i > 0; i--) print $1, verbs[i] }' | sort -u
}

test_examples() {
  local address secret=(worker-1 secret/kferry-remote-token)
  on worker-1 apply -f kubeconfigs/examples/worker-rbac.yaml
  holds "the account may create Jobs" "*jobs.batch create*" rights_of kferry-remote default
  diff <(rights_of kferry-hub kueue-system) <(rights_of kferry-remote kueue-system) ||
    die "worker-rbac.yaml differs from the chart's kferry-hub"
  eventually "the token is issued" "?*" field "${secret[@]}" '{.data.token}' -n kueue-system
  address=$(field worker-1 nodes '{.items[0].status.addresses[?(@.type=="InternalIP")].address}')
  fill hub-secret.yaml WORKER=by-hand "SERVER=$address:6443" \
    "BASE64_CA=$(field "${secret[@]}" '{.data.ca\.crt}' -n kueue-system)" \
    "TOKEN=$(field "${secret[@]}" '{.data.token}' -n kueue-system | base64 -d)" >"$DIR/hub-secret.yaml"
  on hub apply -f "$DIR/hub-secret.yaml"
  eventually "the hub connects" True field hub multikueuecluster/by-hand "$(condition Active)"
  on hub delete -f "$DIR/hub-secret.yaml"
  on worker-1 delete --ignore-not-found -f kubeconfigs/examples/worker-rbac.yaml
}

leader_of() {
  field "$1" lease/c1f6bfd2.kueue.x-k8s.io '{.spec.holderIdentity}' -n kueue-system | cut -d _ -f 1
}

test_metrics() {
  local name=kferry-manager-webhook.kueue-system.svc port scrape
  on hub create clusterrolebinding scraper --clusterrole kferry-manager-metrics-reader --serviceaccount default:default
  field hub secret/kferry-manager-webhook-cert '{.data.ca\.crt}' -n kueue-system | base64 -d >"$DIR/ca.crt"
  kubectl --context kind-kferry-hub -n kueue-system port-forward "pod/$(leader_of hub)" :metrics >"$DIR/forward" &
  trap 'kill $!' EXIT
  eventually "the port is forwarded" "*127.0.0.1:* -> *" cat "$DIR/forward"
  port=$(grep -oP -m 1 '127.0.0.1:\K[0-9]+' "$DIR/forward")
  scrape=(curl --silent --show-error --noproxy '*' --cacert "$DIR/ca.crt" --resolve "$name:$port:127.0.0.1")
  eventually "a reader is served" '*kueue_admitted_workloads_total{*cluster_queue="federated"*' \
    "${scrape[@]}" --oauth2-bearer "$(on hub create token default)" "https://$name:$port/metrics"
  holds "the Service leads to both replicas" "8443 true true" field hub endpointslices \
    '{.items[0].ports[0].port} {.items[0].endpoints[*].conditions.ready}' \
    -n kueue-system -l kubernetes.io/service-name=kferry-manager-metrics
  on hub delete clusterrolebinding scraper
}

# outlasts COMMAND... runs the command while a Job runs, whose Pod must stay the same. Every cluster's
# webhook must answer throughout, and new work must run afterwards.
outlasts() {
  local worker before prober cluster
  submit_job steady federated 100m "$UNTIL_FINISHED"
  worker=$(await_worker job/steady)
  before=$(pods_of "$worker" steady)
  touch "$DIR/probing"
  trap 'rm -f "$DIR/probing"' EXIT
  while [[ -e $DIR/probing ]]; do
    for cluster in "${CLUSTERS[@]}"; do try_webhook "$cluster"; done
    sleep 0.2
  done &
  prober=$!
  "$@" "$worker"
  rm "$DIR/probing"
  wait "$prober" || die "a webhook failed meanwhile"
  submit_job later federated 100m true
  await_complete job/later
  holds "the Job's Pod is undisturbed" "$before" pods_of "$worker" steady
  finish "$worker" job/steady
  await_complete job/steady
  clear_work
}

# The daemon has two Pods, both ready, with no restart and no right that they lack.
await_replicas() {
  eventually "$1 has two ready replicas" "true 0;true 0;" field "$1" pods \
    '{range .items[*]}{.status.containerStatuses[0].ready} {.status.containerStatuses[0].restartCount};{end}' \
    -n kueue-system -l app.kubernetes.io/part-of=kferry
  daemon_logs "$1" >"$DIR/daemon.log"
  ! grep -i "forbidden.*serviceaccount:kueue-system:$(daemon_of "$1")" "$DIR/daemon.log" || die "$1's daemon lacks a right"
}

delete_leaders() {
  local cluster
  local -A leader
  for cluster in hub "$1"; do
    holds "the budget allows one disruption" 1 \
      field "$cluster" "poddisruptionbudget/$(daemon_of "$cluster")" '{.status.disruptionsAllowed}' -n kueue-system
    leader[$cluster]=$(leader_of "$cluster")
    on "$cluster" -n kueue-system delete pod "${leader[$cluster]}" --wait=false
  done
  for cluster in hub "$1"; do
    eventually "another leads on $cluster" "!(${leader[$cluster]}|)" leader_of "$cluster"
    await_replicas "$cluster"
  done
}

test_deleted_leader() {
  outlasts delete_leaders
}

# To another tag of the image and another configuration, with the charts of the archive.
upgrade_all() {
  local cluster tag=next-$RANDOM charts=("$DIR"/package/kferry-*/share/kferry/charts) upgrades=() pid
  for cluster in "${CLUSTERS[@]}"; do
    "$ENGINE" exec "$(node_of "$cluster")" ctr --namespace k8s.io images tag \
      "$(field "$cluster" "deployment/$(daemon_of "$cluster")" '{..image}' -n kueue-system)" "localhost/kferry:$tag"
    {
      helm upgrade kferry-crds "${charts[0]}/kferry-crds" --kube-context "kind-kferry-$cluster" -n kueue-system
      upgrade "$cluster" "${charts[0]}" --wait --set "image.tag=$tag,config.multiKueue.gcInterval=2m"
    } &
    upgrades+=($!)
  done
  for pid in "${upgrades[@]}"; do wait "$pid"; done
  for cluster in "${CLUSTERS[@]}"; do
    await_replicas "$cluster"
    holds "$cluster runs the new image" "*:$tag *:$tag" \
      field "$cluster" pods '{.items[*].spec.containers[0].image}' -n kueue-system -l app.kubernetes.io/part-of=kferry
  done
}

test_upgrade() {
  rm -rf "$DIR/package"
  cpack --config build/CPackConfig.cmake -B "$DIR/package"
  tar -C "$DIR/package" -xf "$DIR"/package/kferry-*.tar.gz
  outlasts upgrade_all
}

# Does cert-manager's part for the chart's Certificate, with a new authority each time.
issue_certificate() {
  local certificate=(worker-2 certificate/kferry-worker-agent-webhook) names
  names=$(field "${certificate[@]}" '{range .spec.dnsNames[*]}DNS:{@},{end}' -n kueue-system)
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=kferry \
    -addext "subjectAltName=${names%,}" -keyout "$DIR/tls.key" -out "$DIR/tls.crt"
  on worker-2 -n kueue-system create secret generic --type kubernetes.io/tls --dry-run=client -o yaml \
    "$(field "${certificate[@]}" '{.spec.secretName}' -n kueue-system)" \
    --from-file "$DIR/tls.key,$DIR/tls.crt,ca.crt=$DIR/tls.crt" | on worker-2 apply -f -
  eventually "the caBundle follows" "$(base64 -w 0 "$DIR/tls.crt")" \
    field worker-2 mutatingwebhookconfiguration/kferry-worker-agent '{.webhooks[0].clientConfig.caBundle}'
  await_replicas worker-2
  eventually "the webhook serves it" "" try_webhook worker-2
}

test_cert_manager() {
  local kind
  for kind in Issuer Certificate; do
    on worker-2 apply -f - <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ${kind,}s.cert-manager.io}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {kind: $kind, plural: ${kind,}s}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
YAML
  done
  on worker-2 wait --for condition=Established crd/{issuers,certificates}.cert-manager.io
  upgrade worker-2 charts --set certManager.enabled=true
  issue_certificate
  issue_certificate
}

# The worker stays down.
test_stopped_worker() {
  local lost other
  upgrade hub charts --set policy.workerLostTimeout=3s
  submit_job survivor federated 100m "$UNTIL_FINISHED"
  lost=$(await_worker job/survivor)
  other=$(printf '%s\n' "${WORKERS[@]}" | grep -vx "$lost")
  "$ENGINE" kill "$(node_of "$lost")"
  eventually "the Job waits" " WorkerLost" dispatch_of job/survivor
  holds "the worker is reported" False field hub "multikueuecluster/$lost" "$(condition Active)"
  holds "it has not started elsewhere" "" pods_of "$other" survivor
  kubectl kferry abandon "$lost" --yes
  eventually "the Job moves" "* Running" pods_of "$other" survivor
  finish "$other" job/survivor
  await_complete job/survivor
  clear_work "$other"
}

test_uninstall() {
  local before
  submit_job running local 400m "$UNTIL_FINISHED"
  eventually "a Job runs" "* Running" pods_of hub running
  before=$(pods_of hub running)
  submit_pod started local 10m "$UNTIL_FINISHED"
  eventually "a Pod runs" Running field hub pod/started '{.status.phase}'
  submit_job suspended local 110m true
  follow_guide "Stop dispatching"
  submit_pod gated federated 10m true
  eventually "the Pod waits" "?*" of_workload pod/gated '{.metadata.name}'

  follow_guide "Remove the daemon"
  holds "no webhook is left" "" on hub get mutatingwebhookconfigurations -o name
  holds "no APIService is left" "" on hub get apiservices -l app.kubernetes.io/part-of=kferry -o name
  submit_pod unqueued federated 10m true
  eventually "a new Pod runs, label and all" Succeeded field hub pod/unqueued '{.status.phase}'
  holds "a Pod is still held" SchedulingGated field hub pod/gated "$(condition PodScheduled reason)"
  holds "a Job is still held" true field hub job/suspended '{.spec.suspend}'

  follow_guide "Release held work"
  eventually "the gated Pod runs" Succeeded field hub pod/gated '{.status.phase}'
  await_complete job/suspended
  follow_guide "Remove the API"
  holds "the running Job is undisturbed" "$before" pods_of hub running
  on hub delete jobs,pods -l test=kind --timeout "${PATIENCE}s"
}
