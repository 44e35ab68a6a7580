"""A red job that nothing at hand explains, which the bot settles by itself."""

from bot.sim.demo import logs, project
from bot.sim.demo.stage import Stage
from bot.sim.state.pulls import Pull

_SLOW_TIMER = logs.Failure(
    "Run tests",
    """\
[ RUN      ] TimerTest.FiresInOrder
runtime/test/timer_test.cpp:31: Failure
Value of: fired.is_sorted()
  Actual: false
Expected: true
[  FAILED  ] TimerTest.FiresInOrder (12 ms)
[  PASSED  ] 211 tests.
""",
)


def a_job_settled_by_experiment(stage: Stage) -> Pull:
    """It comes after the incident, which sets `evidence`."""
    stage.audience.heading("8. A red job, settled by an experiment")
    pull = stage.repo.open_pull(
        by="mira-holt",
        title="Name the planner's passes",
        files={"runtime/passes.h": "// Names.\n"},
        labels=["release notes: none"],
    )
    stage.tell(f'{pull.author} opens #{pull.number}, "{pull.title}". A test fails that never has before.')
    run = stage.finish(pull.start_run("pull", project.PULL_JOBS), {project.MACOS_TESTS: _SLOW_TIMER})
    status = stage.status(pull)
    stage.expect_text(
        "The bot reruns that job, and says what that will show.", status, "Rerunning", "a flake"
    )
    stage.expect("Meanwhile it asks nothing of the author.", run.attempt == 2 and "Author" not in status)
    stage.finish(run)
    stage.expect_text("The job passes, and so does the check.", stage.status(pull), "1 job only on a rerun")
    stage.tell("A maintainer approves it, so the dashboard will list it as ready to merge.")
    pull.approve(by="maintainer")
    return pull
