# shellcheck shell=bash
# Stock Kueue in place of a cluster's kferry daemon, so that the two can be compared.
#
# With KFERRY_KUEUE_AS_WORKER set, the hub goes on dispatching to that cluster, and Kueue also manages
# Pods and has its webhooks. Kueue on the cluster named in KFERRY_KUEUE_GATED heeds preemption gates.
# The file in KFERRY_KUEUE_CONFIG is added to the configuration of a Kueue that Helm installs.

require_kueue() {
  [[ -x ${KUEUE_BINARY-} ]] || die "KUEUE_BINARY must name Kueue's controller manager"
  [[ -d ${KUEUE_SOURCE-}/config/components/crd/bases ]] || die "KUEUE_SOURCE must name Kueue's source folder"
}

# start_kueue CLUSTER runs it with the configuration in the cluster's kueue.yaml.
start_kueue() {
  # Not every etcd that the sandbox accepts can serve streamed lists.
  KUBE_FEATURE_WatchListClient=false start_process "$1-kueue" "$(realpath "$KUEUE_BINARY")" \
    --config "$DIR/$1/kueue.yaml" --kubeconfig "$DIR/$1/admin.kubeconfig"
}

# replace_with_kueue CLUSTER [EXTRA_CONFIG_FILE]
replace_with_kueue() {
  local cluster=$1 extra=${2:-/dev/null} folder=$DIR/$1 name=$1-kueue
  require_kueue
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
  start_kueue "$cluster"
  await "$name" "become ready" get "http://127.0.0.1:$(port "$cluster" health)/readyz"
  if [[ ${KFERRY_KUEUE_AS_WORKER-} ]]; then
    print_kueue_webhooks "$cluster" | kube "$cluster" create --filename - >/dev/null
    await "$name" "serve its webhooks" kueue_webhooks_work "$cluster"
    ! hub_uses_charts_account "$cluster" || join_without_agent "$cluster"
  fi
}

hub_uses_charts_account() {
  [[ $1 != hub ]] && kube hub -n "$NAMESPACE" get secret "$1" -o 'jsonpath={.data.kubeconfig}' | base64 -d |
    cmp -s - "$DIR/$1/hub.kubeconfig"
}

# The chart's rights count on the agent to open namespaces, so the account gets those of `join`.
join_without_agent() {
  local cluster=$1 name=$1-join
  kube "$cluster" -n "$NAMESPACE" delete --ignore-not-found clusterrole/kferry-hub{,-namespace} \
    {clusterrolebinding,validatingadmissionpolicy,validatingadmissionpolicybinding}/kferry-hub \
    {role,rolebinding}/kferry-hub-fence >/dev/null
  "$BIN/kubectl-kferry" join "$cluster" --kubeconfig "$DIR/kubeconfig" --context hub --worker-context "$cluster" \
    --overwrite --wait=false >>"$DIR/logs/$name.log" 2>&1 || die_with_log "$name" "could not join $cluster"
  await "$cluster-kube-apiserver" "let its policies read LocalQueues" policies_find_no_queue "$cluster"
}

# For up to 30 s after a CRD is installed, a policy cannot take that kind as its parameter.
policies_find_no_queue() {
  local answer
  answer=$(kube "$1" -n kube-public create rolebinding kferry-hub-namespace --clusterrole view --dry-run=server 2>&1)
  echo "$answer"
  [[ $answer == *"no params found"* ]]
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
  local gated=false
  [[ $1 != "${KFERRY_KUEUE_GATED-}" ]] || gated=true
  cat <<YAML
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: $NAMESPACE
health: {healthProbeBindAddress: "127.0.0.1:$(port "$1" health)"}
webhook: {host: 127.0.0.1, port: $(port "$1" webhook), certDir: "$DIR/$1/kueue-certificates"}
metrics: {bindAddress: "0"}
featureGates: {VisibilityOnDemand: false, MultiKueueOrchestratedPreemption: $gated}
internalCertManagement: {webhookSecretName: kueue-certificates}
leaderElection: {leaderElect: false}
clientConnection: {qps: 1000, burst: 2000}
integrations: {frameworks: [batch/job${KFERRY_KUEUE_AS_WORKER:+, pod}]}
YAML
}

# What follows installs Kueue from its Helm chart, and replaces it again, by running the commands in
# docs/guides/migration.md. The functions do what a kubelet would do for the two Deployments.

# Kueue and the daemon run side by side for a while, on the same ports.
readonly KUEUE_ADDRESS=127.0.0.2

