"""Finds the earlier trunk commits that make a conflicting pick clean.

The search is over sets of commits, which are always applied in trunk's order. It applies a set and then the
pick; at the first conflict it follows the colliding lines back through trunk, and each commit that changed
them makes a larger set to try. Only a chain that was really applied is ever returned.
"""

import heapq
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from bot.git import lines
from bot.git.process import GitError
from bot.git.repository import GitRepository
from bot.model.commits import Applied, Commit

SEARCH_SECONDS = 15.0
LONGEST_CHAIN = 30

_HISTORY = 20_000
_FILES_EXAMINED = 4
# Passing over one likelier suspect costs 1. Turning to a commit that changed other lines costs this much.
_ELSEWHERE = 3


class _OutOfTime(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Stuck:
    commit: Commit
    tree: str
    paths: tuple[str, ...]


def find_prerequisites(
    repository: GitRepository, picks: Sequence[Commit], onto: Commit, seconds: float = SEARCH_SECONDS
) -> tuple[Commit, ...]:
    """As few commits as `seconds` suffice to find, oldest first; none if no chain was found."""
    if not picks[0].parents:
        return ()
    search = _Search(repository, picks, onto, time.monotonic() + seconds)
    with suppress(_OutOfTime):
        search.run()
    return tuple(search.ordered(search.best))


class _Search:
    def __init__(
        self, repository: GitRepository, picks: Sequence[Commit], onto: Commit, until: float
    ) -> None:
        self.best: frozenset[str] = frozenset()
        self._repository = repository
        self._picks = picks
        self._onto = onto
        self._until = until
        trunk = repository.log(picks[0].parents[0], exclude=[onto.sha], first_parent=True, limit=_HISTORY)
        self._trunk = {commit.sha: commit for commit in trunk}
        self._position = {commit.sha: index for index, commit in enumerate([*trunk, *picks])}
        self._applied: dict[tuple[str, str], Applied] = {}
        self._edits: dict[str, list[lines.Edit]] = {}
        self._blamed: dict[tuple[str, _Stuck], list[tuple[str, bool]]] = {}
        self._hopeless: set[str] = set()

    def ordered(self, chosen: frozenset[str]) -> list[Commit]:
        return [self._trunk[sha] for sha in sorted(chosen, key=self._position.__getitem__)]

    def run(self) -> None:
        tie = count()
        waiting: list[tuple[int, int, int, frozenset[str]]] = [(0, 0, next(tie), frozenset())]
        tried: set[frozenset[str]] = set()
        while waiting:
            self._check_time()
            strayed, _, _, chosen = heapq.heappop(waiting)
            if chosen in tried or chosen & self._hopeless or (self.best and len(chosen) >= len(self.best)):
                continue
            if self.best and strayed >= _ELSEWHERE:
                return
            tried.add(chosen)
            # A partial clone may lack a candidate's files. Such a chain cannot be verified.
            with suppress(GitError):
                if (stuck := self._try(chosen)) is None:
                    self._keep(chosen)
                elif len(chosen) < LONGEST_CHAIN:
                    for cost, sha in self._suspects(stuck, chosen):
                        heapq.heappush(waiting, (strayed + cost, len(chosen), next(tie), chosen | {sha}))

    def _keep(self, chosen: frozenset[str]) -> None:
        self.best = chosen
        for commit in reversed(self.ordered(chosen)):
            if self._try(fewer := self.best - {commit.sha}) is None:
                self.best = fewer

    def _try(self, chosen: frozenset[str]) -> _Stuck | None:
        tree = self._onto.tree
        for commit in [*self.ordered(chosen), *self._picks]:
            if (tree, commit.sha) not in self._applied:
                self._check_time()
                self._applied[tree, commit.sha] = self._repository.apply(commit, tree)
            applied = self._applied[tree, commit.sha]
            if not applied.clean:
                return _Stuck(commit, tree, applied.conflicts)
            tree = applied.tree
        return None

    def _suspects(self, stuck: _Stuck, chosen: frozenset[str]) -> list[tuple[int, str]]:
        """Every conflicting file must be mended, so one is enough to go on: the one with fewest ways."""
        ways = [self._suspects_in(path, stuck, chosen) for path in stuck.paths[:_FILES_EXAMINED]]
        return min(ways, key=len, default=[])

    def _suspects_in(self, path: str, stuck: _Stuck, chosen: frozenset[str]) -> list[tuple[int, str]]:
        if (path, stuck) not in self._blamed:
            self._blamed[path, stuck] = list(self._blame(path, stuck))
        usable = [(sha, met) for sha, met in self._blamed[path, stuck] if sha not in self._hopeless]
        if not usable:
            # Nothing that could come before this commit changes the file, so no chain can hold it.
            self._hopeless.add(stuck.commit.sha)
        near = [sha for sha, met in usable if met and sha not in chosen]
        far = [sha for sha, met in usable if not met and sha not in chosen]
        return [*enumerate(near), *enumerate(far, _ELSEWHERE)]

    def _blame(self, path: str, stuck: _Stuck) -> Iterator[tuple[str, bool]]:
        """Each earlier commit in the file, newest first, and whether it changed the colliding lines."""
        for name in self._names(path, stuck) if stuck.commit.parents else ():
            spans = self._collisions(name, stuck)
            for edit in self._earlier_edits(name, stuck.commit):
                if edit.sha in self._trunk:
                    yield edit.sha, not spans or edit.meets(spans)
                spans = [edit.rewind(span) for span in spans]

    def _names(self, path: str, stuck: _Stuck) -> list[str]:
        """Git reports a file that trunk has renamed by its name on the branch."""
        parent = stuck.commit.parents[0]
        changed = self._repository.changed_paths(parent, stuck.commit.sha)
        if path in changed:
            return [path]
        renamed = self._repository.renames(stuck.tree, parent).get(path)
        return [renamed, path] if renamed else [path]

    def _collisions(self, path: str, stuck: _Stuck) -> list[lines.Span]:
        parent = stuck.commit.parents[0]
        theirs = lines.difference(self._repository, parent, stuck.commit.sha, path)
        ours = lines.difference(self._repository, parent, stuck.tree, path)
        return [hunk.old for hunk in theirs if any(hunk.old.meets(other.old) for other in ours)]

    def _earlier_edits(self, path: str, commit: Commit) -> list[lines.Edit]:
        self._check_time()
        if path not in self._edits:
            self._edits[path] = lines.edits(self._repository, self._picks[-1].sha, self._onto.sha, path)
        limit = self._position[commit.sha]
        return [edit for edit in self._edits[path] if self._position.get(edit.sha, limit) < limit]

    def _check_time(self) -> None:
        if time.monotonic() > self._until:
            raise _OutOfTime
