# shellcheck shell=bash
# Background processes, each known by a name such as hub-etcd.

# Pids are reused, so a process is identified by its pid, its start time and the boot.
# Fails for a process that has exited.
process_identity() {
  local stat boot fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -r boot </proc/sys/kernel/random/boot_id
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "$1 ${fields[19]} $boot"
}

is_running() {
  local recorded
  { read -r recorded <"$DIR/processes/$1.pid"; } 2>/dev/null &&
    [[ $(process_identity "${recorded%% *}") == "$recorded" ]]
}

has_exited() {
  ! is_running "$1"
}

# start_process NAME COMMAND...
start_process() {
  local name=$1
  rm -f "$DIR/processes/$name".{pid,status}
  setsid --fork "$HERE/lib/supervise" "$DIR" "$@" </dev/null >>"$DIR/logs/$name.log" 2>&1
  poll 10 test -s "$DIR/processes/$name.pid" || die_with_log "$name" "did not start"
}

# signal_process NAME SIGNAL fails if the process is not running.
signal_process() {
  local pid
  is_running "$1" && read -r pid _ <"$DIR/processes/$1.pid" && kill -s "$2" "$pid" 2>/dev/null
}

kill_process() {
  if signal_process "$1" KILL; then
    poll 10 has_exited "$1" || die "$1 survived SIGKILL"
    poll 2 test -s "$DIR/processes/$1.status" || true
  fi
  rm -f "$DIR/processes/$1.pid"
}

# The data is thrown away, so nothing needs a clean exit.
kill_all_processes() {
  local record
  touch "$DIR/closed"
  for record in "$DIR"/processes/*.pid; do
    kill_process "$(basename "$record" .pid)"
  done
}

# poll SECONDS COMMAND... repeats COMMAND until it succeeds.
poll() {
  local deadline=$((${EPOCHREALTIME//[!0-9]/} + $1 * 1000000))
  until "${@:2}"; do
    ((${EPOCHREALTIME//[!0-9]/} < deadline)) || return 1
    sleep 0.05
  done
}

# await NAME GOAL COMMAND... repeats COMMAND until it succeeds. GOAL depends on the process NAME,
# so the wait ends if that exits, and its log explains a failure.
await() {
  local name=$1 goal=$2 output deadline=$((SECONDS + ${KFERRY_SANDBOX_TIMEOUT:-120}))
  until output=$("${@:3}" 2>&1); do
    is_running "$name" || die_with_log "$name" "exited before it could $goal"
    ((SECONDS < deadline)) || die_with_log "$name" "did not $goal in time${output:+ ($output)}"
    sleep 0.2
  done
}

show_log() {
  echo "--- the end of $1.log"
  tail -n 30 "$DIR/logs/$1.log"
} >&2

die_with_log() {
  show_log "$1"
  die "$1 $2"
}
