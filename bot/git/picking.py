"""Tries a pick, and writes its commits. A conflict is reported, never resolved by taking a side."""

from collections.abc import Sequence
from contextlib import suppress

from bot.git.moves import directory_moves
from bot.git.patches import patches
from bot.git.prerequisites import SEARCH_SECONDS, find_prerequisites
from bot.git.process import GitError
from bot.git.repository import GitRepository
from bot.git.suspects import Trunk
from bot.model.commits import Commit, Move, Person, Preflight, Step, TrunkDoubts
from bot.policy.harmless import harmless
from bot.policy.releases import messages
from bot.policy.releases.reverts import undone

_MOST_PATHS = 200
_PATHS_TRACED = 10
_MOST_LEADS = 10


def preflight(
    repository: GitRepository, commits: Sequence[Commit], onto: Commit, search_seconds: float = SEARCH_SECONDS
) -> Preflight:
    """Applies `commits` in order. On a conflict, looks for prerequisites for up to `search_seconds`."""
    if len(commits) > 1 and _were_taken_as_one(repository, commits, onto):
        return Preflight(onto, tuple(Step(commit, "already_present") for commit in commits))
    steps: list[Step] = []
    tree = onto.tree
    for index, commit in enumerate(commits):
        applied = repository.apply(commit, tree)
        if applied.clean and applied.tree != tree:
            tree = applied.tree
            steps.append(Step(commit, "clean", tree))
        elif applied.clean or _was_taken(repository, commit, onto):
            steps.append(Step(commit, "already_present"))
        else:
            wanted = [step.commit for step in steps if step.status == "clean"] + list(commits[index:])
            steps += [Step(commit, "conflict"), *(Step(later, "not_tried") for later in commits[index + 1 :])]
            paths = applied.conflicts[:_MOST_PATHS]
            at_risk = repository.log(onto.sha, exclude=[commit.sha], paths=paths, merges=False)
            moves = directory_moves(repository, commit, onto, tree, paths)
            chain = find_prerequisites(repository, wanted, onto, search_seconds) if search_seconds else ()
            chain = chain or (_movers(repository, moves, wanted, onto) if search_seconds else ())
            leads = _builds_on(repository, commit, onto, paths) if search_seconds and not chain else ()
            return Preflight(onto, tuple(steps), applied.conflicts, tuple(at_risk), chain, leads, moves)
    return Preflight(onto, tuple(steps))


def write_commits(repository: GitRepository, clean: Preflight, committer: Person) -> str:
    """Commits each step that has a tree, with its author and message, and returns the new tip."""
    tip = clean.onto.sha
    for step in clean.steps:
        if step.tree:
            message = messages.with_origin(harmless(step.commit.message), step.commit.sha)
            tip = repository.make_commit(
                step.tree, [tip], message, author=step.commit.author, committer=committer
            )
    return tip


def trunk_doubts(repository: GitRepository, commits: Sequence[Commit], trunk: str) -> TrunkDoubts:
    if not repository.is_ancestor(commits[-1].sha, trunk):
        # A rewritten trunk may have the same change in another commit.
        status = preflight(repository, commits, repository.commit(trunk), search_seconds=0).status
        return TrunkDoubts(is_missing=status != "already_present")
    reverted = undone(repository.log(trunk, exclude=commits[0].parents))
    return TrunkDoubts(next((reverted[one.sha] for one in commits if one.sha in reverted), None))


def _movers(
    repository: GitRepository, moves: Sequence[Move], wanted: Sequence[Commit], onto: Commit
) -> tuple[Commit, ...]:
    """The commits that moved the directories, if they are all that the pick needs."""
    movers = sorted({move.by for move in moves if move.by}, key=lambda commit: commit.committed_at)
    if movers and preflight(repository, [*movers, *wanted], onto, search_seconds=0).status == "clean":
        return tuple(movers)
    return ()


def _builds_on(
    repository: GitRepository, commit: Commit, onto: Commit, paths: Sequence[str]
) -> tuple[Commit, ...]:
    """The latest trunk commits in the colliding lines that the branch lacks: leads for resolving by hand."""
    if not commit.parents:
        return ()
    # A partial clone may lack their files.
    with suppress(GitError):
        trunk = Trunk(repository, [commit], onto)
        suspects = (one for path in paths[:_PATHS_TRACED] for one in trunk.suspects(commit, onto.tree, path))
        latest = trunk.ordered(frozenset(one.commit.sha for one in suspects if one.same_lines))[-_MOST_LEADS:]
        return tuple(
            lead
            for lead in latest
            if preflight(repository, [lead], onto, search_seconds=0).status != "already_present"
        )
    return ()


def _were_taken_as_one(repository: GitRepository, commits: Sequence[Commit], onto: Commit) -> bool:
    """Commits that build on one another each conflict with their own squash, so try their net change."""
    first = commits[0]
    tree = first.tree
    for commit in commits[1:]:
        applied = repository.apply(commit, tree)
        if not applied.clean:
            return False
        tree = applied.tree
    made = repository.make_commit(
        tree, first.parents[:1], "net change", author=first.author, committer=first.committer
    )
    net = repository.commit(made)
    applied = repository.apply(net, onto.tree)
    return applied.tree == onto.tree if applied.clean else _was_taken(repository, net, onto)


def _was_taken(repository: GitRepository, commit: Commit, onto: Commit) -> bool:
    """Whether the branch has the change, and a conflict only means that its lines were edited since.

    A "cherry picked from" line is no proof: a pick that was resolved by hand may have taken only a part.
    """
    own = repository.log(onto.sha, exclude=[commit.sha], merges=False)
    if repository.is_ancestor(commit.sha, onto.sha):
        return commit.sha not in undone([commit, *own])
    reverted = undone(own)
    if not commit.parents:
        return False
    paths = repository.changed_paths(commit.parents[0], commit.sha)[:_MOST_PATHS]
    nearby = repository.log(onto.sha, exclude=[commit.sha], paths=paths, merges=False)
    found = patches(
        repository, [commit, *(other for other in nearby if other.parents and other.sha not in reverted)]
    )
    wanted = found.pop(commit.sha, None)
    return any(
        # Equal lines could have been changed in another place, so replay the pick where that commit stood.
        repository.apply(commit, f"{sha}^^{{tree}}").tree == repository.commit(sha).tree
        for sha, patch in found.items()
        if patch == wanted
    )
