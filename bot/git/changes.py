"""Which changes are new in a release."""

from collections.abc import Callable, Mapping, Sequence

from packaging.version import Version

from bot.git.branches import Claims, find_originals
from bot.git.patches import patches, touched_paths
from bot.git.repository import GitRepository
from bot.model.commits import Commit
from bot.model.releases import Original
from bot.policy.releases import messages
from bot.policy.releases.landings import landed_with
from bot.policy.releases.matching import RESEMBLANCES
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


def new_changes(
    repository: GitRepository,
    tip: str,
    since: str | None,
    trunk_tip: str,
    claims: Claims | None = None,
    is_release_only: Callable[[str], bool] = lambda _title: False,
) -> list[Commit]:
    """What `tip` adds to the release `since`, oldest first, with each pick replaced by its originals.

    Leaves out a change together with its revert, one that `since` already shipped as a pick, and a branch
    commit whose title `is_release_only`.
    """
    before = [since] if since else []
    landed = repository.log(tip, exclude=before, first_parent=True)
    own = {commit.sha for commit in repository.log(tip, exclude=[trunk_tip])}
    picks = [commit for commit in landed if commit.sha in own]
    matched = find_originals(repository, picks, repository.log(trunk_tip, exclude=[tip]), claims)
    originals = {
        pick.sha: [one.commit for one in matched[pick.sha] if _was_copied(one, pick)] for pick in picks
    }
    chores = {
        pick.sha
        for pick in picks
        if is_release_only(messages.title(pick.message))
        and not (originals[pick.sha] and messages.announces_picks(pick.subject))
    }
    shipped: set[str] = set()
    if since:
        earlier = repository.log(since, exclude=[tip], merges=False)
        kept = _without_reverted_pairs(earlier)
        trunk = repository.log(trunk_tip, exclude=[since])
        matched = find_originals(repository, kept, trunk, claims)
        # A fix that the branch had first has shipped too, but not if trunk's commit does more.
        shipped = {
            one.commit.sha
            for pick in kept
            for one in matched[pick.sha]
            if _was_copied(one, pick) or "same patch" in one.signals
        }
        shipped |= _shipped_merges(trunk, shipped)
    # A revert of what has shipped is news, so shipped changes go before pairs are looked for.
    unshipped = [
        commit
        for commit in landed
        if commit.sha not in chores
        and not {one.sha for one in originals.get(commit.sha) or [commit]} <= shipped
    ]
    changes = [
        one for commit in _without_reverted_pairs(unshipped) for one in originals.get(commit.sha) or [commit]
    ]
    changes = _without_reverted_pairs([commit for commit in changes if commit.sha not in shipped])
    return _without_inverse_pairs(repository, changes)


def earlier_authors(repository: GitRepository, since: str) -> frozenset[str]:
    """The names and addresses, in lower case, of every author and co-author in a release's history."""
    shown = repository.run(
        "log", "--format=%an%n%ae%n%(trailers:key=Co-authored-by)", "--end-of-options", since, "--"
    ).out
    people = [part for person in messages.co_authors(shown) for part in (person.name, person.email)]
    return frozenset(line.casefold() for line in [*shown.split("\n"), *people] if line)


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


def _was_copied(original: Original, pick: Commit) -> bool:
    """A trunk commit that only resembles a branch commit, and landed after it, is not where it came from."""
    return original.commit.committed_at <= pick.committed_at or not RESEMBLANCES.issuperset(original.signals)


def _without_inverse_pairs(repository: GitRepository, commits: Sequence[Commit]) -> list[Commit]:
    """A revert that does not say what it reverts is known by its patch."""
    reverts = [commit for commit in commits if messages.calls_itself_a_revert(commit.message)]
    paths = touched_paths(repository, commits) if reverts else {}
    dropped: set[Commit] = set()
    for revert in reverts:
        earlier = [one for one in commits[: commits.index(revert)] if paths[one.sha] == paths[revert.sha]]
        found = patches(repository, [revert, *earlier])
        inverse = frozenset(
            (file, {"+": "-", "-": "+"}.get(line[:1], "") + line[1:])
            for file, line in found.get(revert.sha, ())
        )
        undone_one = next(
            (one for one in reversed(earlier) if one not in dropped and found.get(one.sha) == inverse), None
        )
        if inverse and undone_one:
            dropped |= {revert, undone_one}
    return [commit for commit in commits if commit not in dropped]


def _without_reverted_pairs(commits: Sequence[Commit]) -> list[Commit]:
    dropped = undone(commits).keys() | revert_targets(commits).keys()
    return [commit for commit in commits if commit.sha not in dropped]
