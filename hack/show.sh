# shellcheck shell=bash
# What the demo and the example share. The caller sets plugin.

say() { printf '\n# %s\n' "$*"; }

# show EXIT_CODE ARGUMENT... runs the plugin, and fails if it gives another verdict.
show() {
  local want=$1 got=0
  shift
  printf '$ kubectl fluxverify %s\n' "$*"
  "${plugin:?}" "$@" || got=$?
  echo "(exit code $got)"
  ((got == want)) || { echo "${0##*/}: expected exit code $want" >&2; exit 1; }
}
