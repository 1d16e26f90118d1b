#!/usr/bin/env bash
# The GitHub Action's second step: keeps one comment on a pull request up to date.
# The comment is known by its marker and its author, so no other workflow's or person's is touched.
set -euo pipefail

# The verdict stands whether or not it can be posted. The token of a fork's pull request cannot write.
give_up() {
  echo "::warning::fluxverify: $1"
  exit 0
}

[[ $INPUT_COMMENT =~ ^[A-Za-z0-9][A-Za-z0-9._/-]{0,99}$ ]] || give_up "the comment input must be a name of letters, digits and . _ / -"
marker="<!-- fluxverify: $INPUT_COMMENT -->"

body=$(mktemp "$RUNNER_TEMP/fluxverify.XXXXXX")
echo "$marker" >"$body"
if [[ -n $REPORT ]]; then
  cat "$REPORT" >>"$body"
else
  # An earlier pass must not stand for this commit.
  echo "## ? INCONCLUSIVE: the last run gave no report, and its log says why" >>"$body"
fi

comments=$(gh pr view "$NUMBER" --repo "$GITHUB_REPOSITORY" --json comments \
  --jq '.comments[] | [.viewerDidAuthor, .url, .body[:200]] | @tsv') || give_up "cannot read the pull request's comments"

method=POST path=issues/$NUMBER/comments
while read -r own url start; do
  # Anyone can write the marker, so the comment must also be this token's own.
  if [[ $own == true && $start == "$marker"* ]]; then
    method=PATCH path=issues/comments/${url##*-}
  fi
done <<<"$comments"
gh api --silent --method "$method" "repos/$GITHUB_REPOSITORY/$path" --field "body=@$body" ||
  give_up "cannot write the comment; the job needs the permission pull-requests: write, which a fork never has"
