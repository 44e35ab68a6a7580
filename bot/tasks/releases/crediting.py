"""Finds the pull requests, and so the authors and labels, of a release's commits."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from bot.github.releases import pulls_closed_since
from bot.model.commits import Commit
from bot.model.pulls import Pull
from bot.policy.releases import messages
from bot.tasks.context import Context

_CLOCK_SKEW = timedelta(days=1)


def pulls_by_commit(ctx: Context, commits: Sequence[Commit]) -> dict[str, Pull]:
    """Leaves out a commit that was pushed without a pull request."""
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
            or next((pull for pull in ctx.github.pulls.with_commit(commit.sha) if pull.merged), None)
        )
        if pull:
            found[commit.sha] = pull
    return found
