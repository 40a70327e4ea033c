# shellcheck shell=bash
# Running one command against a sandbox of its own.

KEPT_LOGS=$(realpath -m "${KFERRY_E2E_LOGS:-$ROOT/build/e2e-logs}")

run() {
  command -v "$1" >/dev/null || die "cannot run $1"
  check_prerequisites
  use_folder "$(mktemp -d -t kferry-sandbox.XXXXXX)"
  make_folder
  on_exit finish_run
  start_all

  # Bash delays traps until a foreground command ends, and has a background one ignore Ctrl-C.
  env --default-signal=INT,QUIT PATH="$TOOLS:$BIN:$PATH" KFERRY_SANDBOX_DIR="$DIR" \
    KFERRY_E2E_KUBECONFIG="$DIR/kubeconfig" KFERRY_E2E_CONTROL="$SELF" "$@" <&0 &
  local status=0 cluster role
  wait $! || status=$?

  for cluster in "${CLUSTERS[@]}"; do
    if ((status != 0)); then
      show_log "$(daemon_process "$cluster")"
    fi
  done
  for cluster in "${CLUSTERS[@]}"; do
    for role in replica second-hub ""; do
      [[ -e $DIR/logs/$(daemon_process "$cluster" "$role").log ]] || continue
      check_daemon "$cluster" "$role" || ((status != 0)) || status=1
    done
  done
  exit "$status"
}

# check_daemon CLUSTER ROLE
# The daemon is stopped first because LeakSanitizer reports at exit.
check_daemon() {
  local status=0 faults
  (stop_daemon "$@") || status=1
  faults=$(print_daemon_faults "$@")
  if [[ $faults ]]; then
    printf 'sandbox: %s lacked a right or upset a sanitizer:\n%s\n' "$(daemon_process "$@")" "$faults" >&2
    status=1
  fi
  return "$status"
}

# finish_run STATUS
finish_run() {
  stop_all
  if mkdir -p "$KEPT_LOGS" && cp -R "$DIR/logs/." "$KEPT_LOGS" && (($1 != 0)); then
    echo "sandbox: the logs are in $KEPT_LOGS" >&2
  fi
  remove_folder
  rmdir "$DIR"
}
