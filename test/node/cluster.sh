#!/usr/bin/env bash
# A throwaway one-node Kubernetes cluster that needs no Docker and no registry. See README.md.
#
# usage: cluster.sh with COMMAND...  start a cluster, run the command in its network, and remove the cluster
#        cluster.sh usable           succeed if this machine can run one, or else say why not
set -euo pipefail
# shellcheck source=test/node/common.sh
source "$(dirname "$0")/common.sh"

usable() {
  [[ $(uname) == Linux ]] || die "a node needs Linux"
  ((EUID == 0)) || die "a node needs root"
  grep -qv '^0::' /proc/self/cgroup || die "a node needs cgroup v1"
  unshare --net --mount --pid --fork true 2>/dev/null || die "a node needs the right to create namespaces"
}

in_network() { ip netns exec "$network" "$@"; }

create_credentials() (
  mkdir "$FLUXVERIFY_NODE/pki"
  cd "$FLUXVERIFY_NODE/pki"
  certificate() { # NAME SUBJECT [FLAG...]
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
      -keyout "$1.key" -out "$1.crt" -subj "${@:2}" 2>>../log/openssl
  }
  local leaf=(-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE)
  certificate ca /CN=test-ca
  certificate apiserver /CN=kube-apiserver "${leaf[@]}" -addext "subjectAltName=IP:$NODE_IP,IP:10.96.0.1"
  certificate admin /O=system:masters/CN=admin "${leaf[@]}"
  openssl ecparam -name prime256v1 -genkey -noout -out service-accounts.key
  {
    kubectl config set-cluster node --server "https://$NODE_IP:6443" --certificate-authority ca.crt --embed-certs
    kubectl config set-credentials admin --client-certificate admin.crt --client-key admin.key --embed-certs
    kubectl config set-context node --cluster node --user admin
    kubectl config use-context node
  } >/dev/null
)

create_network() {
  ip netns add "$network"
  in_network ip link set lo up
  # The default route ends in a bridge with no ports, so nothing leaves the namespace.
  in_network ip link add void type bridge
  in_network ip addr add "$NODE_IP/24" dev void
  in_network ip link set void up
  in_network ip route add default dev void
  in_network sysctl -qw net.ipv4.ip_forward=1
  in_network "$here/fault.sh" init
}

flux_images() {
  local flux
  for flux in $(compgen -c flux-v | sort -u); do
    "$flux" install --export --components-extra image-reflector-controller,image-automation-controller,source-watcher
  done | awk '$1 == "image:" && $2 { print $2 }' | sort -u
}

up() {
  local images
  mkdir "$FLUXVERIFY_NODE/log"
  CGO_ENABLED=${CGO_ENABLED:-0} go build -C "$root" -ldflags '-s -w' -o "$FLUXVERIFY_NODE/standin" ./test/standin
  create_credentials
  create_network
  # A session of its own keeps Ctrl-C from the daemons, so that down finds them whole.
  in_network setsid --fork "$here/isolate.sh" "$here/daemons.sh" </dev/null &>"$FLUXVERIFY_NODE/log/node"
  eventually 60 containerd_ctl version
  "$here/image.sh" "$(command -v busybox)" node.invalid/sleep:1 -- inf
  "$here/image.sh" "$(command -v coredns)" node.invalid/coredns:1
  mapfile -t images < <(flux_images)
  "$here/image.sh" "$FLUXVERIFY_NODE/standin" "${images[@]}"
  eventually 120 in_network kubectl get --raw /readyz
  in_network kubectl apply -f "$here/coredns.yaml" >/dev/null
  in_network kubectl -n kube-system rollout status deployment/coredns --timeout 180s >/dev/null
}

down() {
  local cgroup pid
  # The node's first process leads a PID namespace: when it ends, so does every daemon and container.
  if pid=$(cat "$FLUXVERIFY_NODE/pid" 2>/dev/null) && ip netns pids "$network" | grep -x "$pid" >/dev/null; then
    kill -KILL "$pid"
  fi
  if [[ -s $FLUXVERIFY_NODE/cgroups ]]; then
    while read -r cgroup; do
      (eventually 30 find "$cgroup" -depth -type d -delete) || true
    done <"$FLUXVERIFY_NODE/cgroups"
  fi
  ip netns delete "$network" 2>/dev/null || true
  rm -rf "$FLUXVERIFY_NODE"
}

with() {
  usable
  "$root/hack/tools.sh" clients node
  FLUXVERIFY_NODE=$(mktemp -d -t fluxverify-node-XXXXXX)
  export FLUXVERIFY_NODE KUBECONFIG=$FLUXVERIFY_NODE/kubeconfig
  network=${FLUXVERIFY_NODE##*/}
  trap 'tail -n 15 "$FLUXVERIFY_NODE"/log/* >&2 || true; down' EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM
  up
  trap down EXIT
  echo "cluster.sh: a node is up after ${SECONDS}s, with its logs in $FLUXVERIFY_NODE/log" >&2
  in_network "$@"
}

case ${1:-} in
  usable | with) "$@" ;;
  *) die "usage: cluster.sh with COMMAND... | usable" ;;
esac
