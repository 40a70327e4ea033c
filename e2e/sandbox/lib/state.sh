# shellcheck shell=bash
# The sandbox's folder, and the environment that keeps kubectl and Helm inside it.
#
#   kubeconfig   admin access to all clusters
#   CLUSTER/     a cluster's keys, data and configuration
#   logs/        CLUSTER-PROGRAM.log
#   processes/   CLUSTER-PROGRAM.pid, and CLUSTER-PROGRAM.status once it has exited

# shellcheck disable=SC2034 # The other files use these.
readonly WORKERS=(worker-1 worker-2) CLUSTERS=(hub worker-1 worker-2) NAMESPACE=kueue-system
TOOLS=$(realpath -ms "${KFERRY_TOOLS_DIR:-$ROOT/build/tools/bin}")

die() {
  echo "sandbox: $*" >&2
  exit 1
}

use_folder() {
  DIR=$(realpath -m "$1")
  MARKER=$DIR/.kferry-sandbox
  # Helm's variables can name another API server, whatever the kubeconfig says.
  unset "${!HELM_@}"
  export PATH=$TOOLS:$PATH KUBECONFIG=$DIR/kubeconfig KUBECACHEDIR=$DIR/cache/kubectl KUBERC=off
  export HELM_CACHE_HOME=$DIR/cache/helm HELM_CONFIG_HOME=$DIR/cache/helm HELM_DATA_HOME=$DIR/cache/helm
}

require_sandbox() {
  [[ -e $MARKER && -e $DIR/ready ]] || die "no sandbox is running in $DIR"
}

# The marker says whether the folder itself is ours to remove, or only what is in it.
make_folder() {
  local origin=borrowed
  if [[ ! -e $DIR ]]; then
    mkdir -p "$DIR"
    origin=made
  elif [[ ! -d $DIR || -n $(ls -A "$DIR") ]]; then
    die "$DIR is neither empty nor a sandbox; set KFERRY_SANDBOX_DIR to another folder"
  fi
  chmod 700 "$DIR"
  echo "$origin" >"$MARKER"
  mkdir "$DIR/logs" "$DIR/processes" "${CLUSTERS[@]/#/"$DIR/"}"
}

remove_folder() {
  local origin
  origin=$(<"$MARKER")
  find "$DIR" -mindepth 1 -delete
  if [[ $origin == made ]]; then
    rmdir "$DIR"
  fi
}

# kube CLUSTER ARGUMENT... runs kubectl as that cluster's admin.
kube() {
  kubectl --context "$1" "${@:2}"
}
