#!/usr/bin/env bash
# The GitHub Action's one step: installs a release, runs it, and appends its report to the job summary.
# It keeps to what the bash 3.2 of macOS has.
set -euo pipefail

# A failure here must not exit with 1 or 2, which are verdicts.
refuse() {
  echo "fluxverify: $1" >&2
  echo "exit-code=64" >>"$GITHUB_OUTPUT"
  exit 64
}

[[ $INPUT_VERSION =~ ^v?[0-9]+\.[0-9]+\.[0-9]+[-+.0-9A-Za-z]*$ ]] || refuse "set the version input to a release, such as v1.2.3"
version=${INPUT_VERSION#v}

case $(uname -sm) in
  "Linux x86_64") platform=linux_amd64 ;;
  "Linux aarch64") platform=linux_arm64 ;;
  "Darwin x86_64") platform=darwin_amd64 ;;
  "Darwin arm64") platform=darwin_arm64 ;;
  *) refuse "the action runs on Linux and macOS, on amd64 and arm64" ;;
esac

work=$(mktemp -d "$RUNNER_TEMP/fluxverify.XXXXXX")
archive=kubectl-fluxverify_${version}_$platform.tar.gz
checksums=flux-verify_${version}_checksums.txt
for file in "$archive" "$checksums"; do
  curl --fail --silent --show-error --location --globoff --retry 3 --output "$work/$file" \
    --url "$INPUT_RELEASES_URL/v$version/$file" || refuse "cannot download $file"
done

sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)
grep --quiet --line-regexp --fixed-strings "$(cd "$work" && "${sha256[@]}" "$archive")" "$work/$checksums" ||
  refuse "$archive does not match its checksum"
tar -C "$work" -xzf "$work/$archive" kubectl-fluxverify || refuse "cannot unpack $archive"

# xargs reads quotes as a shell does, but expands and runs nothing.
command=("$work/kubectl-fluxverify")
if [[ $INPUT_ARGS == *[![:space:]]* ]]; then
  xargs printf '%s\0' <<<"$INPUT_ARGS" >"$work/args" || refuse "the args input has an unmatched quote"
  while IFS= read -r -d '' arg; do command+=("$arg"); done <"$work/args"
fi

code=0 report=$work/report.md
"${command[@]}" --output markdown --output-file "$report" || code=$?
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [[ -f $report ]]; then
  echo "report=$report" >>"$GITHUB_OUTPUT"
  cat "$report" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
