#!/usr/bin/env bash
# Builds a snapshot release, installs it in each supported way, and has each install verify a test cluster.
# It publishes nothing, and builds no image. `go install` gets the last commit, and not the work tree.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly module=github.com/fluxverify/kubectl-fluxverify source_tag=v0.0.1

step() { printf '\n== %s\n' "$*"; }

# prints TEXT COMMAND... requires that the command succeeds, and has the text in its output.
prints() {
  local output
  output=$("${@:2}")
  [[ $output == *"$1"* ]] || { printf 'release-check: "%s" did not print "%s":\n%s\n' "${*:2}" "$1" "$output" >&2; exit 1; }
}

install_from_git() {
  step "go install, from a tagged clone"
  git clone --quiet --bare . "$work/repository.git"
  git -C "$work/repository.git" tag --force "$source_tag" HEAD
  local proxy
  proxy=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
  # A module cache of its own keeps the made-up tag out of the real one.
  GOMODCACHE=$work/modules GOPROXY=$proxy GOPRIVATE=$module GOBIN=$work/go-install \
    GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/repository.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
    go install -trimpath -modcacherw "$module/cmd/kubectl-fluxverify@$source_tag"
}

# Flux's plugin catalog finds a release's files by their names alone.
check_catalog_names() {
  step "the names that Flux's plugin catalog expects"
  local version os arch extension
  version=$(jq -er .version dist/metadata.json)
  for os in linux darwin windows; do
    extension=tar.gz
    [[ $os != windows ]] || extension=zip
    for arch in amd64 arm64; do
      prints "  flux-verify_${version}_${os}_$arch.$extension" cat "dist/flux-verify_${version}_checksums.txt"
    done
  done
}

# The validator downloads and installs every platform's archive, so it gets a copy of the manifest with local URLs.
validate_krew_manifest() (
  step "krew's validator"
  busybox httpd -f -p 127.0.0.1:8080 -h dist &
  trap 'kill $!' EXIT
  hack/fill-manifests.sh "$work/local" http://127.0.0.1:8080
  mkdir "$work/krew-bin"
  ln -s "$(command -v krew)" "$work/krew-bin/kubectl-krew"
  PATH=$work/krew-bin:$PATH validate-krew-manifest -manifest "$work/local/fluxverify.yaml"
)

check_krew_install() {
  step "kubectl fluxverify, installed by krew"
  local archive=dist/kubectl-fluxverify_${version}_$platform.tar.gz
  local -x KREW_ROOT=$work/krew KREW_NO_UPGRADE_CHECK=1 PATH=$work/krew/bin:$PATH
  krew install --manifest dist/manifests/fluxverify.yaml --archive "$archive"
  prints "v$version" kubectl fluxverify version
  kubectl fluxverify --timeout 2m
  tar -C "$KREW_ROOT/bin" -xf "$archive" kubectl_complete-fluxverify
  prints ProbesBlocked kubectl __complete fluxverify explain Probes
}

check_go_install() {
  step "kubectl fluxverify, installed by go"
  local -x PATH=$work/go-install:$PATH
  prints "$source_tag" kubectl fluxverify version
  kubectl fluxverify --timeout 2m
}

check_flux_plugin() {
  step "flux-verify, from its archive"
  local archive=flux-verify_${version}_$platform.tar.gz checksum
  checksum=$(awk -v archive="$archive" '$2 == archive { print $1 }' dist/*_checksums.txt)
  prints "checksum: sha256:${checksum:?}" grep --after-context 1 --fixed-strings "/$archive" dist/manifests/verify.yaml
  tar -C "$work" -xf "dist/$archive" flux-verify
  prints "v$version" "$work/flux-verify" version
  prints "flux verify" "$work/flux-verify" --help
  "$work/flux-verify" --timeout 2m
}

check_action() {
  step "the GitHub Action's script"
  mkdir "$work/releases"
  ln -s "$PWD/dist" "$work/releases/v$version"
  INPUT_VERSION=v$version INPUT_RELEASES_URL=file://$work/releases INPUT_ARGS="--timeout 2m" RUNNER_TEMP=$work \
    GITHUB_STEP_SUMMARY=$work/summary.md GITHUB_OUTPUT=$work/outputs hack/action.sh
  prints PASS cat "$work/summary.md"
}

on_cluster() {
  version=$(jq -er .version dist/metadata.json)
  platform=$(go env GOOS)_$(go env GOARCH)
  validate_krew_manifest
  check_krew_install
  check_go_install
  check_flux_plugin
  check_action
}

# The script calls itself inside the cluster's network, which has no way out, once everything is built.
if (($#)); then
  work=$1
  on_cluster
  exit
fi

test/node/cluster.sh usable
hack/tools.sh release clients node
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

step "goreleaser"
goreleaser check
goreleaser release --snapshot --clean --skip docker --timeout 2h
(cd dist && sha256sum --check --quiet ./*_checksums.txt)
check_catalog_names
hack/fill-manifests.sh dist/manifests
install_from_git
test/node/cluster.sh with test/node/flux.sh with hack/release-check.sh "$work"
step "every way to install works"
