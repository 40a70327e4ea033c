# shellcheck shell=bash
# Where install-tools downloads from. Each fetch_from_* takes a tool and leaves it in $CACHE/*/bin,
# or fails so that the next is tried. They run as conditions, where `set -e` does not apply.

readonly KUBERNETES_RELEASE=v$KUBERNETES_MINOR.3 ETCD_RELEASE=v3.6.5 HELM_RELEASE=v3.19.0 KIND_RELEASE=v0.31.0
readonly KUBERNETES_URL=${KFERRY_KUBERNETES_URL:-https://dl.k8s.io/release}
readonly ETCD_URL=${KFERRY_ETCD_URL:-https://github.com/etcd-io/etcd/releases/download}
readonly HELM_URL=${KFERRY_HELM_URL:-https://get.helm.sh}
readonly KIND_URL=${KFERRY_KIND_URL:-https://github.com/kubernetes-sigs/kind/releases/download}

# keep FILE ORIGIN moves a finished download into the cache.
keep() {
  mkdir -p "$CACHE/$2/bin" && chmod 755 "$1" && mv "$1" "$CACHE/$2/bin/"
}

# The package is unpacked, because installing it would start a system service.
fetch_from_debian() {
  local -A packages=([etcd]=etcd-server [promtool]=prometheus)
  local package=${packages[$1]-}
  [[ $package ]] && command -v apt-get >/dev/null || return
  echo "Fetching $1 from Debian" >&2
  (cd "$SCRATCH" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package") &&
    dpkg-deb --extract "$SCRATCH/$package"_*.deb "$SCRATCH/deb" &&
    keep "$SCRATCH/deb/usr/bin/$1" debian
}

fetch_from_conda() {
  local conda package prefix
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return
  case $1 in
    promtool) package=prometheus ;;
    etcd) package=etcd ;;
    helm) package=kubernetes-helm ;;
    kind) package=kubernetes-kind ;;
    kubectl) package=kubernetes-client=$KUBERNETES_MINOR ;;
    *) package=kubernetes-server=$KUBERNETES_MINOR ;;
  esac
  echo "Fetching $package from conda-forge" >&2
  prefix=$CACHE/conda-${package/=/-}
  rm -rf "$prefix"
  CONDA_PKGS_DIRS=$CACHE/.conda-packages CONDA_REGISTER_ENVS=false \
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$package" >&2
}

fetch_from_release() {
  local tool=$1 platform url archive
  case $(uname -sm) in
    "Linux x86_64") platform=amd64 ;;
    "Linux aarch64") platform=arm64 ;;
    *) return 1 ;;
  esac
  case $tool in
    promtool) die "found no promtool; put the one that comes with Prometheus on PATH" ;;
    etcd)
      archive=etcd-$ETCD_RELEASE-linux-$platform
      download "$ETCD_URL/$ETCD_RELEASE/$archive.tar.gz" "$ETCD_URL/$ETCD_RELEASE/SHA256SUMS" &&
        unpack "$archive.tar.gz" "$archive/etcd"
      ;;
    helm)
      archive=helm-$HELM_RELEASE-linux-$platform.tar.gz
      download "$HELM_URL/$archive" "$HELM_URL/$archive.sha256sum" && unpack "$archive" "linux-$platform/helm"
      ;;
    kind)
      url=$KIND_URL/$KIND_RELEASE/kind-linux-$platform
      download "$url" "$url.sha256sum" && mv "$SCRATCH/${url##*/}" "$SCRATCH/kind"
      ;;
    *)
      url=$KUBERNETES_URL/$KUBERNETES_RELEASE/bin/linux/$platform/$tool
      download "$url" "$url.sha256"
      ;;
  esac && keep "$SCRATCH/$tool" release
}

# download URL CHECKSUM_URL. The checksum file holds a bare digest, or lines of digest and file name.
download() {
  local name=${1##*/} curl=(curl --fail --silent --show-error --location --retry 3 --connect-timeout 20)
  local expected actual
  echo "Fetching $1" >&2
  expected=$("${curl[@]}" "$2" | awk -v name="$name" 'NF == 1 || $2 == name { print $1 }') &&
    "${curl[@]}" --output "$SCRATCH/$name" "$1" || return
  read -r actual _ < <(sha256sum <"$SCRATCH/$name")
  [[ $actual == "$expected" ]] || die "$name does not match its published checksum"
}

# unpack ARCHIVE FOLDER/FILE
unpack() {
  tar --extract --gzip --no-same-owner --strip-components 1 --directory "$SCRATCH" --file "$SCRATCH/$1" "$2"
}
