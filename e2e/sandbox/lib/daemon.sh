# shellcheck shell=bash
# A cluster's kferry daemon: installed from its chart, run outside the cluster under the chart's account.
#
# An optional ROLE names another process beside it: "replica" for a second one of the same daemon,
# or "second-hub" for a manager in a worker's cluster.

readonly APISERVER_STARTING="sandbox: the API server is starting"
readonly APISERVER_READY="sandbox: the API server is ready"

# daemon_program CLUSTER [ROLE]
daemon_program() {
  if [[ $1 == hub || ${2-} == second-hub ]]; then echo kferry-manager; else echo kferry-worker-agent; fi
}

# daemon_process CLUSTER [ROLE]
daemon_process() {
  echo "$1-${2:-$(daemon_program "$1")}"
}

# install_chart CLUSTER CHART HELM_ARGUMENT...
install_chart() {
  local name=$1-helm
  helm install "$2" "$ROOT/charts/$2" --kube-context "$1" --namespace "$NAMESPACE" --create-namespace "${@:3}" \
    >>"$DIR/logs/$name.log" 2>&1 || die_with_log "$name" "could not install $2"
}

install_crds() {
  local cluster=$1
  if [[ ${KFERRY_SANDBOX_CRDS-} ]]; then
    kube "$cluster" apply --server-side --filename "$KFERRY_SANDBOX_CRDS" >/dev/null
    install_chart "$cluster" kferry-crds --set kueue.enabled=false
  else
    install_chart "$cluster" kferry-crds
  fi
  await "$cluster-kube-apiserver" "serve the CRDs" crds_are_established "$cluster"
}

crds_are_established() {
  local states
  states=$(kube "$1" get crds --no-headers \
    -o 'custom-columns=ESTABLISHED:.status.conditions[?(@.type=="Established")].status') &&
    [[ $(sort -u <<<"$states") == True ]]
}

# print_own_values CLUSTER [ROLE] gives what a chart needs for a daemon outside the cluster.
print_own_values() {
  local cluster=$1 prefix=${2:+$2-}
  cat <<YAML
external:
  webhookURL: https://127.0.0.1:$(port "$cluster" "${prefix}webhook")
  api: true
config:
  webhook: {host: 127.0.0.1, port: $(port "$cluster" "${prefix}webhook")}
  health: {healthProbeBindAddress: "127.0.0.1:$(port "$cluster" "${prefix}health")"}
  metrics: {bindAddress: "127.0.0.1:$(port "$cluster" "${prefix}metrics")"}
YAML
  [[ $(daemon_program "$@") != kferry-manager ]] || return 0
  # An agent may be restarted with descheduling on, and its roles stay as they are then.
  echo "rbac: {evictPods: true}"
  # A second hub may share the first one's account, under the origin east.
  echo "hubAccess: {origins: [multikueue, east]}"
}

# save_chart_config CLUSTER [ROLE]
save_chart_config() {
  kube "$1" -n "$NAMESPACE" get configmap "$(daemon_program "$@")" -o 'jsonpath={.data.config\.yaml}' \
    >"$DIR/$1/${2:+$2-}chart-config.yaml"
}

# install_daemon CLUSTER [ROLE]
install_daemon() {
  local cluster=$1 prefix=${2:+$2-} folder=$DIR/$1 program token
  program=$(daemon_program "$@")
  print_own_values "$@" >"$folder/${prefix}values.yaml"
  install_chart "$cluster" "$program" --values "$folder/${prefix}values.yaml"
  save_chart_config "$@"
  token=$(kube "$cluster" -n "$NAMESPACE" create token "$program" --duration 8760h)
  print_kubeconfig "$token" "$cluster" >"$folder/${prefix}daemon.kubeconfig"
  # Later starts run the same program, whatever KFERRY_BIN_DIR is by then.
  if [[ $prefix ]]; then
    ln -sf "$DIR/hub/$program" "$folder/$program"
  else
    ln -s "$BIN/$program" "$folder/$program"
  fi
}

# A replica has the daemon's account and configuration, and ports of its own. The webhooks stay
# registered at the daemon's.
install_replica() {
  local cluster=$1 folder=$DIR/$1 server changes=()
  for server in webhook health metrics; do
    changes+=(-e "s/\\b$(port "$cluster" "$server")\\b/$(port "$cluster" "replica-$server")/")
  done
  sed "${changes[@]}" "$folder/chart-config.yaml" >"$folder/replica-chart-config.yaml"
  cp "$folder/daemon.kubeconfig" "$folder/replica-daemon.kubeconfig"
}

