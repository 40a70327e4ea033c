# shellcheck shell=bash
# Bringing the whole sandbox up and down.

BIN=$(realpath -m "${KFERRY_BIN_DIR:-$ROOT/build/bin}")
NODE_SIMULATOR=$(realpath -m "${KFERRY_NODE_SIMULATOR:-$ROOT/build/e2e/kferry-node-simulator}")

check_prerequisites() {
  local program
  for program in "$BIN/kferry-manager" "$BIN/kferry-worker-agent" "$NODE_SIMULATOR"; do
    [[ -x $program ]] || die "$program is missing; 'make sandbox-programs' builds it"
  done
  [[ ! ${KFERRY_SANDBOX_CRDS-} || -d $KFERRY_SANDBOX_CRDS ]] ||
    die "KFERRY_SANDBOX_CRDS: $KFERRY_SANDBOX_CRDS is not a folder"
  "$HERE/install-tools"
}

# A stopped daemon or API server does not make a sandbox stale, as there are commands to start them.
is_up() {
  local cluster part
  [[ -e $MARKER && -e $DIR/ready ]] || return
  for cluster in "${CLUSTERS[@]}"; do
    for part in etcd kube-controller-manager kube-scheduler kferry-node-simulator; do
      is_running "$cluster-$part" || return
    done
  done
}

is_starting() {
  local starter
  { read -r starter <"$DIR/starter"; } 2>/dev/null && [[ $(process_identity "${starter%% *}") == "$starter" ]]
}

start_cluster() {
  start_etcd "$1"
  start_apiserver "$1"
  # The garbage collector looks for new kinds only every 30 s, so it starts after the CRDs exist.
  install_crds "$1"
  start_controllers "$1"
  install_daemon "$1"
  start_daemon "$1"
  await_nodes "$1"
}

# Starts everything in a folder that make_folder has made. The caller sets a trap that calls stop_all.
start_all() {
  local cluster
  local -A job
  echo "Starting ${CLUSTERS[*]} in $DIR" >&2
  process_identity $$ >"$DIR/starter"
  choose_ports
  for cluster in "${CLUSTERS[@]}"; do
    make_credentials "$cluster"
  done
  print_kubeconfig "" "${CLUSTERS[@]}" >"$DIR/kubeconfig"
  chmod 600 "$DIR/kubeconfig"

  # Job control gives each job a process group, so that stop_all also reaches its kubectl or Helm.
  set -m
  for cluster in "${CLUSTERS[@]}"; do
    start_cluster "$cluster" </dev/null 2>"$DIR/logs/$cluster-start.log" &
    job[$cluster]=$!
  done
  set +m
  for cluster in "${CLUSTERS[@]}"; do
    if ! wait "${job[$cluster]}"; then
      cat "$DIR/logs/$cluster-start.log" >&2
      die "could not start $cluster"
    fi
  done
  connect_workers
  rm "$DIR/starter"
  touch "$DIR/ready"
}

stop_all() {
  local pid
  for pid in $(jobs -rp); do
    kill -- "-$pid" 2>/dev/null || kill "$pid" 2>/dev/null || true
  done
  wait
  kill_all_processes
}

# on_exit FUNCTION calls FUNCTION with the exit status, and lets no second Ctrl-C cut that short.
on_exit() {
  CLEAN_UP=$1
  trap 'EXIT_STATUS=$?; trap "" INT TERM HUP PIPE; "$CLEAN_UP" "$EXIT_STATUS"' EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
}

abandon_start() {
  stop_all
  echo "sandbox: stopped; the logs are in $DIR/logs" >&2
}

up() {
  if is_up; then
    echo "The sandbox in $DIR is already running."
    return
  fi
  check_prerequisites
  if [[ -e $MARKER ]]; then
    down
  fi
  make_folder
  on_exit abandon_start
  start_all
  trap - EXIT
}

print_exports() {
  cat <<TEXT

The contexts are hub (current), worker-1 and worker-2. To use them in this shell:

  export KUBECONFIG=$(printf %q "$KUBECONFIG") KUBECACHEDIR=$(printf %q "$KUBECACHEDIR")
  export PATH=$(printf %q "$TOOLS:$BIN"):\$PATH
TEXT
}

down() {
  if [[ ! -e $MARKER ]]; then
    echo "There is no sandbox in $DIR."
    return
  fi
  ! is_starting || die "the sandbox in $DIR is still starting"
  kill_all_processes
  remove_folder
  echo "Removed the sandbox in $DIR."
}
