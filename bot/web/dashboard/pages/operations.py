"""The server's own state."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query

from bot.features.evidence.model import Experiment, Stage
from bot.features.evidence.store import Experiments
from bot.features.evidence.tasks.commits import DAY
from bot.github.budget import Standing
from bot.model.pulls import Repository
from bot.model.work import QueuedWork
from bot.store.activity import Activity
from bot.store.catalog import Catalog
from bot.store.commands import Outcome
from bot.store.failures import Failure, Failures
from bot.store.stored_config import stored_config
from bot.web.dashboard.access import OperatorsBot
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.view import View

_ROWS = 50


class QueuedRow(View):
    task: str
    repo: str
    args: dict[str, Any]
    state: Literal["running", "queued", "retrying"]
    priority: str
    failures: int
    due_at: datetime


class FailedRow(View):
    id: str
    """What `lamplighter tasks retry` takes."""
    task: str
    repo: str
    args: dict[str, Any]
    error: str
    failed_at: datetime


class CommandRow(View):
    repo: str
    number: int
    author: str
    line: str
    html_url: str
    written_at: datetime
    outcome: Outcome
    reason: str | None
    """Markdown."""


class ConfigErrorRow(View):
    repo: str
    path: str
    error: str


class BudgetRow(View, Standing):
    """What is left of one account's hour. `remaining` is null until GitHub has told."""


class SpendRow(View):
    """The CI that the bot has started in one repository in the last 24 hours."""

    repo: str
    runs: int
    runs_per_day: int


class ExperimentRow(View):
    repo: str
    html_url: str
    """Of the run, or for a tag of the commit."""
    sha: str
    tag: str | None
    jobs: list[str]
    reason: str
    refusal: str
    pulls: list[int]
    runs: int
    at: datetime


class OperationsPage(View):
    queue_size: int
    longest_wait_seconds: float
    """How long the oldest work that is due has been waiting."""
    queue: list[QueuedRow]
    """The soonest due."""
    failed_count: int
    failed: list[FailedRow]
    """The newest."""
    budgets: list[BudgetRow]
    writes_per_minute: int
    writes_per_hour: int
    spend: list[SpendRow]
    experiments: list[ExperimentRow]
    """The newest of the last 24 hours."""
    config_errors: list[ConfigErrorRow]
    author: str | None
    commands: list[CommandRow]
    paging: Paging
    """Of the commands."""
    retried: int | None = None
    """How much work the form before this page has queued again."""


def operations(
    bot: OperatorsBot,
    author: str | None = None,
    page: PageNumber = 1,
    retried: Annotated[int | None, Query(ge=0, lt=2**31, include_in_schema=False)] = None,
) -> OperationsPage:
    """The queue, failed work, GitHub's budget, experiments, and who commanded what. Needs the token."""
    activity, backlog = Activity(bot.db), bot.queue.backlog(_ROWS)
    author = author and author.strip().removeprefix("@")
    commands, paging = paged(partial(activity.commands, author), page, _ROWS)
    waits = [(bot.clock() - queued.due_at).total_seconds() for queued in backlog if not queued.running]
    standings = bot.github.budget.standings() if bot.github.budget else []
    spend, experiments = _experiments(bot)
    return OperationsPage(
        queue_size=bot.queue.size(),
        longest_wait_seconds=max([0, *waits]),
        queue=list(map(_queued, backlog)),
        failed_count=Failures(bot.db).count(),
        failed=list(map(_failed, Failures(bot.db).newest(_ROWS))),
        budgets=list(map(BudgetRow.model_validate, standings)),
        writes_per_minute=bot.settings.content_per_minute,
        writes_per_hour=bot.settings.content_per_hour,
        spend=spend,
        experiments=sorted(experiments, key=lambda row: row.at, reverse=True)[:_ROWS],
        config_errors=list(map(ConfigErrorRow.model_validate, activity.config_errors())),
        author=author,
        commands=list(map(CommandRow.model_validate, commands)),
        paging=paging,
        retried=retried,
    )


def _experiments(bot: OperatorsBot) -> tuple[list[SpendRow], list[ExperimentRow]]:
    spend, rows = [], []
    for repo in Catalog(bot.db).repositories(with_private=True):
        config = stored_config(bot.db, repo.name).evidence
        recent = Experiments(bot.db, repo.name).since(bot.clock() - DAY)
        if config.enabled or recent:
            runs = sum(one.cost for one in recent if one.stage is not Stage.REFUSED)
            spend.append(SpendRow(repo=repo.name, runs=runs, runs_per_day=config.runs_per_day))
        rows += [_experiment(repo, one) for one in recent]
    return spend, rows


def _experiment(repo: Repository, one: Experiment) -> ExperimentRow:
    return ExperimentRow(
        repo=repo.name,
        html_url=f"{repo.html_url}/" + (f"actions/runs/{one.run_id}" if one.run_id else f"commit/{one.sha}"),
        sha=one.sha,
        tag=one.tag,
        jobs=[f"{want.workflow} / {want.name}" for want in one.wants],
        reason=one.reason,
        refusal=one.refusal,
        pulls=sorted(one.pulls),
        runs=0 if one.stage is Stage.REFUSED else one.cost,
        at=one.at,
    )


def _queued(queued: QueuedWork) -> QueuedRow:
    work = queued.work
    return QueuedRow(
        task=work.task,
        repo=work.repo,
        args=work.args,
        state="running" if queued.running else "retrying" if work.failures else "queued",
        priority=work.priority.name.lower(),
        failures=work.failures,
        due_at=queued.due_at,
    )


def _failed(failure: Failure) -> FailedRow:
    work = failure.work
    return FailedRow(
        id=work.id,
        task=work.task,
        repo=work.repo,
        args=work.args,
        error=failure.error,
        failed_at=failure.failed_at,
    )
