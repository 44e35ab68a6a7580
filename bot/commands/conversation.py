"""Runs a thread's commands once each, in the order they were written."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import structlog

from bot.commands.context import CommandContext
from bot.commands.dispatch import Dispatcher
from bot.commands.names import was_for_this_bot
from bot.commands.scanning import command_lines
from bot.comments import replies
from bot.github.budget import Admission
from bot.github.errors import GitHubError
from bot.github.lag import READ_LAG, wait_until_shown
from bot.model.errors import Refusal, TryLater, is_disk_full
from bot.model.pulls import Comment, Role
from bot.model.utterances import Utterance
from bot.policy.permissions import is_known_to_the_project
from bot.store.commands import CommandRecord, Outcome, RecordedCommand
from bot.tasks.context import Context

log = structlog.get_logger()

COMMANDS_PER_COMMENT = 20
# As long as GitHub keeps deliveries. A command older than this would come as a surprise.
_CATCH_UP = timedelta(days=3)
_STRANGERS_SHARE_SPENT = (
    "people who have not contributed here yet share a few commands an hour, and those are used up, "
    "so further ones are ignored for now. Try again in an hour, or ask a maintainer."
)


def lines_for_the_bot(ctx: Context, said: Utterance | Comment) -> list[str]:
    config = ctx.config.commands
    if not config.enabled or (said.by_bot and said.author.lower() not in config.trusted_bots):
        return []
    return command_lines(said.body, config.mentions)


def catch_up_from(ctx: Context) -> datetime:
    """Not from before the mode last changed: such a command is void, or waits for shadow mode to end."""
    since, shadow = max(ctx.watched.since, ctx.now() - _CATCH_UP), ctx.shadow_period
    return max(since, (shadow.ended or shadow.began) + timedelta(seconds=1)) if shadow else since


def is_void(ctx: Context, utterance: Utterance) -> bool:
    """What is first heard after shadow mode, but was written before its end, was meant for the old bot."""
    shadow = ctx.shadow_period
    return shadow is not None and shadow.ended is not None and utterance.written_at < shadow.ended


def may_catch_up(ctx: Context, comment: Comment) -> bool:
    """Only what is unedited: anyone with write access can put words into another's comment."""
    return (
        comment.created_at == comment.updated_at
        and comment.created_at >= catch_up_from(ctx)
        and bool(lines_for_the_bot(ctx, comment))
        and was_for_this_bot(ctx, comment)
    )


def obey_in_order(ctx: Context, dispatcher: Dispatcher, latest: Utterance) -> None:
    record = CommandRecord(ctx.db, ctx.repo)
    # The Action has no record to go by, so it finds missed comments and marks finished ones itself.
    serverless = ctx.settings.serverless
    for utterance in [*(() if serverless else _earlier(ctx, latest)), latest]:
        recorded = record.of(utterance.key)
        if not recorded and (lines := lines_for_the_bot(ctx, utterance)):
            recorded = record.add(utterance, lines[: COMMANDS_PER_COMMENT + 1], claimed_by=latest.key)
        ours = [one for one in recorded if utterance is latest or one.claimed_by == latest.key]
        pending = _admitted(ctx, record, utterance, [one for one in ours if one.outcome == "pending"])
        marked_later = serverless and utterance.review_node is None
        if pending and not marked_later and not _is_over_limit(ctx, record, utterance):
            # A deleted comment or a locked thread takes no reaction; the command still counts.
            with suppress(GitHubError):
                ctx.github.issues.acknowledge(utterance)
        for one in pending:
            outcome, reason = _obey(CommandContext(ctx, utterance, one.position), dispatcher, record, one)
            record.finish(utterance, one.position, outcome, reason)


def _earlier(ctx: Context, latest: Utterance) -> Iterator[Utterance]:
    """Comments before `latest`, whose webhooks may be late or lost."""
    number = latest.thread.number
    comments = ctx.github.issues.comments(number)
    # Until reads show `latest`, they may also lack what came just before it, such as a push or an approval.
    if ctx.now() < latest.written_at + READ_LAG:
        shown = comments if latest.review_node is None else ctx.github.pulls.reviews(number)
        if all(one.id != latest.id for one in shown):
            wait_until_shown(latest.written_at, ctx.now())
    for comment in comments:
        before = (
            comment.id < latest.id if latest.review_node is None else comment.created_at < latest.written_at
        )
        if before and may_catch_up(ctx, comment):
            yield Utterance.of_comment(latest.thread, comment)


def _admitted(
    ctx: Context, record: CommandRecord, utterance: Utterance, pending: list[RecordedCommand]
) -> list[RecordedCommand]:
    """Beyond the strangers' share a command is refused: waiting for room would hold up the whole thread."""
    if not (pending and _is_stranger(ctx, utterance)):
        return pending
    admitted = []
    for one in pending:
        command = CommandContext(ctx, utterance, one.position)
        admission = ctx.github.api.admit_stranger(command.key, command.user)
        if admission is Admission.RUN:
            admitted.append(one)
            continue
        if admission is Admission.REFUSE:
            command.say(_STRANGERS_SHARE_SPENT)
        record.finish(utterance, one.position, "refused", _STRANGERS_SHARE_SPENT)
    return admitted


def _is_stranger(ctx: Context, utterance: Utterance) -> bool:
    """A bot that is heard at all is trusted. The Action remembers nothing to count by."""
    if ctx.settings.serverless or utterance.by_bot or is_known_to_the_project(utterance):
        return False
    return ctx.github.role(utterance.author) < Role.TRIAGE  # GitHub may not tell of a private membership.


def _is_over_limit(ctx: Context, record: CommandRecord, utterance: Utterance) -> bool:
    return record.busiest_hour(utterance) >= ctx.config.commands.per_user_per_hour


def _obey(
    ctx: CommandContext, dispatcher: Dispatcher, record: CommandRecord, command: RecordedCommand
) -> tuple[Outcome, str | None]:
    if _is_over_limit(ctx, record, ctx.utterance):
        return "refused", _refuse_over_limit(ctx, record)
    try:
        if command.position >= COMMANDS_PER_COMMENT:
            raise Refusal(f"I ran only the first {COMMANDS_PER_COMMENT} commands of that comment.")
        dispatcher.run(ctx, command.line)
    except Refusal as refusal:
        ctx.say(str(refusal))
        return "refused", str(refusal)
    except TryLater:
        raise
    except Exception as error:
        if is_disk_full(error):
            raise
        log.exception("command_failed", line=command.line)
        reason = str(error) if isinstance(error, GitHubError) else replies.describe_fault(error)
        ctx.say(replies.command_failed(command.line, reason))
        return "failed", reason
    return "done", None


def _refuse_over_limit(ctx: CommandContext, record: CommandRecord) -> str:
    limit, written = ctx.config.commands.per_user_per_hour, ctx.utterance.written_at
    notice = f"you have given {limit} commands within an hour, so further ones are ignored for now."
    # One reply an hour across all threads, or the refusals would spend the budget that the limit protects.
    if not record.claim_notice(ctx.utterance, ctx.position, notice):
        return f"ignored without a reply: beyond {limit} commands within an hour."
    ctx.reply(ctx.number, f"limit:{ctx.user}:{written:%Y%m%d%H}", replies.addressed(ctx.user, notice))
    return notice
