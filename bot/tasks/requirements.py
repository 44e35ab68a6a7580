"""The label that a pull request must have, as a check and as an item in the status comment."""

from collections.abc import Iterator

from bot.comments.lifecycle import REVERT_NEEDS_NO_LABEL, label_check, label_missing
from bot.model.notices import Notice
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy.autolabel import likely_label, with_prefix
from bot.policy.reverts import reverted_by
from bot.tasks.checks import publish_check
from bot.tasks.context import Context
from bot.tasks.facts import Fact, changed_files
from bot.tasks.task import task
from bot.tasks.triage.status import refresh_status

_CANDIDATES = Fact("required labels", list[str])
_CHECKED = Fact("required label checked", bool)


@task(lock="requirements/{number}")
def check_required_label(ctx: Context, *, number: int) -> None:
    pull, prefix = ctx.known_pull(number), ctx.config.requirements.label_prefix
    if _is_own_revert(ctx, pull):
        publish_check(ctx, pull.head_sha, REVERT_NEEDS_NO_LABEL)
    elif with_prefix(pull.labels, prefix) or _candidates(ctx, pull):
        publish_check(ctx, pull.head_sha, label_check(prefix, next(label_notices(ctx, pull), None)))
        ctx.enqueue(refresh_status.work(ctx.repo, number=number))
    _CHECKED.put(ctx, number, _basis(ctx, pull), True)
    # A label that changed meanwhile may have been taken for checked.
    check_label_if_due(ctx, ctx.known_pull(number))


def check_label_if_due(ctx: Context, pull: Pull) -> None:
    if ctx.config.requirements.enabled and not _CHECKED.get(ctx, pull.number, _basis(ctx, pull)):
        ctx.enqueue(check_required_label.work(ctx.repo, number=pull.number))


@task(lock="sweep/requirements", priority=Priority.SWEEP)
def notice_first_label(ctx: Context) -> None:
    """Pull requests that needed no label, as the repository had none, need one as soon as it has."""
    config = ctx.config.requirements
    exempt = [
        pull
        for pull in (ctx.known_pulls.open() if config.enabled else ())
        if ctx.is_active(pull)
        and _CANDIDATES.get(ctx, pull.number, (pull.head_sha, config.label_prefix)) == []
    ]
    if exempt and (labels := with_prefix(ctx.github.issues.repository_labels(), config.label_prefix)):
        with ctx.db.write():
            for pull in exempt:
                _CANDIDATES.put(ctx, pull.number, (pull.head_sha, config.label_prefix), labels)
                ctx.enqueue(check_required_label.work(ctx.repo, number=pull.number))


def label_notices(ctx: Context, pull: Pull) -> Iterator[Notice]:
    config = ctx.config.requirements
    if not config.enabled or with_prefix(pull.labels, config.label_prefix):
        return
    if _is_own_revert(ctx, pull):  # Trunk is broken, and the bot has no author to wait for.
        return
    if candidates := _candidates(ctx, pull):
        likely = likely_label(candidates, config.label_prefix, pull, changed_files(ctx, pull).paths)
        fallback = next((label for label in candidates if label.casefold().endswith("none")), candidates[0])
        yield label_missing(ctx.config.commands.mentions[0], config.label_prefix, likely, fallback)


def _candidates(ctx: Context, pull: Pull) -> list[str]:
    """The repository's labels that would do. With none, there is nothing to require."""
    prefix = ctx.config.requirements.label_prefix
    return _CANDIDATES.recall(
        ctx,
        pull.number,
        (pull.head_sha, prefix),
        lambda: with_prefix(ctx.github.issues.repository_labels(), prefix),
    )


def _basis(ctx: Context, pull: Pull) -> object:
    prefix = ctx.config.requirements.label_prefix
    return pull.head_sha, prefix, bool(with_prefix(pull.labels, prefix))


def _is_own_revert(ctx: Context, pull: Pull) -> bool:
    """The branch comes first, since `lamplighter status` without a token has no login."""
    return reverted_by(pull, pull.author) is not None and pull.author == ctx.github.login
