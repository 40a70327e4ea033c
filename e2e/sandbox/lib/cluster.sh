# shellcheck shell=bash
# One Kubernetes cluster: a real control plane, and the node simulator in place of kubelets.

# Without client certificates, every user of this machine could read and write etcd.
start_etcd() {
  local cluster=$1 folder=$DIR/$1 client peer flags=()
  client=https://127.0.0.1:$(port "$cluster" etcd)
  peer=https://127.0.0.1:$(port "$cluster" etcd-peer)
  if etcd --unsafe-no-fsync --version &>/dev/null; then
    flags+=(--unsafe-no-fsync)
  fi
  # etcd refuses to start if one of its variables repeats a flag.
  unset "${!ETCD_@}"
  start_process "$cluster-etcd" etcd "${flags[@]}" --name "$cluster" --data-dir "$folder/etcd" \
    --listen-client-urls "$client" --advertise-client-urls "$client" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "$cluster=$peer" \
    --client-cert-auth --trusted-ca-file "$folder/ca.crt" \
    --cert-file "$folder/server.crt" --key-file "$folder/server.key" \
    --peer-client-cert-auth --peer-trusted-ca-file "$folder/ca.crt" \
    --peer-cert-file "$folder/server.crt" --peer-key-file "$folder/server.key" \
    --heartbeat-interval 20 --election-timeout 200
  await "$cluster-etcd" "become healthy" get_as_admin "$cluster" "$client/health"
}

# The endpoint reconciler is off because it refuses to publish a loopback address.
start_apiserver() {
  local cluster=$1 folder=$DIR/$1 port
  port=$(port "$cluster" apiserver)
  start_process "$cluster-kube-apiserver" kube-apiserver \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$port" \
    --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file "$folder/server.crt" --tls-private-key-file "$folder/server.key" \
    --client-ca-file "$folder/ca.crt" --authorization-mode RBAC \
    --proxy-client-cert-file "$folder/proxy.crt" --proxy-client-key-file "$folder/proxy.key" \
    --requestheader-client-ca-file "$folder/proxy-ca.crt" --requestheader-allowed-names front-proxy-client \
    --requestheader-username-headers X-Remote-User --requestheader-group-headers X-Remote-Group \
    --requestheader-extra-headers-prefix X-Remote-Extra- \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --etcd-servers "https://127.0.0.1:$(port "$cluster" etcd)" --etcd-cafile "$folder/ca.crt" \
    --etcd-certfile "$folder/server.crt" --etcd-keyfile "$folder/server.key" \
    --service-account-issuer "https://127.0.0.1:$port" \
    --service-account-key-file "$folder/service-accounts.key" \
    --service-account-signing-key-file "$folder/service-accounts.key" \
    ${KFERRY_SANDBOX_GATES:+--feature-gates "$KFERRY_SANDBOX_GATES"} \
    --goaway-chance "${KFERRY_SANDBOX_GOAWAY:-0}" --profiling=false
  await "$cluster-kube-apiserver" "become ready" get_as_admin "$cluster" "https://127.0.0.1:$port/readyz"
}

restart_apiserver() {
  is_running "$1-kube-apiserver" && return
  mark_daemon_log "$1" "$APISERVER_STARTING"
  start_apiserver "$1"
  mark_daemon_log "$1" "$APISERVER_READY"
}

signal_apiserver() {
  signal_process "$1-kube-apiserver" "$2" || die "$1-kube-apiserver is not running"
}

# start_component CLUSTER PROGRAM ARGUMENT...
start_component() {
  start_process "$1-$2" "$2" --leader-elect=false --secure-port 0 \
    --kube-api-qps 500 --kube-api-burst 1000 "${@:3}"
}

start_controller_manager() {
  local folder=$DIR/$1
  start_component "$1" kube-controller-manager --kubeconfig "$folder/controllers.kubeconfig" \
    --service-account-private-key-file "$folder/service-accounts.key" --root-ca-file "$folder/ca.crt" \
    --flex-volume-plugin-dir "$folder/volume-plugins" --node-monitor-period 1s
}

# The garbage collector looks for new kinds when it starts, and otherwise only every 30 s.
restart_controller_manager() {
  kill_process "$1-kube-controller-manager"
  start_controller_manager "$1"
}

start_controllers() {
  local cluster=$1 folder=$DIR/$1
  start_controller_manager "$cluster"
  start_component "$cluster" kube-scheduler --kubeconfig "$folder/admin.kubeconfig"
  start_process "$cluster-kferry-node-simulator" "$NODE_SIMULATOR" \
    --kubeconfig "$folder/admin.kubeconfig" --name "$cluster"
}

await_nodes() {
  local cluster=$1
  await "$cluster-kferry-node-simulator" "register its nodes" kube "$cluster" get node "$cluster"-node-{1,2}
  await "$cluster-kube-controller-manager" "find the nodes ready" nodes_are_untainted "$cluster"
  is_running "$cluster-kube-scheduler" || die_with_log "$cluster-kube-scheduler" "exited"
}

nodes_are_untainted() {
  local taints
  taints=$(kube "$1" get nodes -o 'jsonpath={.items[*].spec.taints[*].key}') || return
  echo "$taints"
  [[ ! $taints ]]
}

# Polling with curl costs far less than with kubectl, which counts while three clusters start.
get() {
  curl -q --silent --show-error --fail --noproxy '*' --max-time 5 --output /dev/null "$@"
}

get_as_admin() {
  local folder=$DIR/$1
  # curl reads a colon in --cert as the start of a password.
  get --cacert "$folder/ca.crt" --cert "${folder//:/\\:}/admin.crt" --key "$folder/admin.key" "$2"
}
