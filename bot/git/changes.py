"""Which changes are new in a release."""

from collections.abc import Mapping, Sequence

from packaging.version import Version

from bot.git.branches import find_originals
from bot.git.repository import GitRepository
from bot.model.commits import Commit
from bot.policy.releases.landings import landed_with
from bot.policy.releases.reverts import revert_targets, undone
from bot.policy.releases.versions import in_release_order


def previous_release(
    repository: GitRepository, tip: str, tags: Mapping[str, str], version: Version | None
) -> str | None:
    """The last final release before `tip`, up to the series `version`. `tags` maps names to commits."""
    finals = [tag for tag in in_release_order(tags) if not Version(tag).is_prerelease]
    for tag in reversed(finals):
        later_series = version is not None and Version(tag).release[:2] > version.release[:2]
        if not later_series and not repository.is_ancestor(tip, tags[tag]):
            return tag
    return None


def new_changes(repository: GitRepository, tip: str, since: str | None, trunk_tip: str) -> list[Commit]:
    """What `tip` adds to the release `since`, oldest first, with each pick replaced by its originals.

    Leaves out a change together with its revert, and one that `since` already shipped as a pick.
    """
    before = [since] if since else []
    landed = repository.log(tip, exclude=before, first_parent=True)
    own = {commit.sha for commit in repository.log(tip, exclude=[trunk_tip])}
    picks = [commit for commit in landed if commit.sha in own]
    originals = _originals(repository, picks, repository.log(trunk_tip, exclude=[tip]))
    shipped: set[str] = set()
    if since:
        earlier = repository.log(since, exclude=[tip], merges=False)
        kept = _without_reverted_pairs(earlier)
        trunk = repository.log(trunk_tip, exclude=[since])
        shipped = {one.sha for listed in _originals(repository, kept, trunk).values() for one in listed}
        shipped |= _shipped_merges(trunk, shipped)
    # A revert of what has shipped is news, so shipped changes go before pairs are looked for.
    unshipped = [
        commit
        for commit in landed
        if not {one.sha for one in originals.get(commit.sha) or [commit]} <= shipped
    ]
    changes = [
        one for commit in _without_reverted_pairs(unshipped) for one in originals.get(commit.sha) or [commit]
    ]
    return _without_reverted_pairs([commit for commit in changes if commit.sha not in shipped])


def _shipped_merges(trunk: Sequence[Commit], shipped: set[str]) -> set[str]:
    """A merge and the commits that it brought are one change, and a pick may have matched either."""
    known = {commit.sha: commit for commit in trunk}
    same: set[str] = set()
    for merge in trunk:
        if len(merge.parents) > 1:
            brought = {commit.sha for commit in landed_with(merge, known, ())}
            same |= (
                {merge.sha, *brought} if merge.sha in shipped or (brought and brought <= shipped) else set()
            )
    return same


def _originals(
    repository: GitRepository, copies: Sequence[Commit], trunk: Sequence[Commit]
) -> dict[str, list[Commit]]:
    found = find_originals(repository, copies, trunk)
    return {sha: [original.commit for original in originals] for sha, originals in found.items()}


def _without_reverted_pairs(commits: Sequence[Commit]) -> list[Commit]:
    dropped = undone(commits).keys() | revert_targets(commits).keys()
    return [commit for commit in commits if commit.sha not in dropped]
