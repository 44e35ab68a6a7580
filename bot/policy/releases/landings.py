"""Which commits landed together, told from history alone."""

from collections.abc import Container, Mapping

from bot.model.commits import Commit
from bot.policy.releases import messages

_SAME_MOMENT_SECONDS = 5


def landed_with(last: Commit, known: Mapping[str, Commit], other_landings: Container[str]) -> list[Commit]:
    """The commits of the pull request that `last` landed: a merge's, a rebase's, or the squash alone."""
    if len(last.parents) > 1:
        earlier = _ancestors(last.parents[0], known)
        merged = _ancestors(last.sha, known).values()
        return [commit for commit in merged if commit.sha not in earlier and len(commit.parents) < 2]
    landed = [last]
    while landed[-1].parents and (parent := known.get(landed[-1].parents[0])):
        if parent.sha in other_landings or not _rebased_together(parent, last):
            break
        landed.append(parent)
    return landed


def _rebased_together(one: Commit, other: Commit) -> bool:
    return (
        one.committer.email == other.committer.email
        and abs(one.committed_at - other.committed_at) <= _SAME_MOMENT_SECONDS
        and all(_may_be_rebased(commit) for commit in (one, other))
    )


def _may_be_rebased(commit: Commit) -> bool:
    """A squash names its own pull request. A pick names its original's."""
    own_number = messages.pull_number(commit.message) and not messages.picked_from(commit.message)
    return len(commit.parents) == 1 and not own_number


def _ancestors(sha: str, known: Mapping[str, Commit]) -> dict[str, Commit]:
    found: dict[str, Commit] = {}
    waiting = [sha]
    while waiting:
        if (commit := known.get(waiting.pop())) and commit.sha not in found:
            found[commit.sha] = commit
            waiting += commit.parents
    return found
