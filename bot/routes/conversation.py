"""From comments and reviews to commands."""

import structlog

from bot.commands.conversation import catch_up_from, is_void, lines_for_the_bot, may_catch_up, obey_in_order
from bot.commands.dispatch import Dispatcher
from bot.commands.names import note_names
from bot.features.area import Area, On
from bot.github.events import ISSUE_COMMENT, PUSH, REVIEW
from bot.model.events import CommentEvent, PushEvent, ReviewEvent
from bot.model.utterances import Thread, Utterance, comment_key
from bot.model.work import Priority
from bot.routes.features import COMMANDS
from bot.store.commands import CommandRecord
from bot.tasks.context import Context
from bot.tasks.task import task

log = structlog.get_logger()

_DISPATCHER = Dispatcher(COMMANDS)


@task(lock="commands/{number}", priority=Priority.COMMAND)
def obey(ctx: Context, *, number: int, utterance: Utterance) -> None:
    obey_in_order(ctx, _DISPATCHER, utterance)


def hear_comment(ctx: Context, event: CommentEvent) -> None:
    if event.action == "created":
        _hear(ctx, Utterance.of_comment(Thread.of(event.issue), event.comment))


def hear_review(ctx: Context, event: ReviewEvent) -> None:
    if event.action == "submitted":
        _hear(ctx, Utterance.of_review(event.pull, event.review))


def notice_new_names(ctx: Context, event: PushEvent) -> None:
    if event.branch == ctx.repository.default_branch:
        note_names(ctx)


@task(lock="sweep/commands", priority=Priority.SWEEP)
def find_missed_commands(ctx: Context) -> None:
    note_names(ctx)
    record = CommandRecord(ctx.db, ctx.repo)
    # A day's boundary keeps the request the same between sweeps, so it can be conditional.
    since = catch_up_from(ctx).replace(hour=0, minute=0, second=0)
    for number, comment in ctx.github.issues.comments_since(since):
        if may_catch_up(ctx, comment) and not record.of(comment_key(comment.id)):
            _hear(ctx, Utterance.of_comment(Thread.of(ctx.github.issues.get(number)), comment))


def _hear(ctx: Context, utterance: Utterance) -> None:
    if not lines_for_the_bot(ctx, utterance):
        return
    if is_void(ctx, utterance):
        log.info("command_ignored", reason="it was given before shadow mode ended")
    else:
        ctx.enqueue_awaited(obey.work(ctx.repo, number=utterance.thread.number, utterance=utterance))


AREA = Area(
    events=(On(ISSUE_COMMENT, hear_comment), On(REVIEW, hear_review), On(PUSH, notice_new_names)),
    tasks=(obey,),
    sweeps=(find_missed_commands,),
)
