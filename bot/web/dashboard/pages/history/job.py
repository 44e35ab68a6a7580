"""One job, over trunk and pull requests."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, get_args

from fastapi import HTTPException, Query

from bot.comments.text import shorten
from bot.model.ci import Job
from bot.store.past_jobs import PastJobs
from bot.store.stored_config import stored_config
from bot.store.trunk_history import RECENT_COMMITS
from bot.triage import marks
from bot.triage.history import Breakage
from bot.triage.timeline import Result, Standing
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.breakages import CommitRow, standings, unstable_or_disabled
from bot.web.dashboard.pages.history.on_trunk import OnTrunk
from bot.web.dashboard.pages.history.record import CauseHits, PlaceFilter, Record, Recorder
from bot.web.dashboard.paging import PageNumber
from bot.web.dashboard.period import Days, Period


class CommitResult(CommitRow):
    standing: Standing | None
    """Null where it did not run."""
    html_url: str | None


class JobPage(Record):
    name: str
    shards: list[str]
    """The jobs whose names differ only in what may be shard numbers. Trunk's history takes them as one."""
    ignored: bool
    """By `status.ignore`, so that neither the status comment nor the trunk page shows it."""
    issue_url: str | None
    """Of the issue that marks it unstable or disabled."""
    failing_since: CommitRow | None
    """The first trunk commit on which it showed a cause that it has not been free of since."""
    last_passed: datetime | None
    """On trunk, within the period."""
    commits: list[CommitResult]
    """Those of the trunk page, newest first."""
    causes: list[CauseHits]


def history_of_job(
    bot: Bot,
    repo: Repo,
    full_name: Annotated[str, Query(alias="job", description="As `WORKFLOW / JOB`.")],
    days: Days = 30,
    on: PlaceFilter = "all",
    page: PageNumber = 1,
) -> JobPage:
    """Since when a job fails on trunk, how often it fails anywhere, with which causes, and for whom."""
    store, period = PastJobs(bot.db, repo.name), Period.ending(bot.clock(), days)
    family = Job(0, "", full_name, "", "").family
    kin = store.of_family(family, period.start)
    own = [one for one in kin if one.job.full_name == full_name]
    if not (example := own[0].job if own else store.any_named(full_name, family)):
        raise HTTPException(404, f"No job of GitHub Actions called “{shorten(full_name, 200)}” is on record.")
    recorder = Recorder(bot, repo.name, period, own)
    trunk = recorder.trunk
    breakages = trunk.breakages(lambda one: full_name in one.job_names)
    incidents = trunk.incidents(
        lambda one: family in one.families or any(job.name == full_name for job in one.jobs)
    )
    recent = list(trunk.commits)[:RECENT_COMMITS]
    jobs = [job for job in store.trunk_jobs(recent, [family]) if job.full_name == full_name]
    marked = marks.naming_job(unstable_or_disabled(trunk.issues), example)
    return JobPage(
        **dict(recorder.record(trunk.rows(breakages), incidents, on, page)),
        name=full_name,
        shards=sorted({one.job.full_name for one in kin} - {full_name}),
        ignored=example.is_named(stored_config(bot.db, repo.name).status.ignore),
        issue_url=marked.url if marked else None,
        failing_since=_failing_since(family, breakages, trunk),
        last_passed=next((one.at for one in own if one.on_trunk and one.job.succeeded), None),
        commits=_results(recent, standings(jobs, trunk.present, trunk.issues), trunk),
        causes=recorder.causes(store.signatures_by_job(period.start, family=family)),
    )


def _failing_since(family: str, breakages: Sequence[Breakage], trunk: OnTrunk) -> CommitRow | None:
    lasting = (one for one in breakages if family in one.failing_families)
    shas = {job.sha for one in lasting for job in one.failures if job.family == family}
    first = next((sha for sha in trunk.present.shas if sha in shas), None)
    return CommitRow.model_validate(trunk.commits[first]) if first else None


def _results(shas: Sequence[str], results: Sequence[Result], trunk: OnTrunk) -> list[CommitResult]:
    best_first = sorted(results, key=lambda result: -get_args(Standing).index(result.standing))
    worst = {result.job.sha: result for result in best_first}
    return [
        CommitResult(
            **dict(CommitRow.model_validate(trunk.commits[sha])),
            standing=result.standing if (result := worst.get(sha)) else None,
            html_url=result.job.html_url if result else None,
        )
        for sha in shas
    ]