# start_daemon CLUSTER [EXTRA_CONFIG_FILE [ROLE]]
start_daemon() {
  local cluster=$1 extra=${2:-/dev/null} role=${3-} files=$DIR/$1/${3:+$3-} name
  name=$(daemon_process "$cluster" "$role")
  is_running "$name" && return
  [[ -r $extra && ! -d $extra ]] || die "cannot read $extra"
  case $role in
    replica) install_replica "$cluster" ;;
    second-hub) [[ -e ${files}chart-config.yaml ]] || install_daemon "$cluster" "$role" ;;
  esac
  cat "${files}chart-config.yaml" "$extra" >"${files}config.yaml"
  start_process "$name" "$DIR/$cluster/$(daemon_program "$cluster" "$role")" \
    --config "${files}config.yaml" --kubeconfig "${files}daemon.kubeconfig" --namespace "$NAMESPACE"
  await "$name" "become ready" get "http://127.0.0.1:$(port "$cluster" "${role:+$role-}health")/readyz"
}

# reconfigure CLUSTER [VALUES_FILE]
# The daemon stops first, as it may be about to lose rights. The chart renders neither the webhook's
# certificate nor its caBundle, so both outlast the upgrade. A test that has changed one of the
# chart's fields still owns it after changing it back, hence the force.
reconfigure() {
  local cluster=$1 extra=${2:-/dev/null} program upgraded=true
  program=$(daemon_program "$cluster")
  [[ -r $extra && ! -d $extra ]] || die "cannot read $extra"
  has_exited "$cluster-kueue" || die "$cluster runs Kueue"
  stop_daemon "$cluster"
  helm upgrade "$program" "$ROOT/charts/$program" --kube-context "$cluster" --namespace "$NAMESPACE" \
    --reset-values --values "$DIR/$cluster/values.yaml" --values "$extra" --history-max 2 --force-conflicts \
    >>"$DIR/logs/$cluster-helm.log" 2>&1 || upgraded=false
  save_chart_config "$cluster"
  if ! (start_daemon "$cluster"); then
    # It refused these values, which the next reconfiguration must not take for a crash.
    kill_process "$(daemon_process "$cluster")"
    exit 1
  fi
  $upgraded || die_with_log "$cluster-helm" "could not upgrade $program"
}

# upgrade_daemon CLUSTER does what its Deployment would after `helm upgrade`.
upgrade_daemon() {
  local cluster=$1 program
  program=$(daemon_program "$cluster")
  [[ -x $BIN/$program ]] || die "$BIN/$program is missing; 'make sandbox-programs' builds it"
  save_chart_config "$cluster"
  stop_daemon "$cluster"
  ln -sf "$BIN/$program" "$DIR/$cluster/$program"
  start_daemon "$cluster"
}

# Its webhooks would refuse the cluster's work if they stayed.
remove_second_hub() {
  local cluster=$1 config=$DIR/$1/second-hub-chart-config.yaml
  if [[ -e $config ]]; then
    helm uninstall kferry-manager --kube-context "$cluster" --namespace "$NAMESPACE" \
      >>"$DIR/logs/$cluster-helm.log" 2>&1 || die_with_log "$cluster-helm" "could not uninstall kferry-manager"
    rm "$config"
  fi
}

# signal_daemon SIGNAL CLUSTER [ROLE]
signal_daemon() {
  local name
  name=$(daemon_process "${@:2}")
  signal_process "$name" "$1" || die "$name is not running"
}

# stop_daemon CLUSTER [ROLE] also fails for a daemon that has crashed since it was started.
stop_daemon() {
  local name record status
  name=$(daemon_process "$@")
  record=$DIR/processes/$name
  [[ -e $record.pid ]] || return 0
  signal_process "$name" TERM || true
  signal_process "$name" CONT || true
  if ! poll 10 test -s "$record.status"; then
    kill_process "$name"
    die_with_log "$name" "did not exit within 10 s of SIGTERM"
  fi
  status=$(<"$record.status")
  rm "$record.pid"
  ((status == 0)) || die_with_log "$name" "exited with status $status"
}

mark_daemon_log() {
  echo "$2" >>"$DIR/logs/$(daemon_process "$1").log"
}

# print_daemon_faults CLUSTER [ROLE]
# Prints the log lines that show a right missing from the chart, or a sanitizer's report.
# An API server that is starting forbids everything until it has read the roles, so that does not count.
print_daemon_faults() {
  awk -v account="system:serviceaccount:$NAMESPACE:$(daemon_program "$@")" \
    -v starting="$APISERVER_STARTING" -v ready="$APISERVER_READY" '
      $0 == starting { excused = 1 }
      $0 == ready { excused = 0 }
      !excused && tolower($0) ~ /forbidden/ && index($0, account) || /Sanitizer:|: runtime error: / {
        if (++found <= 10) print
      }
    ' "$DIR/logs/$(daemon_process "$@").log"
}
