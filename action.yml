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
    - name: Find Python
      id: python
      uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
      with:
        python-version: "3.11"
        update-environment: false
    - name: Fetch Lamplighter
      id: fetch
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "${PYTHON:-python3}" -m venv lamplighter
        lamplighter/bin/pip install --quiet --no-deps --no-compile "$GITHUB_ACTION_PATH"
        lamplighter/bin/python -P -m bot.action.install --name-cache
    - name: Restore the wheels
      if: runner.os == 'Linux'
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      env:
        # Other workflows can write the cache, and tar would unpack their archive anywhere. This makes it write
        # one file and nothing else, and the next step checks what is in that against the lock's hashes.
        TAR_OPTIONS: --to-command='cat > "$RUNNER_TEMP/lamplighter-wheels.zip"'
      with:
        path: ${{ runner.temp }}/lamplighter-wheels.zip
        key: ${{ steps.fetch.outputs.key }}
    - name: Install its packages
      id: install
      shell: bash
      working-directory: ${{ runner.temp }}
      run: lamplighter/bin/python -P -m bot.action.install "$GITHUB_ACTION_PATH"
    - name: Save the wheels
      # Only these events may write the default branch's cache.
      if: >-
        steps.install.outputs.downloaded
        && contains(fromJSON('["push", "schedule", "workflow_dispatch"]'), github.event_name)
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/lamplighter-wheels.zip
        key: ${{ steps.fetch.outputs.key }}
    - name: Handle the event
      shell: bash
      # Away from the workspace, where a `.env` file from a checkout could redirect the token.
      working-directory: ${{ runner.temp }}
      env:
        LAMPLIGHTER_TOKEN: ${{ inputs.token }}
        LAMPLIGHTER_LOGIN: ${{ inputs.login }}
        LAMPLIGHTER_SHADOW: ${{ inputs.shadow }}
      run: lamplighter/bin/lamplighter handle-event
