#!/usr/bin/env bash
# Faults that only someone on the node can cause. The network ones hold for a namespace's present and future pods.
#
# usage: fault.sh block-apiserver NAMESPACE  the pods have no route to the API server
#        fault.sh block-probes NAMESPACE     the node cannot reach the pods' probe ports
#        fault.sh block-proxy NAMESPACE      the API server cannot reach the pods, and the kubelet can
#        fault.sh block-git NAMESPACE        the Git server refuses the pods
#        fault.sh signal SIGNAL CONTAINER    signal a container's process, by the id in its pod's status
set -euo pipefail
# shellcheck source=test/node/common.sh
source "$(dirname "$0")/common.sh"
need_node
[[ $(ip netns identify) == "${FLUXVERIFY_NODE##*/}" ]] || die "refusing to run outside the node's network namespace"

pods=pods-${2:-}
rule() { nft "add set ip faults $pods { type ipv4_addr; }; add rule ip faults $*"; }

case ${1:-} in
  init)
    nft add table ip faults
    for hook in input output; do nft "add chain ip faults $hook { type filter hook $hook priority -10; }"; done
    ;;
  block-apiserver) rule input ip saddr "@$pods" tcp dport 6443 drop ;;
  block-probes) rule output ip daddr "@$pods" tcp dport '{ 9090, 9440 }' drop ;;
  # Only new connections: the API server's replies to the pods must still arrive.
  block-proxy) rule output meta skgid "$APISERVER_GID" ip daddr "@$pods" ct direction original drop ;;
  block-git) rule input ip saddr "@$pods" tcp dport "$GIT_PORT" reject with tcp reset ;;
  signal) containerd_ctl tasks kill --signal "$2" "${3#containerd://}" ;;
  *) die "no fault named '${1:-}'" ;;
esac
