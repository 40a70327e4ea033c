# shellcheck shell=bash
# The part of `migration` about devices, provisioning, elastic jobs and admission fair sharing, all
# of which are in use in the namespace features while Kueue is replaced.

in_features() {
  kubectl --context "$1" --namespace features "${@:2}"
}

# Before Kueue is installed, which looks for the autoscaler's kind only when it starts.
prepare_features() {
  local values=$KFERRY_SANDBOX_DIR/features-values.yaml cluster
  export KFERRY_KUEUE_CONFIG=$KFERRY_SANDBOX_DIR/features.yaml
  # Kueue stores a queue's usage only when it takes a sample.
  sed 's/1000h/5s/g' "${SELF%/*}/features.yaml" >"$KFERRY_KUEUE_CONFIG"
  { echo config: && sed 's/^/  /' "$KFERRY_KUEUE_CONFIG"; } >"$values"
  "$SANDBOX" reconfigure hub "$values"
  in_features hub create --filename - >/dev/null <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: provisioningrequests.autoscaling.x-k8s.io}
spec:
  group: autoscaling.x-k8s.io
  names: {kind: ProvisioningRequest, plural: provisioningrequests}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, subresources: {status: {}},
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
YAML
  for cluster in "${CLUSTERS[@]}"; do
    in_features "$cluster" create namespace features >/dev/null
  done
}

# print_feature_job NAME QUEUE [ANNOTATION] [MORE_POD_SPEC]
print_feature_job() {
  cat <<YAML
---
{apiVersion: batch/v1, kind: Job, metadata: {name: $1, labels: {kueue.x-k8s.io/queue-name: $2}, annotations: {${3-}}},
 spec: {completions: 100, template: {spec: {restartPolicy: Never, ${4:+$4,}
   containers: [{name: main, image: busybox, command: [sleep, "3600"], resources: {requests: {cpu: 10m}}}]}}}}
YAML
}

print_feature_queues() {
  print_object ResourceFlavor plain "{}"
  print_queue elastic 30m plain "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}"
  print_object LocalQueue "elastic-$1" "{clusterQueue: elastic}"
  [[ $1 == hub ]] || return 0
  print_queue elastic-federated 1 plain "admissionChecksStrategy: {admissionChecks: [{name: multikueue}]}"
  print_object LocalQueue elastic-worker-1 "{clusterQueue: elastic-federated}"
  print_object ProvisioningRequestConfig nodes "{provisioningClassName: queued.example.com}"
  print_object AdmissionCheck nodes "{controllerName: kueue.x-k8s.io/provisioning-request,
    parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: nodes}}"
  print_queue provisioned 1 plain "admissionChecksStrategy: {admissionChecks: [{name: nodes}]}"
  print_object LocalQueue provisioned "{clusterQueue: provisioned}"
  print_object ClusterQueue devices "{namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu, example.com/gpus],
    flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 1}, {name: example.com/gpus, nominalQuota: 3}]}]}]}"
  print_object LocalQueue devices "{clusterQueue: devices}"
  cat <<YAML
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: large.example.com}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: gpus}, spec: {driver: gpu.example.com,
  allNodes: true, pool: {name: gpus, generation: 1, resourceSliceCount: 1}, devices: [{name: a}, {name: b}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: two},
 spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: large.example.com, count: 2}}]}}}}
YAML
}

feature_pods() {
  in_features "$1" get pods --field-selector status.phase=Running \
    -o 'jsonpath={range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp}{"\n"}{end}'
}

resize() {
  in_features hub patch job "$1" --type merge -p "{\"spec\": {\"parallelism\": $2}}" >/dev/null
}

requests() {
  in_features hub get provisioningrequests -o 'jsonpath={range .items[*]}{.metadata.name} {.metadata.uid}{"\n"}{end}'
}

# provision JOB plays the autoscaler.
provision() {
  in_features hub patch provisioningrequest "$(requests | grep -o "^job-$1-[^ ]*")" --subresource status --type merge -p \
    '{"status": {"conditions": [{"type": "Provisioned", "status": "True", "reason": "Provisioned", "message": "",
      "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}' >/dev/null
}

has_past_usage() {
  local usage
  usage=$(in_features hub get localqueue elastic-hub -o 'jsonpath={.status.fairSharing}')
  [[ $usage =~ \"consumedResources\":\{\"cpu\":\"[1-9] ]] || echo "none in: $usage"
}

# Both elastic Jobs have grown once, and the hub's waits to grow again. One Job each has its nodes and
# its devices, and one each waits for them.
use_features_under_kueue() {
  local cluster elastic="kueue.x-k8s.io/elastic-job: 'true'"
  local claims="resourceClaims: [{name: gpu, resourceClaimTemplateName: two}]"
  for cluster in hub worker-1; do
    print_feature_queues "$cluster" | in_features "$cluster" apply --server-side --filename - >/dev/null
  done
  {
    print_feature_job here elastic-hub "$elastic"
    print_feature_job there elastic-worker-1 "$elastic"
    print_feature_job ready provisioned
    print_feature_job waiting provisioned
    print_feature_job devices devices "" "$claims"
  } | in_features hub create --filename - >/dev/null
  expect 2 lines requests
  provision ready
  expect 3 lines feature_pods hub
  expect 1 lines feature_pods worker-1
  print_feature_job more-devices devices "" "$claims" | in_features hub create --filename - >/dev/null
  resize here 2
  resize there 2
  expect 4 lines feature_pods hub
  expect 2 lines feature_pods worker-1
  resize here 4
  expect "1 1 1" counts hub elastic
  expect "" has_past_usage
  FEATURE_STATE=$(feature_state)
}

feature_state() {
  feature_pods hub && feature_pods worker-1 && requests
}

use_features_under_kferry() {
  expect "$FEATURE_STATE" feature_state
  expect "1 1 1" counts hub elastic
  expect "1 1 1" counts hub devices
  expect "" has_past_usage
  resize here 3
  resize there 3
  provision waiting
  expect 6 lines feature_pods hub
  expect 3 lines feature_pods worker-1
  [[ $(feature_state | grep -cxF "$FEATURE_STATE") == $(wc -l <<<"$FEATURE_STATE") ]] ||
    fail "a Pod or a ProvisioningRequest from before the migration is gone"
  in_features hub delete --all --timeout 30s jobs >/dev/null
  expect "" in_features worker-1 get jobs,workloads -o name
  expect "" in_features hub get workloads -o name
}
