name: Verify Flux
description: Say what a change to a Flux cluster will do and whether it works, in the job summary and on the pull request
branding: {icon: check-circle, color: blue}

inputs:
  version:
    description: The plugin's release, such as v1.2.3, or source to build the action's own commit with Go. The default is the tag that this action is used at.
  args:
    description: The plugin's arguments, without -o and --output-file. Quotes, backslashes and comments work as in a shell, and nothing is expanded.
  comment:
    description: A name, such as production. On a pull request, the action keeps one comment by that name up to date. By default it writes none.
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  releases-url:
    description: Where the releases are, as a folder for each tag.
    default: https://github.com/fluxverify/kubectl-fluxverify/releases/download

outputs:
  exit-code:
    description: 0 on a pass, 1 on a fail, 2 if inconclusive and 64 on bad input.
    value: ${{ steps.verify.outputs.exit-code }}
  report:
    description: The path of the report in Markdown.
    value: ${{ steps.verify.outputs.report }}

runs:
  using: composite
  steps:
    - id: verify
      shell: bash
      env:
        INPUT_VERSION: ${{ inputs.version || github.action_ref }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_RELEASES_URL: ${{ inputs.releases-url }}
      run: '"$GITHUB_ACTION_PATH/hack/action.sh"'
    # A step of its own, so that the plugin, which builds the pull request, is not given the token.
    - if: ${{ !cancelled() && inputs.comment && github.event.pull_request.number }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        INPUT_COMMENT: ${{ inputs.comment }}
        NUMBER: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.verify.outputs.report }}
      run: '"$GITHUB_ACTION_PATH/hack/comment.sh"'
