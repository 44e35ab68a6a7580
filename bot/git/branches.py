"""Compares a release branch with trunk."""

import re
from collections.abc import Mapping, Sequence

from bot.git.patches import patches, touched_paths
from bot.git.repository import GitRepository
from bot.model.commits import Commit
from bot.model.releases import BranchHistory, Original
from bot.policy.ghstack import Names, landed_pulls
from bot.policy.releases import messages
from bot.policy.releases.matching import Matcher
from bot.policy.releases.reverts import relandings, undone
from bot.policy.releases.versions import in_release_order

Claims = Mapping[str, Sequence[int]]
"""For a branch commit, the trunk pull requests that its own pull request said it picks."""

_SHARED_COMMITS = 2000
_PICK_BRANCH = re.compile(r"refs/(?:heads|remotes/origin)/(cherry-pick-(\d{1,9})-.*)")


def compare(
    repository: GitRepository, tip: str, trunk_tip: str, tags: Mapping[str, str], claims: Claims | None = None
) -> BranchHistory:
    """`tags` maps the names of the branch's release tags to their commits."""
    with_merges = repository.log(tip, exclude=[trunk_tip])
    branch = [commit for commit in with_merges if len(commit.parents) < 2]
    trunk = repository.log(trunk_tip, exclude=[tip])
    originals = find_originals(repository, branch, trunk, claims)
    # Trunk can also revert what the branch has had since the cut.
    fork = repository.merge_base(tip, trunk_tip)
    shared = repository.log(fork, limit=_SHARED_COMMITS) if fork else []
    reverts = undone([*shared, *trunk])
    regrets = undone([*shared, *trunk], in_part=True)
    held = {commit.sha for commit in shared} | {
        one.commit.sha for found in originals.values() for one in found
    }
    settled = _settled(repository, relandings([*shared, *trunk], regrets), held)
    first_tags: dict[str, str] = {}
    for tag in in_release_order(tags) if branch else ():
        for commit in repository.log(tags[tag], exclude=[trunk_tip]):
            first_tags.setdefault(commit.sha, tag)
    return BranchHistory(
        branch=tuple(branch),
        trunk=tuple(trunk),
        shared=tuple(shared),
        merges=tuple(commit for commit in with_merges if len(commit.parents) > 1),
        originals=originals,
        reverted_on_branch=_undone_by_picks(branch, originals, reverts) | undone([*shared, *with_merges]),
        reverted_on_trunk={sha: revert for sha, revert in regrets.items() if sha not in settled},
        first_tags=first_tags,
    )


def find_originals(
    repository: GitRepository, copies: Sequence[Commit], trunk: Sequence[Commit], claims: Claims | None = None
) -> dict[str, tuple[Original, ...]]:
    if not copies:
        return {}
    matcher = Matcher(trunk, touched_paths(repository, [*copies, *trunk]))
    compared = {other for commit in copies for other in matcher.candidates(commit)}
    changes = patches(repository, [*copies, *compared])
    return {
        commit.sha: matcher.originals(commit, changes, (claims or {}).get(commit.sha, ()))
        for commit in copies
    }


def unmerged_pick_branches(repository: GitRepository, branch: str, history: BranchHistory) -> dict[str, int]:
    """A clone's `cherry-pick-N-…` branches that were made for this branch, each with its N."""
    patterns = ("refs/heads/cherry-pick-*", "refs/remotes/origin/cherry-pick-*")
    globs = [glob for pattern in patterns for glob in (pattern, f"{pattern}/**")]
    refs = [ref for ref in repository.refs(*globs) if ref.endswith(f"-onto-{branch}")]
    if history.branch:
        since_cut = f"--contains={history.branch[0].sha}"
        refs += repository.run("for-each-ref", "--format=%(refname)", since_cut, *globs).out.split()
    return {found[1]: int(found[2]) for found in map(_PICK_BRANCH.fullmatch, refs) if found}


def landed_as(
    repository: GitRepository, trunk_tip: str, number: int, *, ghstack_in: Names | None = None
) -> list[Commit]:
    """The trunk commits whose messages say that they land pull request `number`.

    For one of ghstack's, `ghstack_in` names the repository, and a merge bot's commits count too.
    """

    def lands_it(message: str) -> bool:
        named = landed_pulls(message, ghstack_in) if ghstack_in else [messages.pull_number(message)]
        return number in named and not messages.is_revert_of(message, number)

    found = repository.log(trunk_tip, matching=f"(#|/pull/){number}([^0-9]|$)")
    return [commit for commit in found if lands_it(commit.message)]


def conflict_markers(repository: GitRepository, base: str, head: str) -> list[tuple[str, int]]:
    """Each file in which `head` adds a conflict marker, with the line of the first."""
    start = repository.merge_base(base, head) or base
    # Git adds an eighth character where the file was also renamed in two ways.
    marker = "^((<{7}|>{7})( |\r?$)|(<{8}|>{8}) )"
    found = []
    renamed = {new: old for old, new in repository.renames(start, head).items()}
    changed = repository.run("diff-tree", "-r", "-z", "--name-only", f"-G{marker}", start, head, "--")
    for path in changed.out.split("\0")[:-1]:
        before = (repository.read(start, renamed.get(path, path)) or "").split("\n")
        after = (repository.read(head, path) or "").split("\n")
        added = (
            n
            for n, line in enumerate(after, 1)
            if re.match(marker, line) and after.count(line) > before.count(line)
        )
        if line_number := next(added, None):
            found.append((path, line_number))
    return found


def _settled(repository: GitRepository, again: Mapping[Commit, Sequence[Commit]], held: set[str]) -> set[str]:
    """Reverts that no longer matter: trunk has the same patch again, or the branch has the corrected one."""
    settled = {commit.sha for commit, later in again.items() if any(other.sha in held for other in later)}
    unsettled = {commit: later for commit, later in again.items() if later and commit.sha not in settled}
    changes = patches(repository, {one for commit, later in unsettled.items() for one in (commit, *later)})
    return settled | {
        commit.sha
        for commit, later in unsettled.items()
        if commit.sha in changes and any(changes.get(other.sha) == changes[commit.sha] for other in later)
    }


def _undone_by_picks(
    branch: Sequence[Commit], originals: Mapping[str, Sequence[Original]], reverts: Mapping[str, Commit]
) -> dict[str, Commit]:
    """A pick of trunk's revert names the trunk commit, but undoes the branch's copy of it."""
    copies = {original.commit.sha: commit for commit in branch for original in originals[commit.sha]}
    return {
        copies[sha].sha: copies[revert.sha]
        for sha, revert in reverts.items()
        if sha in copies and revert.sha in copies and len(originals[copies[sha].sha]) == 1
    }
