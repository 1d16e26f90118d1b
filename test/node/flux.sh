#!/usr/bin/env bash
# Bootstraps Flux on the node, from the unchanged output of `flux install --export`. The pods run test/standin.
#
# usage: flux.sh bootstrap NAMESPACE <MANIFESTS  commit the manifests, apply them, and create the root sync
#        flux.sh push NAMESPACE <MANIFESTS       only commit them; prints the commit
#        flux.sh with COMMAND...                 bootstrap flux-system, wait until it works, and run the command
#
# If CLONE names a Git repository, each commit is a real one there, with the manifests in cluster.yaml.
set -euo pipefail
# shellcheck source=test/node/common.sh
source "$(dirname "$0")/common.sh"
need_node

root_sync() { # NAMESPACE
  flux create source git "$1" --namespace "$1" --url "http://$NODE_IP:$GIT_PORT/$1" --branch main --interval 2s --export
  flux create kustomization "$1" --namespace "$1" --source "$1" --path ./ --prune --interval 10m --export
}

push() { # NAMESPACE
  local repository=$FLUXVERIFY_NODE/git/$1 commit manifests
  manifests=$(cat; root_sync "$1")
  if [[ -n ${CLONE:-} ]]; then
    echo "$manifests" >"$CLONE/cluster.yaml"
    git -C "$CLONE" add cluster.yaml
    git -C "$CLONE" -c user.name=demo -c user.email=demo@example.com commit --quiet --no-gpg-sign --message "Change the cluster"
    commit=$(git -C "$CLONE" rev-parse HEAD)
  else
    commit=$(openssl rand -hex 20)
  fi
  mkdir -p "$repository"
  echo "$manifests" >"$repository/$commit.yaml"
  echo "$commit" >"$repository/HEAD.new"
  mv "$repository/HEAD.new" "$repository/HEAD"
  echo "$commit"
}

apply() { kubectl apply --server-side --force-conflicts --field-manager flux --validate=false -f - >/dev/null; }

bootstrap() { # NAMESPACE
  local manifests
  manifests=$(cat)
  push "$1" <<<"$manifests" >/dev/null
  apply <<<"$manifests"
  eventually 60 kubectl get --raw /apis/source.toolkit.fluxcd.io/v1/gitrepositories
  eventually 60 kubectl get --raw /apis/kustomize.toolkit.fluxcd.io/v1/kustomizations
  root_sync "$1" | apply
}

with() {
  flux install --export | bootstrap flux-system
  {
    kubectl -n flux-system wait --for condition=Available deployment --all --timeout 180s
    kubectl -n flux-system wait --for condition=Ready kustomization/flux-system --timeout 180s
  } >/dev/null
  "$@"
}

case ${1:-} in
  bootstrap | push | with) "$@" ;;
  *) die "usage: flux.sh bootstrap NAMESPACE | push NAMESPACE | with COMMAND..." ;;
esac
