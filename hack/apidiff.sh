#!/usr/bin/env bash
# Fails if a program that was written against the last release's Go API would no longer compile.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly LAST_RELEASE=23594e4
if ! git cat-file -e "$LAST_RELEASE" 2>/dev/null; then
  echo "apidiff: not run, as this clone lacks the last release, $LAST_RELEASE; fetch the whole history" >&2
  # A contributor's shallow clone may go on. The workflow may not.
  [[ -z ${GITHUB_ACTIONS:-} ]]
  exit
fi
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
git archive "$LAST_RELEASE" go.mod go.sum internal pkg | tar -x -C "$old"
apidiff=$(go tool -n apidiff)

for package in "$old"/pkg/*; do
  package=./pkg/${package##*/}
  (cd "$old" && "$apidiff" -w export "$package")
  broken=$("$apidiff" -incompatible "$old/export" "$package")
  if [[ -n $broken ]]; then
    printf '%s breaks the API of %s:\n%s\n' "$package" "$LAST_RELEASE" "$broken" >&2
    exit 1
  fi
done
