"""Trunk breaks, and the bot takes that from the first red job to the revert."""

from datetime import timedelta

from bot.sim.demo import logs, project
from bot.sim.demo.stage import Stage
from bot.sim.state.issues import Issue
from bot.sim.state.pulls import Pull

QUIET_DAYS = timedelta(days=4)
"""After these the earlier pull requests are dormant, so experiments leave them as their chapters did."""

_CONFIG = ".github/lamplighter.yml"
_EVIDENCE = "evidence:\n  tag: ciflow/trunk/{sha}\n"
_WORKFLOW = "name: pull\non: {pull_request: {}, push: {branches: [main], tags: [ciflow/trunk/*]}}\n"
_BROKEN_FILE = "runtime/arena.cpp"
_MOST_ROUNDS = 6

_OVERRUN = logs.Failure(
    "Run tests",
    """\
[ RUN      ] ArenaTest.ReusesFreedBlocks
runtime/test/arena_test.cpp:52: Failure
Value of: arena.overlaps()
  Actual: true
Expected: false
[  FAILED  ] ArenaTest.ReusesFreedBlocks (3 ms)
[  PASSED  ] 211 tests.
""",
)


def a_broken_trunk(stage: Stage) -> Pull:
    """Returns the pull request that broke it."""
    repo = stage.repo
    stage.audience.heading("7. Trunk breaks, and nobody is on duty")
    _turn_incidents_on(stage)
    culprit = repo.open_pull(
        by="zdenka-vale",
        title="Reuse freed blocks in the arena",
        files={_BROKEN_FILE: "// Reuses blocks.\n"},
        labels=["release notes: none"],
    )
    stage.settle()
    culprit.merge("squash")
    repo.commit({"docs/arena.md": "# The arena\n"}, message="Describe the arena")
    stage.tell(f"#{culprit.number} lands untested, just before a docs commit. On that one, a test fails.")
    repo.start_run("pull", [project.ARM_TESTS])

    for _ in range(_MOST_ROUNDS):
        _run_what_is_asked_for(stage)
        if repo.pulls[-1] is not culprit:
            break
    incident, revert = _incident(stage), repo.pulls[-1]
    stage.expect_text(
        "The bot runs the untested commit, repeats the failure, and names the culprit in an incident.",
        (incident and incident.body) or "",
        f'"culprit": "{culprit.merge_commit_sha}"',
        "ReusesFreedBlocks",
    )
    stage.expect_text("Its author is told, with the proof.", "\n".join(stage.replies(culprit)), "broke trunk")

    stage.finish(revert.start_run("pull", [project.ARM_TESTS]))
    stage.settle()
    stage.expect(f"The test passes on its revert, #{revert.number}, so the bot merges that.", revert.merged)
    stage.run_trunk_ci()
    stage.expect("Trunk is green again, and the incident closes.", incident and incident.state == "closed")
    return culprit


def _turn_incidents_on(stage: Stage) -> None:
    config = stage.repo.read(_CONFIG) or ""
    stage.trunk_failures.clear()
    stage.github.advance(QUIET_DAYS.total_seconds())
    stage.tell("Some days later, the maintainers turn on experiments and automatic reverts.")
    files = {
        _CONFIG: f"{config}{'' if 'evidence:' in config else _EVIDENCE}incidents:\n  mode: revert\n",
        ".github/workflows/pull.yml": _WORKFLOW,
        "examples/ios/CameraView.swift": "let model = Session(path: modelPath)\n",
    }
    stage.land("Mend the iOS demo, and let the bot look after trunk", files)


def _run_what_is_asked_for(stage: Stage) -> None:
    repo = stage.repo
    for tag, sha in repo.tags.items():
        if tag == f"ciflow/trunk/{sha}" and all(run.branch != tag for run in repo.runs):
            repo.start_run("pull", [project.ARM_TESTS], sha=sha, branch=tag)
    for run in [run for run in repo.runs if run.status != "completed" and run.event == "push"]:
        is_broken = repo.read(_BROKEN_FILE, run.sha) is not None
        stage.finish(run, {project.ARM_TESTS: _OVERRUN} if is_broken else None)
    stage.settle()


def _incident(stage: Stage) -> Issue | None:
    return next((issue for issue in stage.repo.issues.values() if "ci: incident" in issue.labels), None)
