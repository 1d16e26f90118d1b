#!/usr/bin/env bash
# The GitHub Action's first step: installs the plugin, runs it, and appends its report to the job summary.
# It keeps to what the bash 3.2 of macOS has.
set -euo pipefail

# A failure here must not exit with 1 or 2, which are verdicts.
refuse() {
  echo "fluxverify: $1" >&2
  echo "exit-code=64" >>"$GITHUB_OUTPUT"
  exit 64
}

# split fills args with the words of a text as a shell reads them, but expands and runs nothing.
split() {
  local text=${1//$'\r'/}$'\n' word='' started='' quote='' i char next
  args=()
  for ((i = 0; i < ${#text}; i++)); do
    char=${text:i:1} next=${text:i+1:1}
    if [[ -n $quote && $char == "$quote" ]]; then
      quote=''
    elif [[ $char == \\ && $quote != \' && $next == $'\n' ]]; then
      ((++i))
    elif [[ $char == \\ && -z $quote$started && $next == [[:blank:]] ]]; then
      : # YAML has folded the line that this backslash continued.
    elif [[ $char == \\ && (-z $quote || ($quote == \" && $next == [\"\\\$\`])) ]]; then
      word+=$next started=1
      ((++i))
    elif [[ -n $quote ]]; then
      word+=$char
    elif [[ $char == [\"\'] ]]; then
      quote=$char started=1
    elif [[ $char == '#' && -z $started ]]; then
      while [[ ${text:i+1:1} != $'\n' ]]; do ((++i)); done
    elif [[ $char != [[:space:]] ]]; then
      word+=$char started=1
    elif [[ -n $started ]]; then
      args+=("$word")
      word='' started=''
    fi
  done
  [[ -z $quote ]] || refuse "the args input has an unmatched quote"
  [[ -z $started ]] || args+=("$word")
}

install_release() {
  [[ $INPUT_VERSION =~ ^v?[0-9]+\.[0-9]+\.[0-9]+[-+.0-9A-Za-z]*$ ]] || refuse "set the version input to a release, such as v1.2.3, or to source"
  version=${INPUT_VERSION#v}

  case $(uname -sm) in
    "Linux x86_64") platform=linux_amd64 ;;
    "Linux aarch64") platform=linux_arm64 ;;
    "Darwin x86_64") platform=darwin_amd64 ;;
    "Darwin arm64") platform=darwin_arm64 ;;
    *) refuse "the action runs on Linux and macOS, on amd64 and arm64" ;;
  esac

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
}

split "$INPUT_ARGS"

work=$(mktemp -d "$RUNNER_TEMP/fluxverify.XXXXXX")
plugin=$work/kubectl-fluxverify
if [[ $INPUT_VERSION == source ]]; then
  CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -o "$plugin" ./cmd/kubectl-fluxverify || refuse "cannot build the plugin; is Go set up?"
else
  install_release
fi

# An expression that came out empty leaves its flag to take the next flag as a value.
# Only the plugin knows which flags take one, and with --help it does no more than parse.
for ((i = 0; i < ${#args[@]}; i++)); do
  case ${args[i]} in
    --) break ;;
    -o* | --output | --output=* | --output-file | --output-file=*)
      refuse "the args input cannot have ${args[i]}: the action writes Markdown, to the path in its report output" ;;
    "" | -*=) refuse "argument $((i + 1)) in the args input has an empty value; is an expression empty?" ;;
    -*=*) ;;
    -?*)
      before=("${args[@]:0:i}")
      if [[ ${args[i + 1]---} == -?* && $("$plugin" ${before[@]+"${before[@]}"} --help "${args[i]}" 2>&1) == *"flag needs an argument"* ]]; then
        refuse "${args[i]} in the args input has no value; is an expression empty?"
      fi ;;
  esac
done

code=0 report=$work/report.md
"$plugin" ${args[@]+"${args[@]}"} --output markdown --output-file "$report" || code=$?
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [[ -f $report ]]; then
  echo "report=$report" >>"$GITHUB_OUTPUT"
  cat "$report" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
