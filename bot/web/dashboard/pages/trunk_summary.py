"""The top of the trunk page: how the newest commit stands, and why viable/strict lags."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

from bot.model.ci import TrunkCommit
from bot.model.merging import ViableStanding
from bot.triage.history import Breakage
from bot.triage.timeline import Result, Standing
from bot.web.dashboard.view import View


class NewestCommit(View):
    standing: Standing | Literal["partly_run", "no_results"]
    """Its worst job's. `partly_run` where none failed, but too little ran to call it passed."""
    jobs: int
    """How many were not skipped."""
    most_jobs: int
    """The most that a push started on any commit of the page."""
    not_run: list[str]
    """Required workflows, and jobs with a cause that is not fixed, that have no result here."""


class UnmetRow(View):
    workflow: str
    state: str
    url: str | None


class HeldRow(View):
    sha: str
    title: str
    unmet: list[UnmetRow]


class ReasonRow(View):
    workflow: str
    state: str
    commits: int
    newest: str
    url: str | None
    """Of its run on `newest`."""


class ViableView(View):
    branch: str
    sha: str | None
    committed_at: datetime | None
    behind: int | None
    """How many commits trunk has that it lacks."""
    checked_at: datetime
    held: list[HeldRow]
    problem: str | None
    reasons: list[ReasonRow]
    """What holds those commits back, the commonest first."""


def newest_commit(
    commits: Sequence[TrunkCommit],
    results: Sequence[Result],
    breakages: Sequence[Breakage],
    viable: ViableStanding | None,
) -> NewestCommit | None:
    if not commits:
        return None
    sha = commits[0].sha
    ran = [result for result in results if result.standing != "skipped"]
    own = [result for result in ran if result.job.sha == sha]
    most = max(Counter(job.sha for job, _ in ran if job.event != "schedule").values(), default=0)
    unmet = (one for held in (viable.held if viable else ()) if held.sha == sha for one in held.unmet)
    names = {job.family: job.full_name for one in breakages for job in one.failures}
    unfixed = {family for one in breakages for family in one.failing_families}
    not_run = [
        *(one.workflow for one in unmet if one.state in ("not run", "skipped")),
        *sorted(names.get(family, family) for family in unfixed - {job.family for job, _ in own}),
    ]
    worst = min((standing for _, standing in own), key=get_args(Standing).index, default=None)
    is_partial = worst in ("passed", "flaky", "unstable") and (not_run or 2 * len(own) <= most)
    standing = "partly_run" if is_partial else "failed" if worst == "began" else worst or "no_results"
    return NewestCommit(standing=standing, jobs=len(own), most_jobs=most, not_run=not_run)
