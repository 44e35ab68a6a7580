"""CI in the size of a large repository's, on the simulator."""

from bot.sim import Simulator
from bot.sim.state.actions import Job
from bot.sim.state.pulls import Pull
from bot.sim.state.repository import Repository

JOBS_IN_A_WORKFLOW = 30


def create_repository(github: Simulator) -> Repository:
    repo = github.create_repository("acme/widgets", {"ops.py": "ADD = 1\n"})
    github.app.events.remove("check_run")  # Those of Actions repeat `workflow_job`, and the bot drops them.
    repo.create_labels("bug")
    return repo


def open_pull(repo: Repository) -> Pull:
    name = f"op_{len(repo.pulls)}"
    return repo.open_pull(by="maintainer", title=f"Add {name}", branch=name, files={f"{name}.py": "N = 0\n"})


def start_ci(where: Pull | Repository, jobs: int) -> list[Job]:
    """On a pull request's head, or on the tip of trunk."""
    names = [f"test-{index // 3} ({index % 3 + 1}, 3)" for index in range(min(jobs, JOBS_IN_A_WORKFLOW))]
    runs = [where.start_run(f"suite-{index}", jobs=names) for index in range(jobs // len(names))]
    return [job for run in runs for job in run.jobs]


def finish(job: Job, *, fails: bool) -> None:
    """Each failure has a cause of its own, which costs the most edits."""
    if not fails:
        job.finish("success")
        return
    test = "test_" + "".join(chr(ord("a") + int(digit)) for digit in str(job.id))
    passing = "".join(f"tests/test_ops.py::test_case[{index}] PASSED\n" for index in range(2000))
    job.finish("failure", log=f"{passing}FAILED tests/test_ops.py::{test} - AssertionError: shapes differ\n")


def is_failing(index: int) -> bool:
    """One job in a hundred."""
    return index % 100 == 7


def run_ci(jobs: list[Job]) -> None:
    for job in jobs:
        job.begin()
    for index, job in enumerate(jobs):
        finish(job, fails=is_failing(index))
