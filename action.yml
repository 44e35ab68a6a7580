name: Lamplighter
description: Handles this workflow's event with the Lamplighter bot. It checks nothing out.
branding:
  icon: sun
  color: yellow

inputs:
  token:
    description: The token to act with. What the workflow's own token does starts no further workflows.
    default: ${{ github.token }}
  login:
    description: The account behind an App's token, such as `my-app[bot]`.
    default: ""
  shadow:
    description: With `true`, write nothing to GitHub, and print what would have been written.
    default: "false"

runs:
  using: composite
  steps:
    - name: Install Lamplighter
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        python3 -m venv lamplighter
        lamplighter/bin/pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Handle the event
      shell: bash
      # Away from the workspace, where a `.env` file from a checkout could redirect the token.
      working-directory: ${{ runner.temp }}
      env:
        LAMPLIGHTER_TOKEN: ${{ inputs.token }}
        LAMPLIGHTER_LOGIN: ${{ inputs.login }}
        LAMPLIGHTER_SHADOW: ${{ inputs.shadow }}
      run: lamplighter/bin/lamplighter handle-event
