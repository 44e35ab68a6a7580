"""How trunk's history reads on a page. The trunk page and the pages of jobs, tests and causes share it."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from bot.model.causes import Cause
from bot.model.ci import Job, TrunkCommit
from bot.model.pulls import Issue
from bot.model.snapshots import Marked
from bot.triage import marks
from bot.triage.history import Breakage, TrunkHistory
from bot.triage.timeline import Result, latest_results
from bot.web.dashboard.view import View


class CommitRow(View):
    sha: str
    title: str
    author: str
    committed_at: datetime
    pull: int | None


class BreakageRow(View):
    cause: str | None
    signature: str | None
    """Names the cause's page. Null if it is too vague to have one."""
    jobs: list[str]
    """The one that first showed it comes first."""
    html_url: str | None
    """Of that job."""
    began: CommitRow
    suspects: int | None
    """It began in one of this many commits, ending with `began`. Null if no earlier pass is on record."""
    fixed_by: str | None
    """Null unless it was fixed by the newest commit of this page."""
    ending: str | None
    """`fixed`; `rerun` if a commit that showed it then passed; `removed` if its job is gone."""
    infrastructure: bool
    """The machines or the network failed, so no commit is to blame."""
    last_seen: str
    """The latest commit that showed it."""


def filed_signature(cause: Cause | None) -> str | None:
    """A line such as "exit code 1" is filed under no cause, so it has no page."""
    return cause.signature if cause and cause.comparable else None


def unstable_or_disabled(issues: Iterable[Issue]) -> list[Marked]:
    named = (marks.marked_by(issue, word) for issue in issues for word in (marks.UNSTABLE, marks.DISABLED))
    return [marked for marked in named if marked]


def standings(jobs: list[Job], history: TrunkHistory, issues: Iterable[Issue]) -> list[Result]:
    blamed = [one for one in history.breakages if not one.excuse]
    beginnings = {job_id for one in blamed if one.last_good for job_id in one.first_ids}
    return [
        Result(job, "began" if job.id in beginnings else "flaky" if history.is_excused(job.id) else "failed")
        if standing == "failed"
        else Result(job, standing)
        for job, standing in latest_results(jobs, (), unstable_or_disabled(issues))
    ]


def breakage_row(breakage: Breakage, shas: list[str], commits: Mapping[str, TrunkCommit]) -> BreakageRow:
    first = breakage.first
    return BreakageRow(
        cause=breakage.text,
        signature=filed_signature(breakage.cause),
        html_url=first.html_url,
        jobs=[first.full_name, *sorted(breakage.job_names - {first.full_name})],
        began=CommitRow.model_validate(commits[first.sha]),
        suspects=shas.index(first.sha) - shas.index(breakage.last_good) if breakage.last_good else None,
        fixed_by=breakage.fixed_by,
        ending=breakage.ending,
        infrastructure=breakage.excuse == "infrastructure",
        last_seen=breakage.latest.sha,
    )
