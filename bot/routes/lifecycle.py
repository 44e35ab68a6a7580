"""Routes for ciflow tags, automatic labels, the `cc` line and the required label."""

from collections.abc import Iterator

from bot.comments.lifecycle import exported
from bot.config.labeler import LABELER
from bot.features.area import Area, On
from bot.github.actions import WORKFLOW_RUN
from bot.github.events import ISSUES, PULL_REQUEST
from bot.model.events import IssueEvent, PullEvent
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy.exported import exported_revision
from bot.tasks import ciflow
from bot.tasks.context import Context, StatusHooks
from bot.tasks.labelling import label_if_due, label_pull
from bot.tasks.requirements import check_label_if_due, check_required_label, label_notices, notice_first_label
from bot.tasks.subscriptions import copy_in_if_due, copy_in_subscribers
from bot.tasks.task import task


def tend_pull(ctx: Context, pull: Pull, added_label: str | None = None) -> None:
    label_if_due(ctx, pull)
    copy_in_if_due(ctx, pull, added_label)
    check_label_if_due(ctx, pull)


def hear_pull(ctx: Context, event: PullEvent) -> None:
    pull = ctx.known_pull(event.pull.number)
    if pull.is_open:
        tend_pull(ctx, pull, event.label if event.action == "labeled" else None)


def hear_issue(ctx: Context, event: IssueEvent) -> None:
    if event.action == "labeled":
        copy_in_if_due(ctx, event.issue, event.label)


@task(lock="sweep/lifecycle", priority=Priority.SWEEP)
def sweep_open_pulls(ctx: Context) -> None:
    for pull in ctx.known_pulls.open():
        if ctx.is_active(pull):
            tend_pull(ctx, pull)


def export_notices(_ctx: Context, pull: Pull) -> Iterator[Notice]:
    if revision := exported_revision(pull.body):
        yield exported(revision)


AREA = Area(
    events=(
        On(PULL_REQUEST, ciflow.follow_pull),
        On(PULL_REQUEST, hear_pull),
        On(ISSUES, hear_issue),
        On(WORKFLOW_RUN, ciflow.follow_run),
    ),
    tasks=(
        ciflow.sync_ciflow,
        ciflow.cancel_unwanted_runs,
        label_pull,
        copy_in_subscribers,
        check_required_label,
    ),
    sweeps=(ciflow.sweep_ciflow, sweep_open_pulls, notice_first_label),
    status=StatusHooks(notices=(ciflow.ciflow_notices, label_notices, export_notices)),
    files=(LABELER,),
)
