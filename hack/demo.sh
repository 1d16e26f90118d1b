#!/usr/bin/env bash
# Shows a chart bump that would delete a claim, with no cluster. Then shows a pull request, a merge, and an upgrade that breaks
# one app: on a throwaway node where one can run, and from a recording elsewhere.
# To renew that recording, copy bin/demo/upgrade.jsonl to hack/demo.jsonl after a run.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=hack/show.sh
source hack/show.sh

readonly plugin=bin/demo/kubectl-fluxverify old=v2.8.3 new=v2.8.8

# commit FLUX CHECKOUT_PORT prints the repository: Flux's manifests, and the apps.
commit() {
  "flux-$1" install --export
  echo ---
  sed "s/CHECKOUT_PORT/$2/" hack/demo-apps.yaml
}

live() {
  rm "$1"
  local before=bin/demo/before.json
  export CLONE=bin/demo/fleet
  rm -rf "$CLONE"
  git init --quiet "$CLONE"
  test/node/image.sh "$(command -v busybox)" node.invalid/httpd:1
  say "Bootstrap Flux $old with two apps, and verify it at once. No registry is used: the pods run a stand-in for Flux's controllers."
  commit "$old" 8080 | test/node/flux.sh bootstrap flux-system
  show 0 --managed --timeout 3m
  say "A pull request renames a label. The file is valid, and only the live Deployment makes it wrong."
  sed -i 's/{app: storefront}/{name: storefront}/' "$CLONE/cluster.yaml"
  show 1 preflight --repo "$CLONE"
  say "Merge another, which moves an app to a new port. That needs no baseline."
  commit "$old" 8081 | test/node/flux.sh push flux-system
  show 0 --repo "$CLONE" --since HEAD~1 --timeout 3m
  say "Save what works."
  show 0 baseline "$before"
  say "Push the upgrade to $new. The same commit gives one app a port that it cannot open."
  commit "$new" 80800 | test/node/flux.sh push flux-system
  show 1 --baseline "$before" --expect-version "$new" --timeout 3m --record bin/demo/upgrade.jsonl
  say "Remove the cluster."
}

replay() {
  say "This machine cannot run a node, so these are replays. First a healthy cluster with the real Flux controllers."
  show 0 replay testdata/recordings/healthy.jsonl
  say "Then the preflight of a pull request that renames a label and drops a claim, and the check of a merge."
  show 1 replay testdata/recordings/pull-request.jsonl
  show 0 replay testdata/recordings/healthy-merge.jsonl
  say "Then this demo's own upgrade from Flux $old to $new, whose commit also breaks one of two apps."
  show 1 replay hack/demo.jsonl
}

if (($#)); then
  live "$1"
  exit
fi

say "Build the plugin. The first time takes minutes."
go build -ldflags '-s -w' -o "$plugin" ./cmd/kubectl-fluxverify
hack/example.sh "$plugin"

# The live demo removes this file. That tells a node that did not start from a demo that went wrong.
not_started=$(mktemp)
trap 'rm -f "$not_started"' EXIT
say "Start a throwaway cluster."
test/node/cluster.sh with hack/demo.sh "$not_started" || { [[ -e $not_started ]] && replay; }
