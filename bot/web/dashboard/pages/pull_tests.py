"""The artifacts of a pull request's runs, and the JUnit results in them."""

from collections.abc import Sequence

from bot.model.artifacts import KeptArtifact, RunArtifacts
from bot.model.ci import Job
from bot.triage.attempts import recoveries
from bot.triage.reported_tests import possible_uploaders
from bot.web.dashboard.view import View


class CaseRow(View):
    name: str
    seconds: float
    message: str
    details: str


class JUnitView(View):
    passed: int
    failed: int
    skipped: int
    flaky: int
    """Those of the passed that had failed first."""
    seconds: float
    failures: list[CaseRow]
    """The first 25."""
    slowest: list[CaseRow]
    problems: list[str]
    """Why some results may be missing."""


class ArtifactRow(View):
    name: str
    workflow: str
    before_rerun: bool
    """It was there before the latest attempt of its run, so its results may be outdated."""
    passed_on_rerun: bool
    """Tests failed in it, and the job that ran them has passed since."""
    size: int
    html_url: str
    """Where GitHub offers it, until it expires."""
    tests: JUnitView | None
    unopened: str | None
    """Why it was not searched for test results, although its name suggests some."""


def artifact_rows(runs: Sequence[RunArtifacts], jobs: Sequence[Job]) -> list[ArtifactRow]:
    """`jobs` are every attempt on the commit."""
    failing = {job.name for job in jobs if job.failed} if runs else set()
    passing = {job.name for job in jobs if job.succeeded}
    recovered = {
        job.id for job in recoveries(job for job in jobs if job.name in failing and job.name in passing)
    }
    return [
        _artifact(run, kept, _passed_on_rerun(kept, own, recovered))
        for run in runs
        for own in [[job for job in jobs if job.run_id == run.run_id]]
        for kept in run.artifacts
    ]


def _passed_on_rerun(kept: KeptArtifact, jobs: Sequence[Job], recovered: set[int]) -> bool:
    """That its run was repeated is not enough: another job may have been rerun, or this one failed again."""
    if not (kept.tests and kept.tests.failed and any(job.id in recovered for job in jobs)):
        return False
    uploaders = possible_uploaders(kept, jobs)
    return bool(uploaders) and all(job.id in recovered for job in uploaders)


def _artifact(run: RunArtifacts, kept: KeptArtifact, passed_on_rerun: bool) -> ArtifactRow:
    return ArtifactRow(
        name=kept.artifact.name,
        workflow=run.workflow,
        before_rerun=kept.attempt < run.attempt,
        passed_on_rerun=passed_on_rerun,
        size=kept.artifact.size,
        html_url=f"{run.html_url}/artifacts/{kept.artifact.id}",
        tests=JUnitView.model_validate(kept.tests) if kept.tests else None,
        unopened=kept.unopened,
    )
