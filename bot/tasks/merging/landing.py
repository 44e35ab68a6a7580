"""Lands one pull request through GitHub. Whether it deserves to land is the caller's question."""

import re
from collections.abc import Callable
from datetime import datetime

from bot.comments import merging as wording
from bot.comments.text import text
from bot.github.errors import GitHubError
from bot.github.merging import Merging
from bot.model.errors import Refusal
from bot.model.merging import Hold, Obstacle, Outcome
from bot.model.pulls import Pull
from bot.policy.harmless import harmless
from bot.tasks.context import Context
from bot.tasks.merging.protection import has_merge_queue, rule_obstacles
from bot.tasks.merging.queueing import enqueue, is_still_queued

_PASSING_REFUSAL = re.compile(r"was modified|not mergeable|already in progress", re.IGNORECASE)
_RULE_VIOLATIONS = "Repository rule violations found"


def land(
    ctx: Context,
    pull: Pull,
    *,
    title: str,
    message: str,
    forced: bool = False,
    queued_at: datetime | None = None,
    before_writing: Callable[[bool], None] = lambda queueing: None,
) -> Outcome:
    """Merges `pull.head_sha`, and no later commit, if the branch's own rules are met.

    `pull` must be freshly read, and the caller holds the lock `land/{base}`. What waiting may mend is in the
    outcome; anything else is a `Refusal`. GitHub's answer can be lost, so look at `pull.merged` first.

    Where the branch has a merge queue, the pull request joins it and the obstacle is `Hold.QUEUE`. Pass the
    time of the first such call as `queued_at`, so that one that was thrown out is not put back.
    """
    queued = queued_at is not None and is_still_queued(ctx, pull.number, queued_at)
    in_queue = Outcome(obstacles=(Obstacle(Hold.QUEUE),))
    # A forced merge tries to jump the queue from within it too, and keeps its place if it cannot.
    if queued and not forced:
        return in_queue
    if obstacles := rule_obstacles(ctx, pull, forced=forced):
        return in_queue if queued else Outcome(obstacles=obstacles)
    # GitHub would let a bot on the bypass list jump the queue.
    if forced or not has_merge_queue(ctx, pull.base_ref):
        before_writing(False)
        merging, method = Merging(ctx.github.api), ctx.config.merge.method
        try:
            return Outcome(
                merging.merge(pull.number, pull.head_sha, method, harmless(title), harmless(message))
            )
        except GitHubError as error:
            if queued:
                return in_queue
            if "merge queue" not in error.message:
                return Outcome(obstacles=(_refused(error, pull, forced=forced),))
    return Outcome(obstacles=(enqueue(ctx, pull, lambda: before_writing(True)),))


def _refused(error: GitHubError, pull: Pull, *, forced: bool) -> Obstacle:
    if error.status == 409:
        raise Refusal(wording.replaced_by_push(pull.head_sha))
    if error.status == 405 and _PASSING_REFUSAL.search(error.message):
        return Obstacle(Hold.GITHUB)
    if "Cannot update this protected ref" in error.message:
        raise Refusal(wording.NOT_ON_BYPASS_LIST)
    if error.message.startswith(_RULE_VIOLATIONS) and not forced:
        said = " ".join(error.message.removeprefix(_RULE_VIOLATIONS).split())
        return Obstacle(Hold.RULE_VIOLATION, (said,))
    raise Refusal(f"GitHub refused it: {text(error.message, 600)}")
