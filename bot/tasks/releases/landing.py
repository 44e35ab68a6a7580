"""Which commits a pull request landed as."""

from collections import Counter
from dataclasses import replace

from bot.git.branches import landed_as
from bot.git.mirror import Mirror, MissingRef
from bot.model.commits import Commit
from bot.model.errors import Refusal
from bot.model.pulls import Pull
from bot.policy.releases import messages
from bot.policy.releases.reverts import undone
from bot.tasks.context import Context

_LISTED_COMMITS = 250


def landed_commits(ctx: Context, mirror: Mirror, pull: Pull) -> list[Commit]:
    """Oldest first, whether squashed, rebased, merged or pushed. Empty if it has not landed."""
    if pull.is_open:
        return []
    if pull.merge_commit is None:
        return _pushed(ctx, mirror, pull)
    last = mirror.commit(mirror.fetch_commit(pull.merge_commit))
    return _merged(mirror, last) if len(last.parents) > 1 else _squashed_or_rebased(ctx, mirror, pull, last)


def pull_of(ctx: Context, commit: Commit) -> int | None:
    """The pull request that landed `commit`."""
    return messages.pull_number(commit.message) or next(iter(_merged_pulls(ctx, commit)), None)


def _merged(mirror: Mirror, merge: Commit) -> list[Commit]:
    """The merged commits if replaying them gives the merge's result; else the merge as one change."""
    own = mirror.log(merge.sha, exclude=merge.parents[:1], merges=False)
    tree = mirror.commit(merge.parents[0]).tree
    for commit in own:
        applied = mirror.apply(commit, tree)
        if not applied.clean:
            break
        tree = applied.tree
    else:
        if own and tree == merge.tree:
            return own
    if not own:
        return [merge]
    return [replace(merge, author=own[0].author, message=messages.crediting(merge.message, own))]


def _squashed_or_rebased(ctx: Context, mirror: Mirror, pull: Pull, last: Commit) -> list[Commit]:
    """GitHub names only the last commit of a rebase. The others precede it, with their messages unchanged."""
    listed = ctx.github.pulls.commits(pull.number)
    unclaimed = Counter(commit.message.strip() for commit in listed)
    if len(listed) >= _LISTED_COMMITS and messages.pull_number(last.message) != pull.number:
        raise Refusal(f"GitHub lists only {_LISTED_COMMITS} of its commits, so I cannot tell which landed.")
    landed: list[Commit] = []
    for commit in reversed(mirror.log(last.sha, first_parent=True, limit=len(listed))):
        # In a stack, this pull request also lists the commits of the one that landed just before it.
        if not unclaimed[commit.message.strip()] or (landed and _landed_by_another(ctx, commit, pull)):
            break
        unclaimed[commit.message.strip()] -= 1
        landed.insert(0, commit)
    return landed or [last]


def _pushed(ctx: Context, mirror: Mirror, pull: Pull) -> list[Commit]:
    trunk = mirror.fetch_branch(ctx.repository.default_branch)
    commits = landed_as(mirror, trunk, pull.number) or _closed_by(ctx, mirror, pull, trunk)
    if not commits:
        return []
    # It may have landed, been reverted and landed again.
    reverted = undone(mirror.log(trunk, exclude=commits[0].parents))
    return [commit for commit in commits if commit.sha not in reverted] or commits[-1:]


def _closed_by(ctx: Context, mirror: Mirror, pull: Pull, trunk: str) -> list[Commit]:
    closings = [change.commit for change in ctx.github.issues.history(pull.number) if change.kind == "closed"]
    if not closings or closings[-1] is None:
        return []
    try:
        commit = mirror.commit(mirror.fetch_commit(closings[-1]))
    except MissingRef:
        return []  # A commit of another repository closed it.
    # "Closes #N" in another pull request's commit means that N was superseded, not that it landed.
    superseded = messages.pull_number(commit.message) not in (None, pull.number)
    if superseded or not mirror.is_ancestor(commit.sha, trunk):
        return []
    return (
        _merged(mirror, commit)
        if len(commit.parents) > 1
        else _squashed_or_rebased(ctx, mirror, pull, commit)
    )


def _landed_by_another(ctx: Context, commit: Commit, pull: Pull) -> bool:
    numbers = _merged_pulls(ctx, commit)
    return bool(numbers) and pull.number not in numbers


def _merged_pulls(ctx: Context, commit: Commit) -> list[int]:
    return [pull.number for pull in ctx.github.pulls.with_commit(commit.sha) if pull.merged]
