# Runs the Lamplighter bot with no server.
#
# These triggers carry a write token also for forks' pull requests. That is safe only because no step checks
# out or runs a pull request's code: never add one that does.
name: Lamplighter

on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  # A public repository blocks this event until an Actions policy allows it; `lamplighter doctor` says how.
  # Without it, the bot hears of a pull request from its workflow runs, its commands and the sweep.
  pull_request_target:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled, closed, dequeued, ready_for_review]
  issues:
    types: [labeled]
  push:
    branches: [main, master, "release/**"]
  workflow_run:
    # Add every workflow that runs on pull requests, branches, ciflow tags or the merge queue.
    workflows: [WATCHED_WORKFLOWS_PLACEHOLDER]
    types: [in_progress, completed]
  schedule:
    - cron: "23 * * * *"
  workflow_dispatch:

permissions: {}

# GitHub keeps one waiting run of a group and drops the rest, so only CI's events, which all say the same, share one:
# those of a pull request's commit.
concurrency:
  group: >-
    lamplighter-${{ (startsWith(github.event.workflow_run.event, 'pull_request')
    || startsWith(github.event.workflow_run.head_branch, 'ciflow/'))
    && github.event.workflow_run.head_sha || github.run_id }}

jobs:
  handle:
    name: Lamplighter
    # A review on a fork's pull request gets a read-only token, and the start of a run on trunk changes nothing.
    if: >-
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '@'))
      && (github.event_name != 'pull_request_review' || github.event.pull_request.head.repo.full_name == github.repository)
      && !(github.event.action == 'in_progress' && github.event.workflow_run.event != 'workflow_dispatch'
      && github.event.workflow_run.head_repository.full_name == github.repository
      && github.event.workflow_run.head_branch == github.event.repository.default_branch)
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: write # Logs, reruns, cancellations and dispatches
      checks: write # The check runs
      contents: write # Picks, tags and merges
      issues: write # Comments and labels
      pull-requests: write # Comments, labels and new pull requests
      statuses: write # The release status
    env:
      SOURCE: ${{ vars.LAMPLIGHTER_SOURCE || 'LAMPLIGHTER_SOURCE_PLACEHOLDER' }}
    steps:
      - name: Find Python
        id: python
        uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
        with:
          python-version: "3.11"
          update-environment: false
      - name: Fetch Lamplighter
        id: fetch
        working-directory: ${{ runner.temp }}
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: |
          # Never a bare name: what an index holds under that name is not Lamplighter.
          [[ $SOURCE == *://* ]] || { echo "::error::set the variable LAMPLIGHTER_SOURCE to a git URL"; exit 1; }
          "${PYTHON:-python3}" -m venv lamplighter
          lamplighter/bin/pip install --quiet --no-deps --no-compile -- "$SOURCE"
          lamplighter/bin/python -P -m bot.action.install --name-cache
      - name: Restore the wheels
        continue-on-error: true
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0 # zizmor: ignore[cache-poisoning]
        env:
          # Other workflows can write the cache, and tar would unpack their archive anywhere. This makes it write
          # one file and nothing else, and the next step checks what is in that against the lock's hashes.
          TAR_OPTIONS: --to-command='cat > "$RUNNER_TEMP/lamplighter-wheels.zip"'
        with:
          path: ${{ runner.temp }}/lamplighter-wheels.zip
          key: ${{ steps.fetch.outputs.key }}
      - name: Install its packages
        id: install
        working-directory: ${{ runner.temp }}
        run: lamplighter/bin/python -P -m bot.action.install "$SOURCE"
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
        working-directory: ${{ runner.temp }}
        env:
          # With a machine user's token in this secret, the bot's tags and pull requests start workflows too.
          LAMPLIGHTER_TOKEN: ${{ secrets.LAMPLIGHTER_TOKEN || github.token }}
          LAMPLIGHTER_SHADOW: ${{ vars.LAMPLIGHTER_SHADOW }}
        run: lamplighter/bin/lamplighter handle-event
