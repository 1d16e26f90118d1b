#!/usr/bin/env bash
# Loads a program into the node as one or more images.
# In each, the program is called by the last part of the image's name, and finds the tag in $IMAGE_TAG.
#
# usage: image.sh PROGRAM NAME:TAG... [-- ARGUMENT...]
set -euo pipefail
# shellcheck source=test/node/common.sh
source "$(dirname "$0")/common.sh"
need_node

program=$1 images=()
shift
while (($#)) && [[ $1 != -- ]]; do images+=("$1"); shift; done
arguments=("${@:2}")

work=$(mktemp -d "$FLUXVERIFY_NODE/image-XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -m 755 "$work/rootfs" "$work/archive"

entrypoint() { local name=${1##*/}; echo "/${name%:*}"; }

# All the images share one layer, which is unpacked once.
install -m 755 "$program" "$work/rootfs/program"
for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
  install -D -m 755 "$library" "$work/rootfs$library"
done
for image in "${images[@]}"; do ln -sf program "$work/rootfs$(entrypoint "$image")"; done
tar -C "$work/rootfs" -cf "$work/archive/layer.tar" .
read -r layer _ < <(sha256sum "$work/archive/layer.tar")

for i in "${!images[@]}"; do
  jq -n --arg arch "$(dpkg --print-architecture)" --arg layer "sha256:$layer" --arg tag "${images[i]##*:}" '{
    architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
    config: {Entrypoint: $ARGS.positional, Env: ["IMAGE_TAG=" + $tag], User: "65534:65534"}
  }' --args "$(entrypoint "${images[i]}")" "${arguments[@]}" >"$work/archive/$i.json"
done
jq -n '$ARGS.positional | to_entries | map({Config: "\(.key).json", RepoTags: [.value], Layers: ["layer.tar"]})' \
  --args "${images[@]}" >"$work/archive/manifest.json"
tar -C "$work/archive" -c . | containerd_ctl images import - >/dev/null
