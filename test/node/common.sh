# Shared by the scripts in this folder.
# shellcheck shell=bash disable=SC2034

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=$(dirname "$(dirname "$here")")
PATH=${FLUXVERIFY_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fluxverify}/bin:$PATH

readonly NODE_IP=10.77.0.1 GIT_PORT=8000
# The API server runs in a group of its own, so that a firewall rule can tell it from the kubelet.
readonly APISERVER_GID=6443

die() { echo "${0##*/}: $*" >&2; exit 1; }

need_node() { [[ -d ${FLUXVERIFY_NODE:-}/pki ]] || die "FLUXVERIFY_NODE names no running cluster; see $here/README.md"; }

containerd_ctl() { ctr --address "$FLUXVERIFY_NODE/containerd.sock" --namespace k8s.io "$@"; }

eventually() { # SECONDS COMMAND...
  local deadline=$((SECONDS + $1))
  shift
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.5
  done
}
