"""The default branch: commits against jobs, where each cause began, and viable/strict."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated, get_args

from fastapi import Query

from bot.model.ci import Source, TrunkCommit, not_named
from bot.store.marks import HonouredIssues
from bot.store.stored_config import stored_config
from bot.store.trunk_grid import TrunkGrid
from bot.store.trunk_history import RECENT_COMMITS, trunk_history
from bot.store.viable import ViableRecord
from bot.store.workflows import WorkflowNames
from bot.triage import marks
from bot.triage.attempts import with_runs
from bot.triage.history import Breakage, TrunkHistory
from bot.triage.timeline import Result, Standing
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.breakages import BreakageRow, CommitRow, breakage_row, standings
from bot.web.dashboard.pages.trunk_summary import HeldRow as HeldRow
from bot.web.dashboard.pages.trunk_summary import NewestCommit, ViableView, newest_commit
from bot.web.dashboard.pages.trunk_summary import UnmetRow as UnmetRow
from bot.web.dashboard.paging import PageNumber, Paging, paged, unknown_filter
from bot.web.dashboard.view import View

_COMMITS_A_PAGE = RECENT_COMMITS
_OWN_ROWS = 25
_BREAKAGES_SHOWN = 50
_WORST_FIRST: tuple[Standing, ...] = get_args(Standing)
_BADNESS = {standing: -at for at, standing in enumerate(_WORST_FIRST)}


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
    has_history: bool
    """False for that row, and for a run that stands in for jobs that never started."""
    jobs: int
    cells: list[Cell | None]
    """One for each commit. Null where it did not run."""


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
    shown = not_named(with_runs(grid.jobs(runs), runs), ignored)
    results = standings(shown, history, issues)
    workflows = {*WorkflowNames(bot.db, repo.name).by_path().values(), *(run.workflow for run in runs)}
    if workflow and workflow not in workflows:
        raise unknown_filter("workflow", workflow, workflows)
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
        breakages=[breakage_row(one, history.shas, known) for one in found[:_BREAKAGES_SHOWN]],
        paging=paging,
    )


def _worth_showing(history: TrunkHistory, commits: Sequence[TrunkCommit]) -> list[Breakage]:
    """A flake or a lost runner is only a cell of the grid. A fault of the machines that lasts is more."""
    ends = (None, *(commit.sha for commit in commits))
    found = [one for one in reversed(history.breakages) if one.fixed_by in ends and not one.is_passing_fault]
    return sorted(found, key=lambda one: one.fixed_by is not None)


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
    best_first = sorted(results, key=lambda result: _BADNESS[result.standing])
    worst = {result.job.sha: result for result in best_first}
    return JobRow(
        workflow=workflow,
        name=name,
        has_history=name is not None and any(result.job.source is Source.JOB for result in results),
        jobs=len({result.job.name for result in results}),
        cells=[_cell(worst[commit.sha]) if commit.sha in worst else None for commit in commits],
    )


def _cell(result: Result) -> Cell:
    job = result.job
    return Cell(
        standing=result.standing, html_url=job.html_url, cause=job.causes[0].text if job.causes else None
    )
