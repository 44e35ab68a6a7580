# Compiles cases for ExecuTorch's backends at one commit. Lamplighter dispatches it; other workflows can call it.
#
# Lamplighter is installed from SOURCE below, which the repository variable LAMPLIGHTER_SOURCE overrides: a pinned
# git URL, such as git+https://github.com/OWNER/lamplighter@COMMIT, or a path, such as ./third-party/lamplighter.
#
# The `cells` jobs run the commit's code, which may be a fork's. Give them no secrets and no write permission.
name: Backend checks
run-name: Backend checks ${{ inputs.request }}

on:
  workflow_dispatch:
    inputs:
      commit:
        description: The full id of the commit to test; empty for the branch's head
        type: string
      base:
        description: The full id of the commit to try failing tests on; empty to run none of the checkout's tests
        type: string
      pull:
        description: The pull request's number; empty for a trunk run
        type: string
      targets:
        description: Targets or vendors, separated by commas; empty for all
        type: string
      suites:
        description: smoke, operators, generated or models, separated by commas
        type: string
        default: smoke
      request:
        description: An id by which to find this run
        type: string
  workflow_call:
    inputs:
      commit:
        type: string
      base:
        type: string
      pull:
        type: string
      targets:
        type: string
      suites:
        type: string
        default: smoke
      request:
        type: string

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  COMMIT: ${{ inputs.commit || github.sha }}
  BASE: ${{ inputs.base || github.event.pull_request.base.sha }}
  PULL: ${{ inputs.pull || github.event.pull_request.number }}
  PYTHON_VERSION: "3.11"

jobs:
  plan:
    name: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      has-vgf: ${{ contains(steps.plan.outputs.matrix, 'arm-vgf') }}
      package: ${{ steps.inputs.outputs.package }}
      package-with-backends: ${{ steps.inputs.outputs.package-with-backends }}
    steps:
      - name: Check the inputs
        id: inputs
        env:
          SOURCE: ${{ vars.LAMPLIGHTER_SOURCE || 'LAMPLIGHTER_SOURCE_PLACEHOLDER' }}
        run: |
          refuse() { echo "::error::$1"; exit 1; }
          [[ $COMMIT =~ ^[0-9a-f]{40}$ ]] || refuse "commit must be a full commit id"
          [[ $BASE =~ ^([0-9a-f]{40})?$ ]] || refuse "base must be a full commit id"
          [[ $PULL =~ ^[0-9]*$ ]] || refuse "pull must be a number"
          # Never a bare name: what an index holds under that name is not Lamplighter.
          case $SOURCE in
            *://*) package="lamplighter @ $SOURCE" full="lamplighter[backends] @ $SOURCE" ;;
            /* | . | ./*) package=$SOURCE full="${SOURCE}[backends]" ;;
            *) refuse "set the variable LAMPLIGHTER_SOURCE to a git URL, or a path that starts with / or ./" ;;
          esac
          printf 'package=%s\npackage-with-backends=%s\n' "$package" "$full" >> "$GITHUB_OUTPUT"
          echo "Commit $COMMIT${PULL:+ of pull request #$PULL}" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          path: trusted
          persist-credentials: false
      - uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Install Lamplighter
        working-directory: trusted
        env:
          PACKAGE: ${{ steps.inputs.outputs.package }}
        run: python -P -m pip install --quiet "$PACKAGE"
      - name: Plan the jobs
        id: plan
        env:
          TARGETS: ${{ inputs.targets }}
          SUITES: ${{ inputs.suites }}
        run: |
          if [[ $PULL ]]; then tests=change; else tests=all; fi
          matrix=$(lamplighter backends plan --json --target="$TARGETS" --suite="$SUITES" ${BASE:+"--tests=$tests"})
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  cells:
    name: cells (${{ matrix.target }}, ${{ matrix.suite }}, ${{ matrix.shard }}/${{ matrix.shards }})
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          path: trusted
          persist-credentials: false
      - uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Install Lamplighter and ExecuTorch
        working-directory: trusted
        env:
          PACKAGE: ${{ needs.plan.outputs.package-with-backends }}
        run: python -P -m pip install --quiet "$PACKAGE"
      - name: Install a Vulkan driver
        if: startsWith(matrix.target, 'arm-vgf') || (matrix.suite == 'tests' && needs.plan.outputs.has-vgf == 'true')
        run: sudo apt-get update && sudo apt-get install --yes mesa-vulkan-drivers libvulkan1
      - name: Check out the commit to test
        uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          ref: ${{ env.COMMIT }}
          path: tested
          persist-credentials: false
      - name: Check out the base
        if: matrix.suite == 'tests'
        uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          ref: ${{ env.BASE }}
          path: base
          persist-credentials: false
      - name: Run the checkout's own tests
        if: matrix.suite == 'tests'
        working-directory: tested
        env:
          SHARD: ${{ matrix.shard }}/${{ matrix.shards }}
        run: |
          options=(--source . --base ../base --commit "$COMMIT" --out ../out)
          if [[ $PULL ]]; then
            GIT_ALTERNATE_OBJECT_DIRECTORIES=../base/.git/objects \
              git -c core.quotePath=false diff --name-only --no-renames "$BASE" "$COMMIT" > ../changed.txt
            lamplighter backends check --changed ../changed.txt --minutes 20 "${options[@]}"
          else
            lamplighter backends test --shard "$SHARD" --minutes 45 "${options[@]}"
          fi
      - name: Run the cells
        if: matrix.suite != 'tests'
        working-directory: tested
        env:
          TARGET: ${{ matrix.target }}
          SUITE: ${{ matrix.suite }}
          SHARD: ${{ matrix.shard }}/${{ matrix.shards }}
        run: >
          lamplighter backends run --target "$TARGET" --suite "$SUITE" --shard "$SHARD"
          --source . --commit "$COMMIT" --out ../out
      - name: Hand the results to the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: cells-${{ matrix.target }}-${{ matrix.suite }}-${{ matrix.shard }}
          path: out/results.json
          overwrite: true
      - name: Keep the logs, .pte files and Vela's files
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: files-${{ matrix.target }}-${{ matrix.suite }}-${{ matrix.shard }}
          path: out
          retention-days: 14
          overwrite: true

  report:
    name: report
    needs: [plan, cells]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          path: trusted
          persist-credentials: false
      - uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Install Lamplighter
        working-directory: trusted
        env:
          PACKAGE: ${{ needs.plan.outputs.package }}
        run: python -P -m pip install --quiet "$PACKAGE"
      # Version 4 gives each artifact a folder of its own. Later ones do not when only one matches.
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          pattern: cells-*
          path: parts
      - name: Merge the results
        env:
          MATRIX: ${{ needs.plan.outputs.matrix }}
          REQUEST: ${{ inputs.request }}
        run: |
          echo "$MATRIX" > plan.json
          status=0
          lamplighter backends report parts --plan plan.json --commit "$COMMIT" --request="$REQUEST" \
            --out out || status=$?
          cat out/summary.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - name: Publish the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: backend-results
          path: out
          if-no-files-found: error
          overwrite: true
