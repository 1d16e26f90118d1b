#!/usr/bin/env bash
# Judges a pull request to examples/fleet, with no cluster, no root and no network.
#
# usage: hack/example.sh PLUGIN
set -euo pipefail
# shellcheck source=hack/show.sh
source "$(dirname "$0")/show.sh"

plugin=$(realpath "${1:?usage: hack/example.sh PLUGIN}")
examples=$(realpath "$(dirname "$0")/../examples")
clone=$(mktemp -d)
trap 'rm -rf "$clone"' EXIT

cd "$clone"
cp -R "$examples/fleet/." .
git init --quiet
git add --all
git -c user.name=example -c user.email=example@example.com commit --quiet --no-gpg-sign --no-verify --message "Add the fleet"

say "A pull request to examples/fleet bumps a chart and an image. The new chart gives its claim another name."
git apply --stat --apply "$examples/pull-request.patch"
say "Judge it for both clusters, from Git alone."
show 1 preflight --repo . --no-cluster --base HEAD --fetch=false
