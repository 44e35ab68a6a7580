"""Failures of the machine, not of the code."""

from bot.model.causes import Cause
from bot.model.ci import INFRASTRUCTURE_KINDS, RUNNER_SETUP, Job, Source
from bot.model.verdicts import Basis, Evidence, Finding, Verdict

RUNNER_LOST = "the runner was lost before any step failed"


def machine_fault(job: Job) -> Finding | None:
    """The excuse of a job whose machine failed before any of its own steps did."""
    if job.source is not Source.JOB or job.conclusion != "failure":
        return None
    if job.failed_step is None and job.explanation is None and not job.causes:
        said = RUNNER_LOST if job.runner else "never got a runner"
    elif job.explanation is None or not job.explanation.complete or not job.causes:
        return None
    elif job.failed_step is None and _lost_its_runner(job):
        said = RUNNER_LOST
    elif job.failed_step == RUNNER_SETUP and all(map(is_infrastructure, job.causes)):
        said = "the runner could not be set up"
    else:
        return None
    cause = next(iter(job.causes), None)
    return Finding(
        Verdict.FLAKY, Evidence(said, job.html_url), cause, infrastructure=True, basis=Basis.MACHINE
    )


def is_infrastructure(cause: Cause) -> bool:
    return cause.kind in INFRASTRUCTURE_KINDS


def _lost_its_runner(job: Job) -> bool:
    kinds = {cause.kind for cause in job.causes}
    return "runner" in kinds and kinds <= {"runner", "cancelled"}
