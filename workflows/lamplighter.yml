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
  pull_request_target:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled, closed]
  issues:
    types: [labeled]
  push:
    branches: [main, master, "release/**"]
  workflow_run:
    # Add every workflow whose results the status comment should follow.
    workflows: [WATCHED_WORKFLOWS_PLACEHOLDER]
    types: [in_progress, completed]
  schedule:
    - cron: "23 * * * *"
  workflow_dispatch:

permissions: {}

# GitHub keeps one waiting run of a group and drops the rest, so only CI's events, which all say the same, share one.
concurrency:
  group: lamplighter-${{ github.event.workflow_run.head_sha || github.run_id }}

jobs:
  handle:
    name: Lamplighter
    # A review on a fork's pull request gets a read-only token.
    if: >-
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '@'))
      && (github.event_name != 'pull_request_review' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: write # Logs, reruns, cancellations and dispatches
      checks: write # The check runs
      contents: write # Picks, tags and merges
      issues: write # Comments and labels
      pull-requests: write # Comments, labels and new pull requests
      statuses: write # The release status
    steps:
      - name: Install Lamplighter
        working-directory: ${{ runner.temp }}
        env:
          SOURCE: ${{ vars.LAMPLIGHTER_SOURCE || 'LAMPLIGHTER_SOURCE_PLACEHOLDER' }}
        run: |
          # Never a bare name: what an index holds under that name is not Lamplighter.
          [[ $SOURCE == *://* ]] || { echo "::error::set the variable LAMPLIGHTER_SOURCE to a git URL"; exit 1; }
          python3 -m venv lamplighter
          lamplighter/bin/pip install --quiet -- "$SOURCE"
      - name: Handle the event
        working-directory: ${{ runner.temp }}
        env:
          # With a machine user's token in this secret, the bot's tags and pull requests start workflows too.
          LAMPLIGHTER_TOKEN: ${{ secrets.LAMPLIGHTER_TOKEN || github.token }}
          LAMPLIGHTER_SHADOW: ${{ vars.LAMPLIGHTER_SHADOW }}
        run: lamplighter/bin/lamplighter handle-event
