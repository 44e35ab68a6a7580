"""Where did this pull request land? `origins` answers the reverse.

GitHub knows only of its own merges. A change also reaches trunk by a push, by a merge bot's second pull
request, or from the review system that it was exported from.
"""

from collections import Counter
from dataclasses import dataclass, replace

from bot.git.branches import landed_as
from bot.git.mirror import Mirror, MissingRef
from bot.model.commits import Commit
from bot.model.errors import Refusal
from bot.model.pulls import Pull
from bot.policy import ghstack
from bot.policy.exported import exported_revision
from bot.policy.releases import messages
from bot.policy.releases.reverts import undone
from bot.tasks.context import Context
from bot.tasks.origins import original_of

_LISTED_COMMITS = 250


@dataclass(frozen=True, slots=True)
class Landed:
    branch: str
    """Where it landed, or is bound for. Never a branch of a stack."""
    commits: tuple[Commit, ...] = ()
    """Oldest first; empty if it has not landed. After a revert, those that landed it again if any did."""


def landing_branch(ctx: Context, pull: Pull) -> str:
    """What was closed by a pushed commit, rather than merged, landed on trunk whatever its base."""
    was_pushed = not pull.is_open and not pull.merged
    return ctx.repository.default_branch if was_pushed or ghstack.is_stacked(pull) else pull.base_ref


def find_landing(ctx: Context, mirror: Mirror, pull: Pull) -> Landed:
    """A pull request that is `merged` and has no commits here is in its stack's base, short of trunk."""
    branch = landing_branch(ctx, pull)
    if pull.is_open:
        return Landed(branch)
    if pull.merge_commit and not ghstack.is_stacked(pull):
        return Landed(branch, tuple(_ending_in(ctx, mirror, pull, mirror.fetch_commit(pull.merge_commit))))
    return Landed(branch, tuple(_on_trunk(ctx, mirror, pull, mirror.fetch_branch(branch))))


def landed_commits(ctx: Context, mirror: Mirror, pull: Pull) -> list[Commit]:
    return list(find_landing(ctx, mirror, pull).commits)


def landed_together(ctx: Context, mirror: Mirror, pull: Pull, landed: Landed) -> list[int]:
    """The other pull requests of its stack that were squashed into the same commit."""
    if not landed.commits or not ghstack.has_stack_branch(pull):
        return []
    last = landed.commits[-1]
    # A squash repeats the messages of the changes beneath it, also where those landed before.
    named = ghstack.originals(last.message, ctx.all_names)
    together = {
        number for number in named if not landed_as(mirror, last.parents[0], number, ghstack_in=ctx.all_names)
    }
    number = messages.pull_number(last.message)
    lander = ctx.github.pulls.find(number) if number else None
    waiting, seen = [lander] if lander and lander.merge_commit in (None, last.sha) else [], set()
    while waiting:
        if (one := waiting.pop()).number not in seen:
            seen.add(one.number)
            together.add(original_of(ctx, one).number)
            above = ctx.github.pulls.where("closed", base=one.head_ref)
            waiting += [other for other in above if _holds(mirror, one, other)]
    return sorted(together - {original_of(ctx, pull).number})


def _on_trunk(
    ctx: Context, mirror: Mirror, pull: Pull, trunk: str, seen: tuple[int, ...] = ()
) -> list[Commit]:
    stacked = ghstack.is_ghstack_pull(pull)
    named = landed_as(mirror, trunk, pull.number, ghstack_in=ctx.all_names if stacked else None)
    if commits := named or _exported(mirror, pull, trunk):
        standing = _standing(mirror, trunk, commits)
        # A change of a stack is one commit, whose message later squashes may repeat.
        return standing[:1] if stacked else standing
    if pull.merge_commit is None:
        commits = _closed_by(ctx, mirror, pull, trunk)
    elif mirror.is_ancestor(mirror.fetch_commit(pull.merge_commit), trunk):
        commits = _ending_in(ctx, mirror, pull, pull.merge_commit)
    if commits:
        return _standing(mirror, trunk, commits)
    seen = (*seen, pull.number)
    onward = (one for one in _taken_onward(ctx, mirror, pull) if one.number not in seen)
    return next(filter(None, (_on_trunk(ctx, mirror, one, trunk, seen) for one in onward)), [])


def _exported(mirror: Mirror, pull: Pull, trunk: str) -> list[Commit]:
    """Anyone can claim a revision, so a commit that names another pull request counts only for a stack."""
    revision = exported_revision(pull.body)
    found = mirror.log(trunk, matching=f"{revision}([^0-9]|$)") if revision else []
    return [
        commit
        for commit in found
        if exported_revision(commit.message) == revision
        and (ghstack.is_ghstack_pull(pull) or not messages.pull_number(commit.message))
    ]


def _standing(mirror: Mirror, trunk: str, commits: list[Commit]) -> list[Commit]:
    """It may have landed, been reverted and landed again."""
    if len(commits) == 1:
        return commits
    reverted = undone(mirror.log(trunk, exclude=commits[0].parents))
    return [commit for commit in commits if commit.sha not in reverted] or commits[-1:]


def _taken_onward(ctx: Context, mirror: Mirror, pull: Pull) -> list[Pull]:
    """The pull requests that may have taken its change further: its orig pull, or the one it went into."""
    found = []
    if ghstack.is_ghstack_pull(pull):
        origs = _closed_from(ctx, ghstack.sibling(pull.head_ref, "orig"))
        found += [one for one in origs if original_of(ctx, one).number == pull.number]
    if pull.merge_commit and ghstack.is_stacked(pull):
        found += [one for one in _closed_from(ctx, pull.base_ref) if _holds(mirror, one, pull)]
    return found


def _holds(mirror: Mirror, lower: Pull, upper: Pull) -> bool:
    """Whether `upper` was merged into the branch of `lower` before that one was closed."""
    if upper.merge_commit is None:
        return False
    return mirror.is_ancestor(mirror.fetch_commit(upper.merge_commit), mirror.fetch_commit(lower.head_sha))


def _closed_from(ctx: Context, branch: str) -> list[Pull]:
    listed = ctx.known_pulls.latest(ctx.github.pulls.where("all", branch=branch))
    return [one for one in listed if not one.is_open]


def _ending_in(ctx: Context, mirror: Mirror, pull: Pull, sha: str) -> list[Commit]:
    last = mirror.commit(sha)
    return _merged(mirror, last) if len(last.parents) > 1 else _squashed_or_rebased(ctx, mirror, pull, last)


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
    return _ending_in(ctx, mirror, pull, commit.sha)


def _landed_by_another(ctx: Context, commit: Commit, pull: Pull) -> bool:
    numbers = [one.number for one in ctx.github.pulls.with_commit(commit.sha) if one.merged]
    return bool(numbers) and pull.number not in numbers
