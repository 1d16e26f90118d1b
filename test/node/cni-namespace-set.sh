#!/usr/bin/env bash
# A chained CNI plugin that adds each pod's address to an nftables set named after the pod's namespace.
# A rule from fault.sh thus holds from a pod's first packet, as a NetworkPolicy does.
set -euo pipefail

config=$(cat)
case $CNI_COMMAND in
  VERSION) echo '{"cniVersion": "1.0.0", "supportedVersions": ["1.0.0"]}' ;;
  ADD)
    [[ $CNI_ARGS =~ K8S_POD_NAMESPACE=([^;]+) ]]
    pods=pods-${BASH_REMATCH[1]}
    address=$(jq -r '.prevResult.ips[0].address' <<<"$config")
    nft "add set ip faults $pods { type ipv4_addr; }; add element ip faults $pods { ${address%/*} }"
    jq .prevResult <<<"$config"
    ;;
esac
