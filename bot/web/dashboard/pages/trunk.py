"""The default branch: commits against jobs, where each cause began, and viable/strict."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, get_args

from fastapi import Query

from bot.model.ci import Job, TrunkCommit
from bot.model.pulls import Issue
from bot.store.marks import HonouredIssues
from bot.store.stored_config import stored_config
from bot.store.trunk_grid import TrunkGrid
from bot.store.trunk_history import RECENT_COMMITS, trunk_history
from bot.store.viable import ViableRecord
from bot.triage import marks
from bot.triage.attempts import with_runs
from bot.triage.history import Breakage, TrunkHistory
from bot.triage.timeline import Result, Standing, latest_results
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.trunk_summary import HeldRow as HeldRow
from bot.web.dashboard.pages.trunk_summary import NewestCommit, ViableView, newest_commit
from bot.web.dashboard.pages.trunk_summary import UnmetRow as UnmetRow
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.view import View

_COMMITS_A_PAGE = RECENT_COMMITS
_OWN_ROWS = 25
_BREAKAGES_SHOWN = 50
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
    ending: str | None
    """`fixed`; `rerun` if a commit that showed it then passed; `removed` if its job is gone."""
    infrastructure: bool
    """The machines or the network failed, so no commit is to blame."""
    last_seen: str
    """The latest commit that showed it."""


class SevRow(View):
    number: int
    title: str
    url: str
    blocks_merges: bool


class TrunkPage(View):
    branch: str
    sevs: list[SevRow]
    """The open `ci: sev` issues."""
    newest: NewestCommit | None
    viable: ViableView | None
    commits: list[CountedCommit]
    """Newest first."""
    workflow: str | None
    rows: list[JobRow]
    breakage_count: int
    unfixed_count: int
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
    grid, skipped = TrunkGrid(bot.db, repo.name), (page - 1) * _COMMITS_A_PAGE
    commits, paging = paged(grid.commits, page, _COMMITS_A_PAGE)
    runs = grid.runs([commit.sha for commit in commits])
    history = trunk_history(bot.db, repo.name, bot.clock(), skip=skipped)
    issues = HonouredIssues(bot.db, repo.name).all().values()
    ignored = stored_config(bot.db, repo.name).status.ignore
    shown = [job for job in with_runs(grid.jobs(runs), runs) if not job.is_named(ignored)]
    results = _results(shown, history, issues)
    found = _worth_showing(history, commits)
    known = {commit.sha: commit for commit in grid.commits(len(history.shas), skipped)}
    counts = Counter((result.job.sha, result.standing) for result in results)
    viable = ViableRecord(bot.db, repo.name).get()
    return TrunkPage(
        branch=repo.default_branch,
        sevs=[SevRow.model_validate(sev) for sev in marks.sevs(issues)],
        newest=newest_commit(commits, results, found, viable),
        viable=ViableView.model_validate(viable) if viable else None,
        commits=[_counted(commit, counts) for commit in commits],
        workflow=workflow,
        rows=_rows(commits, results, workflow),
        breakage_count=len(found),
        unfixed_count=sum(not one.fixed_by for one in found),
        breakages=[_breakage(one, history.shas, known) for one in found[:_BREAKAGES_SHOWN]],
        paging=paging,
    )


def _results(jobs: list[Job], history: TrunkHistory, issues: Iterable[Issue]) -> list[Result]:
    named = (marks.marked_by(issue, word) for issue in issues for word in (marks.UNSTABLE, marks.DISABLED))
    blamed = [one for one in history.breakages if not one.excuse]
    beginnings = {job_id for one in blamed if one.last_good for job_id in one.first_ids}
    results = latest_results(jobs, (), [marked for marked in named if marked])
    return [
        Result(job, "began" if job.id in beginnings else "flaky" if history.is_excused(job.id) else "failed")
        if standing == "failed"
        else Result(job, standing)
        for job, standing in results
    ]


def _worth_showing(history: TrunkHistory, commits: Sequence[TrunkCommit]) -> list[Breakage]:
    """A flake or a lost runner is only a cell of the grid. A fault of the machines that lasts is more."""
    ends = (None, *(commit.sha for commit in commits))
    found = [one for one in reversed(history.breakages) if one.fixed_by in ends and not one.is_passing_fault]
    return sorted(found, key=lambda one: one.fixed_by is not None)


def _breakage(breakage: Breakage, shas: list[str], commits: dict[str, TrunkCommit]) -> BreakageRow:
    first = breakage.first
    return BreakageRow(
        cause=breakage.text,
        html_url=first.html_url,
        jobs=[first.full_name, *sorted(breakage.job_names - {first.full_name})],
        began=CommitRow.model_validate(commits[first.sha]),
        suspects=shas.index(first.sha) - shas.index(breakage.last_good) if breakage.last_good else None,
        fixed_by=breakage.fixed_by,
        ending=breakage.ending,
        infrastructure=breakage.excuse == "infrastructure",
        last_seen=breakage.latest.sha,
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
