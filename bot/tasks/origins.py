"""Which pull request, and so whose, is this trunk commit? `landings` answers the reverse.

The answer is the pull request that its author opened, never a merge bot's second one.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from bot.github.releases import pulls_closed_since
from bot.model.commits import Commit
from bot.model.pulls import Pull
from bot.policy import ghstack
from bot.policy.exported import exported_revision
from bot.policy.releases import messages
from bot.tasks.context import Context

_CLOCK_SKEW = timedelta(days=1)
_SEARCHED_FOR_AN_EXPORT = 300


def pull_behind(ctx: Context, sha: str) -> Pull | None:
    """None for a commit that was pushed without a pull request."""
    (commit,) = ctx.github.contents.commits(sha, 1)
    number = messages.pull_number(commit.message)
    closed = pulls_closed_since(ctx.github.api, commit.committed_at - _CLOCK_SKEW)
    pull = (
        (ctx.github.pulls.find(number) if number else None)
        or _merged_with(ctx, commit.sha)
        or _exported_as(commit.message, islice(closed, _SEARCHED_FOR_AN_EXPORT))
    )
    return pull and original_of(ctx, pull)


def pulls_behind(ctx: Context, commits: Sequence[Commit]) -> dict[str, Pull]:
    """By commit, for a whole release in few requests. It leaves out a commit that has none."""
    if not commits:
        return {}
    oldest = datetime.fromtimestamp(min(commit.committed_at for commit in commits), UTC)
    closed = {pull.number: pull for pull in pulls_closed_since(ctx.github.api, oldest - _CLOCK_SKEW)}
    by_merge = {pull.merge_commit: pull for pull in closed.values()}
    found = {}
    for commit in commits:
        pull = (
            closed.get(messages.pull_number(commit.message) or 0)
            or by_merge.get(commit.sha)
            or _merged_with(ctx, commit.sha)
            or _exported_as(commit.message, closed.values())
        )
        if pull:
            found[commit.sha] = original_of(ctx, pull, closed.values())
    return found


def pull_of(ctx: Context, commit: Commit) -> int | None:
    """Only the number, which a message usually gives without a request. Blame nobody by it."""
    if named := ghstack.landed_pulls(commit.message, ctx.all_names):
        return named[0]
    pull = _merged_with(ctx, commit.sha)
    return original_of(ctx, pull).number if pull else None


def original_of(ctx: Context, pull: Pull, known: Iterable[Pull] = ()) -> Pull:
    """For an orig pull, the one that it stands for. Anyone can write a description, so branches decide."""
    if not ghstack.is_orig_pull(pull):
        return pull
    head = ghstack.sibling(pull.head_ref, "head")

    def latest(pulls: Iterable[Pull]) -> Pull | None:
        # ghstack uses a number again once its branches are deleted.
        earlier = (one for one in pulls if one.number < pull.number and not one.from_fork)
        return max((one for one in earlier if one.head_ref == head), key=lambda one: one.number, default=None)

    return latest(known) or latest(ctx.github.pulls.where("all", branch=head)) or pull


def _merged_with(ctx: Context, sha: str) -> Pull | None:
    return next((pull for pull in ctx.github.pulls.with_commit(sha) if pull.merged), None)


def _exported_as(message: str, closed: Iterable[Pull]) -> Pull | None:
    revision = exported_revision(message)
    return (
        next((pull for pull in closed if exported_revision(pull.body) == revision), None)
        if revision
        else None
    )
