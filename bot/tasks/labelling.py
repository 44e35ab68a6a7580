"""Adds the labels that a pull request's paths and title call for."""

from bot.config.labeler import LABELER
from bot.model.pulls import Pull
from bot.policy.autolabel import labels_called_for, removed_labels
from bot.tasks.context import Context
from bot.tasks.facts import Fact, changed_files
from bot.tasks.task import task

_LABELLED = Fact("labelled", bool)


@task(lock="labels/{number}")
def label_pull(ctx: Context, *, number: int) -> None:
    pull = ctx.known_pull(number)
    called_for = labels_called_for(
        pull, changed_files(ctx, pull), ctx.file(LABELER), ctx.config.autolabel.titles
    )
    missing = {label.casefold() for label in called_for} - {label.casefold() for label in pull.labels}
    if missing and pull.is_open:
        missing -= removed_labels(ctx.github.issues.history(number))
        existing = ctx.github.issues.repository_labels()
        ctx.github.issues.add_labels(number, [label for label in existing if label.casefold() in missing])
    _LABELLED.put(ctx, number, _basis(pull), True)


def label_if_due(ctx: Context, pull: Pull) -> None:
    config = ctx.config.autolabel
    if (
        config.enabled
        and (config.titles or ctx.file(LABELER))
        and not _LABELLED.get(ctx, pull.number, _basis(pull))
    ):
        ctx.enqueue(label_pull.work(ctx.repo, number=pull.number))


def _basis(pull: Pull) -> object:
    return pull.head_sha, pull.base_ref, pull.title
