#!/usr/bin/env bash
# Installs the programs that a make target needs. Running it again costs nothing.
#
# usage: hack/tools.sh GROUP...
#   control-plane  kube-apiserver and etcd; prints their folder, for KUBEBUILDER_ASSETS
#   oldest         the same for the oldest Kubernetes that is supported
#   old-apiserver  kube-apiserver-v1.24, which still serves APIs that later releases removed
#   clients        kubectl, flux, and the older flux that upgrades start from
#   helm           helm, which the benchmark compares with
#   node           the rest of a cluster; installs Debian packages, so it needs root
#   lint           golangci-lint, actionlint and shellcheck
#   release        goreleaser, krew and krew's manifest validator
#
# Programs land in $FLUXVERIFY_TOOLS/bin, which the Makefile puts first on PATH.
set -euo pipefail

readonly KUBERNETES=1.34.3 OLDEST_KUBERNETES=1.25.3 OLD_KUBERNETES=1.24.3 FLUX=2.8.8 PREVIOUS_FLUX=2.8.3 HELM=4.2.0 KREW=v0.4.3
readonly tools=${FLUXVERIFY_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fluxverify}
readonly bin=$tools/bin

die() { echo "tools: $*" >&2; exit 1; }
have() { type -P "$1" >/dev/null; }
conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# conda_install PACKAGE=VERSION prints the folder of the package's programs.
conda_install() {
  local prefix=$tools/conda/${1/=/-} client
  if [[ ! -e $prefix/.complete ]]; then
    client=$(conda_client) || return
    echo "tools: installing $1 from conda-forge" >&2
    rm -rf "$prefix"
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$1" >&2 || return
    touch "$prefix/.complete"
  fi
  echo "$prefix/bin"
}

# provide PACKAGE=VERSION PROGRAM... prefers the pinned version, and falls back on the user's own.
provide() {
  local package=$1 folder program
  shift
  if folder=$(conda_install "$package"); then
    for program; do link "$folder/$program" "$bin/$program"; done
    return
  fi
  for program; do
    have "$program" || die "$program is missing: put it on PATH (conda-forge's $package is tested), or install micromamba"
  done
}

# link leaves a correct link alone, as another make may be running the program.
link() { [[ $1 -ef $2 ]] || ln -sf "$1" "$2"; }

control_plane() {
  local assets=${KUBEBUILDER_ASSETS:-} apiserver etcd
  if [[ -n $assets ]]; then
    [[ -x $assets/kube-apiserver && -x $assets/etcd ]] ||
      die "KUBEBUILDER_ASSETS=$assets does not hold both kube-apiserver and etcd"
  elif apiserver=$(locate kube-apiserver "kubernetes-server=$KUBERNETES") && etcd=$(locate etcd etcd=3.4.16); then
    assets=$tools/control-plane
    mkdir -p "$assets"
    link "$apiserver" "$assets/kube-apiserver"
    link "$etcd" "$assets/etcd"
  else
    assets=$(envtest "$KUBERNETES") ||
      die "found no kube-apiserver and etcd: set KUBEBUILDER_ASSETS, put them on PATH, or install micromamba"
  fi
  echo "$assets"
}

oldest() {
  local assets=$tools/oldest-control-plane current folder
  current=$(control_plane)
  folder=$(conda_install "kubernetes-server=$OLDEST_KUBERNETES" || envtest "$OLDEST_KUBERNETES") ||
    die "found no kube-apiserver $OLDEST_KUBERNETES: install micromamba"
  mkdir -p "$assets"
  link "$folder/kube-apiserver" "$assets/kube-apiserver"
  link "$current/etcd" "$assets/etcd"
  echo "$assets"
}

old_apiserver() {
  local program=kube-apiserver-v${OLD_KUBERNETES%.*} folder
  have "$program" && return
  folder=$(conda_install "kubernetes-server=$OLD_KUBERNETES" || envtest "$OLD_KUBERNETES") ||
    die "put kube-apiserver $OLD_KUBERNETES on PATH under the name $program, or install micromamba"
  link "$folder/kube-apiserver" "$bin/$program"
}

# envtest VERSION prints the folder of controller-runtime's control plane for that minor.
envtest() {
  have setup-envtest || go_install setup-envtest sigs.k8s.io/controller-runtime/tools/setup-envtest@release-0.22
  setup-envtest use "${1%.*}.x" --bin-dir "$tools/envtest" --print path
}

# locate PROGRAM PACKAGE=VERSION prints the system's copy of the program, or else conda-forge's.
locate() {
  local folder
  command -v "$1" || { folder=$(conda_install "$2") && echo "$folder/$1"; }
}

clients() {
  local folder
  provide "kubernetes-client=$KUBERNETES" kubectl
  # Tests name the release whose manifests they want, so no other flux will do.
  for version in "$PREVIOUS_FLUX" "$FLUX"; do
    if folder=$(conda_install "flux=$version"); then link "$folder/flux" "$bin/flux-v$version"; fi
    have "flux-v$version" || die "put flux $version on PATH under the name flux-v$version, or install micromamba"
  done
  link "$(command -v "flux-v$FLUX")" "$bin/flux"
}

helm() { provide "kubernetes-helm=$HELM" helm; }

node() {
  provide "kubernetes-server=$KUBERNETES" kube-apiserver kube-controller-manager kube-scheduler
  provide "kubernetes-node=$KUBERNETES" kubelet kube-proxy
  provide coredns=1.8.4 coredns

  # Only what is missing: a machine with Docker has its own containerd and runc, which Debian's would remove.
  local missing=() need
  for need in etcd:etcd-server containerd:containerd runc:runc /usr/lib/cni/ptp:containernetworking-plugins \
    iptables:iptables nft:nftables conntrack:conntrack ip:iproute2 jq:jq openssl:openssl busybox:busybox-static; do
    have "${need%:*}" || missing+=("${need#*:}")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)) || ! have apt-get; then die "install these packages: ${missing[*]}"; fi
  echo "tools: installing ${missing[*]}" >&2
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

lint() {
  provide golangci-lint=2.12.2 golangci-lint
  provide actionlint=1.7.12 actionlint
  provide shellcheck=0.11.0 shellcheck
}

release() {
  provide goreleaser=2.11.2 goreleaser
  go_install krew "sigs.k8s.io/krew/cmd/krew@$KREW"
  go_install validate-krew-manifest "sigs.k8s.io/krew/cmd/validate-krew-manifest@$KREW"
}

go_install() { # PROGRAM PACKAGE@VERSION
  [[ -x $bin/$1 ]] || GOBIN=$bin go install "$2" >&2
}

(($#)) || die "usage: hack/tools.sh control-plane|oldest|old-apiserver|clients|helm|node|lint|release..."
mkdir -p "$bin"
PATH=$bin:$PATH
for group; do
  case $group in
    control-plane | oldest | old-apiserver | clients | helm | node | lint | release) "${group/-/_}" ;;
    *) die "no group named $group" ;;
  esac
done
