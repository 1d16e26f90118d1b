#!/usr/bin/env bash
# Fills krew.yaml and flux-plugin.yaml from the archives that goreleaser left in dist/.
# It writes fluxverify.yaml and verify.yaml: krew's index and Flux's catalog name a manifest after its plugin.
#
# usage: hack/fill-manifests.sh OUTPUT_FOLDER [BASE_URL]
# shellcheck disable=SC2016 # the placeholders are meant literally
set -euo pipefail

root=$(dirname "$0")/..
output=${1:?usage: hack/fill-manifests.sh OUTPUT_FOLDER [BASE_URL]}
version=$(jq -er .version "$root/dist/metadata.json")
base_url=${2:-https://github.com/fluxverify/kubectl-fluxverify/releases/download/v$version}

# Each ${SHA256} is the checksum of the archive that the URL above it names.
fill() {
  local line checksum
  while IFS= read -r line; do
    [[ $line != '#'* ]] || continue
    line=${line//'${VERSION}'/$version}
    if [[ $line == *'${BASE_URL}'* ]]; then checksum=$(sha256sum "$root/dist/${line##*/}"); fi
    line=${line//'${BASE_URL}'/$base_url}
    if [[ $line == *'${SHA256}'* ]]; then line=${line//'${SHA256}'/${checksum%% *}}; fi
    printf '%s\n' "$line"
  done
}

mkdir -p "$output"
fill <"$root/krew.yaml" >"$output/fluxverify.yaml"
fill <"$root/flux-plugin.yaml" >"$output/verify.yaml"
