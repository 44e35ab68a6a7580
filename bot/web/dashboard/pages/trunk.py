"""The default branch: commits against jobs, where each cause began, and viable/strict."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, get_args

from fastapi import Query

from bot.model.ci import Job, TrunkCommit
from bot.store.ci import CiHistory
from bot.store.database import Database
from bot.store.marks import HonouredIssues
from bot.store.trunk_grid import TrunkGrid
from bot.store.viable import ViableRecord
from bot.triage import marks
from bot.triage.attempts import with_runs
from bot.triage.timeline import Breakage, Result, Standing, breakages, latest_results
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.view import View

_COMMITS_A_PAGE = 20
_OWN_ROWS = 25
_BREAKAGES_SHOWN = 50
# How far back a cause that was there before the page's oldest commit is followed.
_EARLIER_COMMITS = 200
_EARLIER_JOBS = 1000
_WORST_FIRST: tuple[Standing, ...] = get_args(Standing)


class CommitRow(View):
    sha: str
    title: str
    author: str
    committed_at: datetime
    pull: int | None


class CountedCommit(CommitRow):
    counts: dict[Standing, int]


class Cell(View):
    standing: Standing
    """The worst, where it stands for several jobs."""
    html_url: str | None
    cause: str | None


class JobRow(View):
    workflow: str
    name: str | None
    """Null for the row that stands for the rest of the workflow's jobs."""
    jobs: int
    cells: list[Cell | None]
    """One for each commit. Null where it did not run."""


class BreakageRow(View):
    cause: str | None
    jobs: list[str]
    """The one that first showed it comes first."""
    html_url: str | None
    """Of that job."""
    began: CommitRow
    suspects: int | None
    """It began in one of this many commits, ending with `began`. Null if no earlier pass is on record."""
    fixed_by: str | None
    """Null unless it was fixed by the newest commit of this page."""


class UnmetRow(View):
    workflow: str
    state: str
    url: str | None


class HeldRow(View):
    sha: str
    title: str
    unmet: list[UnmetRow]


class ViableView(View):
    branch: str
    sha: str | None
    committed_at: datetime | None
    behind: int | None
    """How many commits trunk has that it lacks."""
    checked_at: datetime
    held: list[HeldRow]
    problem: str | None


class TrunkPage(View):
    branch: str
    viable: ViableView | None
    commits: list[CountedCommit]
    """Newest first."""
    workflow: str | None
    rows: list[JobRow]
    breakage_count: int
    breakages: list[BreakageRow]
    """Those not fixed first, then the newest."""
    paging: Paging


def trunk(
    bot: Bot,
    repo: Repo,
    workflow: Annotated[str | None, Query(description="Gives each job of this one workflow a row.")] = None,
    page: PageNumber = 1,
) -> TrunkPage:
    """Trunk's commits against their jobs, the commit where each cause began, and viable/strict's lag."""
    grid = TrunkGrid(bot.db, repo.name)
    commits, paging = paged(grid.commits, page, _COMMITS_A_PAGE)
    runs = grid.runs([commit.sha for commit in commits])
    results = _results(bot.db, repo.name, with_runs(grid.jobs(runs), runs))
    history = [*commits, *grid.commits(_EARLIER_COMMITS, page * _COMMITS_A_PAGE)]
    found = _breakages(bot.db, repo.name, history, len(commits), results)
    beginnings = {job_id for breakage in found if breakage.last_good for job_id in breakage.first_ids}
    results = [Result(one.job, "began") if one.job.id in beginnings else one for one in results]
    counts = Counter((result.job.sha, result.standing) for result in results)
    viable = ViableRecord(bot.db, repo.name).get()
    return TrunkPage(
        branch=repo.default_branch,
        viable=ViableView.model_validate(viable) if viable else None,
        commits=[_counted(commit, counts) for commit in commits],
        workflow=workflow,
        rows=_rows(commits, results, workflow),
        breakage_count=len(found),
        breakages=[_breakage(breakage, history) for breakage in found[:_BREAKAGES_SHOWN]],
        paging=paging,
    )


