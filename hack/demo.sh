#!/usr/bin/env bash
# Verifies a healthy cluster and a broken one: a throwaway node where one can run, and recordings elsewhere.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly plugin=bin/demo/kubectl-fluxverify

say() { printf '\n# %s\n' "$*"; }

# show EXIT_CODE ARGUMENT... runs the plugin, and fails if it gives another verdict.
show() {
  local want=$1 got=0
  shift
  printf '$ kubectl fluxverify %s\n' "$*"
  "$plugin" "$@" || got=$?
  echo "(exit code $got)"
  ((got == want)) || { echo "demo: expected exit code $want" >&2; exit 1; }
}

live() {
  rm "$1"
  say "Bootstrap Flux, and verify it at once. No registry is used: the pods run a stand-in for Flux's controllers."
  flux install --export | test/node/flux.sh bootstrap flux-system
  show 0 --timeout 3m
  say "Break it as a faulty CNI does: the kubelet's probes no longer reach the pods."
  test/node/fault.sh block-probes flux-system
  kubectl -n flux-system delete pods --all >/dev/null
  show 1 --timeout 3m
  say "Remove the cluster."
}

replay() {
  say "This machine cannot run a node, so these are replays of recordings from a real cluster. First a healthy one."
  show 0 replay testdata/recordings/healthy.jsonl
  say "Then one whose CNI keeps the kubelet's probes from the pods."
  show 1 replay testdata/recordings/probes-blocked.jsonl
}

if (($#)); then
  live "$1"
  exit
fi

say "Build the plugin. The first time takes minutes."
go build -ldflags '-s -w' -o "$plugin" ./cmd/kubectl-fluxverify

# The live demo removes this file. That tells a node that did not start from a demo that went wrong.
not_started=$(mktemp)
trap 'rm -f "$not_started"' EXIT
say "Start a throwaway cluster."
test/node/cluster.sh with hack/demo.sh "$not_started" || { [[ -e $not_started ]] && replay; }
