name: Verify Flux
description: Verify that Flux is really working, and put the report in the job summary
branding: {icon: check-circle, color: blue}

inputs:
  version:
    description: The plugin's release, such as v1.2.3. The default is the tag that this action is used at.
  args:
    description: The plugin's arguments, without -o and --output-file. Quotes, backslashes and comments work as in a shell, and nothing is expanded.
  releases-url:
    description: Where the releases are, as a folder for each tag.
    default: https://github.com/fluxverify/kubectl-fluxverify/releases/download

outputs:
  exit-code:
    description: 0 on a pass, 1 on a fail, 2 if inconclusive and 64 on bad input.
    value: ${{ steps.verify.outputs.exit-code }}
  report:
    description: The path of the report in Markdown, for a comment on a pull request.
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