def _results(db: Database, repo: str, jobs: list[Job]) -> list[Result]:
    issues = HonouredIssues(db, repo).all().values()
    named = (marks.marked_by(issue, word) for issue in issues for word in (marks.UNSTABLE, marks.DISABLED))
    flaky_ids = TrunkGrid(db, repo).flaky_job_ids([job.id for job in jobs if job.failed])
    return latest_results(jobs, flaky_ids, [marked for marked in named if marked])


def _breakages(
    db: Database, repo: str, history: list[TrunkCommit], shown: int, results: list[Result]
) -> list[Breakage]:
    shas = [commit.sha for commit in history]
    found = breakages(shas[:shown][::-1], results)
    if older := [breakage for breakage in found if breakage.last_good is None]:
        depth = _EARLIER_JOBS // len({name for breakage in older for name in breakage.job_names})
        families = {breakage.first.family for breakage in older}
        earlier = _results(db, repo, CiHistory(db, repo).trunk_jobs(shas[shown:][:depth], families))
        found = breakages(shas[::-1], [*earlier, *results])
    on_page = [breakage for breakage in reversed(found) if breakage.fixed_by in (None, *shas[:shown])]
    return sorted(on_page, key=lambda breakage: breakage.fixed_by is not None)


def _breakage(breakage: Breakage, history: list[TrunkCommit]) -> BreakageRow:
    shas = [commit.sha for commit in history]
    began, first = shas.index(breakage.first.sha), breakage.first.full_name
    return BreakageRow(
        cause=breakage.text,
        html_url=breakage.first.html_url,
        jobs=[first, *sorted(breakage.job_names - {first})],
        began=CommitRow.model_validate(history[began]),
        suspects=shas.index(breakage.last_good) - began if breakage.last_good else None,
        fixed_by=breakage.fixed_by,
    )


def _counted(commit: TrunkCommit, counts: Counter[tuple[str, Standing]]) -> CountedCommit:
    tally = {standing: counts[commit.sha, standing] for standing in _WORST_FIRST}
    tally["failed"] += tally.pop("began")
    counted = {standing: total for standing, total in tally.items() if total}
    return CountedCommit(**dict(CommitRow.model_validate(commit)), counts=counted)


def _rows(commits: Sequence[TrunkCommit], results: list[Result], workflow: str | None) -> list[JobRow]:
    """Jobs with trouble come first. Where there are many jobs, the others share a row for each workflow."""
    by_job: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        if workflow in (None, result.job.workflow):
            by_job[result.job.workflow, result.job.name].append(result)
    age = {commit.sha: at for at, commit in enumerate(commits)}
    trouble = {key: _latest_trouble(listed, age) for key, listed in by_job.items()}
    ordered = sorted(by_job, key=lambda key: (trouble[key] is None, trouble[key], key))
    if not workflow and len(ordered) > _OWN_ROWS:
        ordered = [key for key in ordered[:_OWN_ROWS] if trouble[key]]
    rows = [_row(*key, by_job.pop(key), commits) for key in ordered]
    rest: defaultdict[str, list[Result]] = defaultdict(list)
    for (name, _job), listed in sorted(by_job.items()):
        rest[name] += listed
    return rows + [_row(name, None, listed, commits) for name, listed in rest.items()]


def _latest_trouble(results: list[Result], age: dict[str, int]) -> tuple[bool, int] | None:
    troubles = [
        (result.standing in ("flaky", "unstable"), age[result.job.sha])
        for result in results
        if result.standing in ("began", "failed", "flaky", "unstable")
    ]
    return min(troubles, default=None)


def _row(workflow: str, name: str | None, results: list[Result], commits: Sequence[TrunkCommit]) -> JobRow:
    best_first = sorted(results, key=lambda result: -_WORST_FIRST.index(result.standing))
    worst = {result.job.sha: result for result in best_first}
    return JobRow(
        workflow=workflow,
        name=name,
        jobs=len({result.job.name for result in results}),
        cells=[_cell(worst[commit.sha]) if commit.sha in worst else None for commit in commits],
    )


def _cell(result: Result) -> Cell:
    job = result.job
    return Cell(
        standing=result.standing, html_url=job.html_url, cause=job.causes[0].text if job.causes else None
    )
