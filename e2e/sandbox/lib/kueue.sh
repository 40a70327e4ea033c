# shellcheck shell=bash
# Stock Kueue in place of a cluster's kferry daemon, so that the two can be compared.
#
# With KFERRY_KUEUE_AS_WORKER set, the hub goes on dispatching to that cluster, and Kueue also manages
# Pods and has its webhooks.

# replace_with_kueue CLUSTER [EXTRA_CONFIG_FILE]
replace_with_kueue() {
  local cluster=$1 extra=${2:-/dev/null} folder=$DIR/$1 name=$1-kueue
  [[ -x ${KUEUE_BINARY-} ]] || die "KUEUE_BINARY must name Kueue's controller manager"
  [[ -d ${KUEUE_SOURCE-}/config/components/crd/bases ]] || die "KUEUE_SOURCE must name Kueue's source folder"
  [[ -r $extra && ! -d $extra ]] || die "cannot read $extra"
  ! is_running "$name" || die "$name is running already"

  stop_daemon "$cluster"
  if [[ ! ${KFERRY_KUEUE_AS_WORKER-} ]]; then
    kube hub delete multikueuecluster "$cluster" --ignore-not-found >/dev/null
  fi
  kube "$cluster" delete mutatingwebhookconfigurations,validatingwebhookconfigurations \
    "$(daemon_program "$cluster")" --ignore-not-found >/dev/null
  install_kueue_crds "$cluster"

  # Kueue fills this Secret, and then waits for the files that a kubelet would make of it.
  kube "$cluster" -n "$NAMESPACE" create secret generic kueue-certificates >/dev/null
  mkdir "$folder/kueue-certificates"
  cp "$folder/server.crt" "$folder/kueue-certificates/tls.crt"
  cp "$folder/server.key" "$folder/kueue-certificates/tls.key"

  print_kueue_config "$cluster" | cat - "$extra" >"$folder/kueue.yaml"
  # Not every etcd that the sandbox accepts can serve streamed lists.
  KUBE_FEATURE_WatchListClient=false start_process "$name" "$(realpath "$KUEUE_BINARY")" \
    --config "$folder/kueue.yaml" --kubeconfig "$folder/admin.kubeconfig"
  await "$name" "become ready" get "http://127.0.0.1:$(port "$cluster" health)/readyz"
  if [[ ${KFERRY_KUEUE_AS_WORKER-} ]]; then
    print_kueue_webhooks "$cluster" | kube "$cluster" create --filename - >/dev/null
    await "$name" "serve its webhooks" kueue_webhooks_work "$cluster"
  fi
}

# Under names that Kueue does not know, so that it leaves their caBundle alone.
print_kueue_webhooks() {
  local cluster=$1 type verb kind group version resource operations
  for type in Mutating Validating; do
    printf '%s\n' --- "apiVersion: admissionregistration.k8s.io/v1" "kind: ${type}WebhookConfiguration" \
      "metadata: {name: sandbox-kueue}" "webhooks:"
    verb=mutate operations=CREATE
    [[ $type == Mutating ]] || verb=validate operations="CREATE, UPDATE"
    for kind in batch/v1/job /v1/pod kueue.x-k8s.io/v1beta2/{workload,clusterqueue,resourceflavor}; do
      IFS=/ read -r group version resource <<<"$kind"
      cat <<YAML
  - name: $resource.kueue.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      url: https://127.0.0.1:$(port "$cluster" webhook)/$verb-${group//./-}-$version-$resource
      caBundle: $(base64 -w0 "$DIR/$cluster/ca.crt")
    rules:
      - {apiGroups: ["$group"], apiVersions: [$version], operations: [$operations], resources: [${resource}s]}
YAML
    done
  done
}

# Kueue's webhook gives a new flavor its finalizer.
kueue_webhooks_work() {
  kube "$1" create --dry-run=server --filename - -o 'jsonpath={.metadata.finalizers}' \
    <<<'{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "probe"}}' |
    grep resource-in-use
}

# Kueue does not start until it has put its CA into these kinds' conversion webhooks. With only the
# stored version left, they are never called.
install_kueue_crds() {
  local cluster=$1 kind changes
  changes='[{"op": "test", "path": "/spec/versions/0/name", "value": "v1beta1"},
    {"op": "remove", "path": "/spec/versions/0"},
    {"op": "add", "path": "/spec/conversion", "value": {"strategy": "Webhook", "webhook": {
      "conversionReviewVersions": ["v1"],
      "clientConfig": {"url": "https://127.0.0.1:'$(port "$cluster" webhook)'/convert"}}}}]'
  kube "$cluster" apply --server-side --force-conflicts \
    --filename "$KUEUE_SOURCE/config/components/crd/bases" >/dev/null
  for kind in clusterqueues cohorts localqueues multikueueclusters workloads; do
    kube "$cluster" patch crd "$kind.kueue.x-k8s.io" --type json --patch "$changes" >/dev/null
  done
  await "$cluster-kube-apiserver" "serve Kueue's CRDs" crds_are_established "$cluster"
}

# It takes over the ports of the daemon that it replaces. Its other servers are off.
print_kueue_config() {
  cat <<YAML
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: $NAMESPACE
health: {healthProbeBindAddress: "127.0.0.1:$(port "$1" health)"}
webhook: {host: 127.0.0.1, port: $(port "$1" webhook), certDir: "$DIR/$1/kueue-certificates"}
metrics: {bindAddress: "0"}
featureGates: {VisibilityOnDemand: false}
internalCertManagement: {webhookSecretName: kueue-certificates}
leaderElection: {leaderElect: false}
clientConnection: {qps: 1000, burst: 2000}
integrations: {frameworks: [batch/job${KFERRY_KUEUE_AS_WORKER:+, pod}]}
YAML
}