# follow_guide CLUSTER HEADING runs the commands under the heading that starts with HEADING.
follow_guide() {
  local folder=$DIR/$1 name=$1-migration commands
  commands=$(awk -v heading="$2" '
    /^```/ { fenced = !fenced; next }
    !fenced && /^#/ { sub(/^#+ /, ""); wanted = index($0, heading) == 1 }
    fenced && wanted' "$ROOT/docs/guides/migration.md")
  [[ $commands ]] || die "docs/guides/migration.md has no commands under '$2'"
  env --chdir "$ROOT" KUBECONFIG="$folder/admin.kubeconfig" DAEMON="$(daemon_program "$1")" \
    VALUES="$folder/values.yaml" KUEUE_CHART="$folder/kueue-chart" KUEUE_VALUES="$folder/kueue-values.yaml" \
    bash -euxo pipefail -c "$commands" </dev/null >>"$DIR/logs/$name.log" 2>&1 ||
    die_with_log "$name" "failed under '$2'"
}

# install_kueue CLUSTER
install_kueue() {
  local cluster=$1 folder=$DIR/$1 name=$1-kueue worker
  require_kueue
  ! is_running "$name" || die "$name is running already"
  for worker in "${WORKERS[@]}"; do
    if [[ $cluster == hub || $cluster == "$worker" ]]; then
      use_kueue_account "$worker"
    fi
  done
  helm get values "$(daemon_program "$cluster")" --kube-context "$cluster" -n "$NAMESPACE" -o yaml \
    >"$folder/values.yaml"
  prepare_kueue_chart "$cluster"

  follow_guide "$cluster" "Install Kueue"
  kube "$cluster" -n "$NAMESPACE" get configmap kueue-manager-config \
    -o 'jsonpath={.data.controller_manager_config\.yaml}' >"$folder/kueue.yaml"
  start_kueue "$cluster"
  await "$name" "issue its certificate" mount_kueue_certificate "$cluster"
  await "$name" "serve its webhooks" kueue_webhooks_work "$cluster"

  stop_daemon "$cluster"
  follow_guide "$cluster" "Uninstall kferry"
}

# Gives the hub the account that Kueue's own script makes on a worker. kferry-hub has too few rights.
use_kueue_account() {
  local worker=$1 kubeconfig=$DIR/$1/multikueue.kubeconfig
  [[ ! -e $kubeconfig ]] || return 0
  await "$worker-kube-controller-manager" "issue Kueue's token" make_kueue_account "$worker" "$kubeconfig"
  kube hub -n "$NAMESPACE" create secret generic "$worker" --from-file kubeconfig=/dev/stdin \
    --dry-run=client -o yaml <"$kubeconfig" | kube hub replace --filename - >/dev/null
}

# The script does not wait for the token.
make_kueue_account() {
  KUBECONFIG=$DIR/$1/admin.kubeconfig \
    bash "$KUEUE_SOURCE/site/static/examples/multikueue/create-multikueue-kubeconfig.sh" "$2" &&
    grep -q 'token: .' "$2" &&
    # The script leaves out the right that resizing an elastic Job takes.
    KUBECONFIG=$DIR/$1/admin.kubeconfig "$TOOLS/kubectl" patch clusterrole multikueue-sa-role --type json -p \
      '[{"op": "add", "path": "/rules/-", "value": {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["patch"]}}]'
}

# There is no Pod network, so the Service is an alias of Kueue's address, and its callers name the port.
prepare_kueue_chart() {
  local folder=$DIR/$1 chart=$DIR/$1/kueue-chart
  rm -rf "$chart" "$folder/kueue-certificates"
  cp -R "$KUEUE_SOURCE/charts/kueue" "$chart"
  mkdir "$folder/kueue-certificates"
  sed -Ei "s#^( +)path: /(convert|mutate-|validate-).*#&\n\1port: $(port "$1" webhook)#" \
    "$chart"/templates/{crd,webhook}/*.yaml
  sed -i "s/^  type: .*/  type: ExternalName\n  externalName: $KUEUE_ADDRESS/" "$chart/templates/webhook/service.yaml"
  # An APIService without a server would keep namespaces from being deleted.
  rm "$chart"/templates/visibility/apiservice*.yaml
  cat >"$folder/kueue-values.yaml" <<YAML
controllerManager: {replicas: 0}
managerConfig:
  controllerManagerConfigYaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    namespace: $NAMESPACE
    health: {healthProbeBindAddress: "$KUEUE_ADDRESS:$(port "$1" health)"}
    webhook: {host: $KUEUE_ADDRESS, port: $(port "$1" webhook), certDir: "$folder/kueue-certificates"}
    metrics: {bindAddress: "0"}
    featureGates: {VisibilityOnDemand: false}
    leaderElection: {leaderElect: true, resourceNamespace: $NAMESPACE}
    integrations: {frameworks: [batch/job, pod, deployment]}
YAML
  sed 's/^/    /' "${KFERRY_KUEUE_CONFIG:-/dev/null}" >>"$folder/kueue-values.yaml"
}

mount_kueue_certificate() {
  local file data
  for file in key crt; do
    data=$(kube "$1" -n "$NAMESPACE" get secret kueue-webhook-server-cert -o "jsonpath={.data.tls\\.$file}") &&
      [[ $data ]] && base64 -d <<<"$data" >"$DIR/$1/kueue-certificates/tls.$file" || return
  done
}

# migrate_from_kueue CLUSTER STEP
migrate_from_kueue() {
  local cluster=$1 step=$2 token
  follow_guide "$cluster" "$step. "
  case $step in
    1)
      token=$(kube "$cluster" -n "$NAMESPACE" create token "$(daemon_program "$cluster")" --duration 8760h)
      print_kubeconfig "$token" "$cluster" >"$DIR/$cluster/daemon.kubeconfig"
      start_daemon "$cluster"
      ;;
    3)
      signal_process "$cluster-kueue" TERM || die_with_log "$cluster-kueue" "was not running"
      poll 30 has_exited "$cluster-kueue" || die_with_log "$cluster-kueue" "did not exit within 30 s of SIGTERM"
      ;;
  esac
}
