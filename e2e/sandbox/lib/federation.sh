# shellcheck shell=bash
# What joins the clusters: the hub's access to each worker, and the example queues.

print_hub_token() {
  kube "$1" -n "$NAMESPACE" get secret kferry-hub-token -o 'jsonpath={.data.token}' | base64 -d | grep .
}

register_worker() {
  local worker=$1 kubeconfig=$DIR/$1/hub.kubeconfig
  await "$worker-kube-controller-manager" "issue the hub's token" print_hub_token "$worker"
  print_kubeconfig "$(print_hub_token "$worker")" "$worker" >"$kubeconfig"
  kube hub -n "$NAMESPACE" create secret generic "$worker" --from-file kubeconfig=/dev/stdin <"$kubeconfig" >/dev/null
  kube hub create --filename - >/dev/null <<YAML
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata:
  name: $worker
spec:
  clusterSource:
    kubeConfig: {locationType: Secret, location: $worker}
YAML
}

# await_active CLUSTER KUBECTL_GET_ARGUMENT...
await_active() {
  await "$(daemon_process "$1")" "make $2 active" is_active "$@"
}

is_active() {
  local active='.status.conditions[?(@.type=="Active")]' state
  state=$(kube "$1" get "${@:2}" -o "jsonpath={$active.status} {$active.message}") || return
  echo "$state"
  [[ $state == True* ]]
}

connect_workers() {
  local worker
  for worker in "${WORKERS[@]}"; do
    register_worker "$worker"
  done
  for worker in "${WORKERS[@]}"; do
    await_active hub "multikueuecluster/$worker"
  done
}

add_examples() {
  local cluster queues examples
  require_sandbox
  for cluster in "${CLUSTERS[@]}"; do
    queues=${cluster%-*}-queues.yaml
    cat "$HERE/examples/namespace.yaml" <(echo ---) "$HERE/examples/$queues" |
      kube "$cluster" apply --filename - >/dev/null
  done
  for cluster in "${CLUSTERS[@]}"; do
    # Pods are refused until their namespace has this account.
    await "$cluster-kube-controller-manager" "set up namespace team" kube "$cluster" -n team get serviceaccount default
    await_active "$cluster" localqueue/federated -n team
  done
  await_active hub localqueue/local -n team

  examples=$(realpath --relative-base . "$HERE/examples")
  cat <<TEXT

Namespace team has example queues. Try:

  kubectl create -f $(printf %q "$examples/job.yaml")
  kubectl -n team get workloads -o wide
  kubectl -n team get jobs,pods --context worker-1
TEXT
}
