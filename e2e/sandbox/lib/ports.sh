# shellcheck shell=bash
# Loopback ports. A sandbox takes a whole aligned block, so that its other ports keep the block
# taken while one of its servers is stopped.

readonly PORT_BLOCK=64
declare -rA PORT_OF_CLUSTER=([hub]=0 [worker-1]=10 [worker-2]=20)
declare -rA PORT_OF_SERVER=([etcd]=0 [etcd-peer]=1 [apiserver]=2 [webhook]=3 [health]=4
  [replica-webhook]=5 [replica-health]=6 [second-hub-webhook]=7 [second-hub-health]=8
  [metrics]=32 [replica-metrics]=33 [second-hub-metrics]=34)

# The block is outside the ephemeral range, where any outgoing connection could take a port.
choose_ports() {
  local low high address base
  local -A taken=()
  read -r low high < <(cat /proc/sys/net/ipv4/ip_local_port_range)
  while read -r _ address _; do
    if [[ $address == *:* ]]; then
      taken[$((16#${address##*:} / PORT_BLOCK * PORT_BLOCK))]=1
    fi
  done < <(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null)

  for base in $(seq 10240 "$PORT_BLOCK" 65472 | shuf); do
    if ((base + PORT_BLOCK <= low || base > high)) && [[ ! ${taken[$base]-} ]]; then
      echo "$base" >"$DIR/first-port"
      return
    fi
  done
  die "found no $PORT_BLOCK free ports outside the ephemeral range $low-$high"
}

# port CLUSTER SERVER
port() {
  echo $(($(<"$DIR/first-port") + ${PORT_OF_CLUSTER[$1]} + ${PORT_OF_SERVER[$2]}))
}
