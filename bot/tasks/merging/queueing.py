"""Puts a pull request into GitHub's merge queue, and takes it out again."""

from collections.abc import Callable
from datetime import datetime

from bot.comments.merge_queue import removal_reason
from bot.github.errors import GitHubError
from bot.github.merge_queue import MergeQueue
from bot.model.errors import Refusal
from bot.model.merging import Hold, Obstacle
from bot.model.pulls import Pull
from bot.tasks.context import Context


def enqueue(ctx: Context, pull: Pull, before_writing: Callable[[], None]) -> Obstacle:
    queue = MergeQueue(ctx.github.api)
    standing = queue.standing(pull.number)
    before_writing()
    try:
        if not standing.queued:
            queue.enqueue(standing, pull.head_sha)
    except GitHubError as error:
        if "already" not in error.message:
            return Obstacle(Hold.RULE_VIOLATION, (" ".join(error.message.split()),))
    return Obstacle(Hold.QUEUE)


def is_still_queued(ctx: Context, number: int, queued_at: datetime) -> bool:
    """Or landed by the queue. What anyone else took out is refused, or it would go round for ever."""
    standing = MergeQueue(ctx.github.api).standing(number)
    removal = standing.last_removal
    if standing.queued or removal is None or removal.at < queued_at or removal.is_by(ctx.github.login):
        return standing.queued
    if not removal.merged:
        raise Refusal(f"it was removed from the merge queue: {removal_reason(removal)} Ask again to retry.")
    return True


def leave_queue(ctx: Context, number: int) -> bool:
    """False if that comes too late, since the queue has landed it."""
    queue = MergeQueue(ctx.github.api)
    standing = queue.standing(number)
    if standing.queued:
        queue.dequeue(standing)
        return True
    return not (standing.last_removal and standing.last_removal.merged)
