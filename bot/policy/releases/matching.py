"""Matches a branch's commits to their trunk originals.

No one signal is enough: squashing loses the "cherry picked from" line, resolving a conflict changes the
patch, and titles such as "Update README.md" repeat.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bot.model.commits import Commit, Patch
from bot.model.releases import Original
from bot.policy.ghstack import landed_pulls
from bot.policy.releases import messages

Paths = Mapping[str, frozenset[str]]

RESEMBLANCES = frozenset({"same patch", "similar patch", "title", "contained patch"})
"""Signals that hold in both directions: the trunk commit may as well be the copy."""

_MOST_ALIKE = 12
_MOST_BUNDLED = 200
_CONTAINED = 0.8
_SIMILAR = 0.7
_SIMILAR_WITH_TITLE = 0.3
_LEAST_LINES = 4
"""A smaller patch can resemble another by chance."""


class Matcher:
    def __init__(self, trunk: Sequence[Commit], paths: Paths) -> None:
        self._paths = paths
        self._position = {commit.sha: index for index, commit in enumerate(trunk)}
        self._index: defaultdict[tuple[str, object], list[Commit]] = defaultdict(list)
        for commit in trunk:
            keys: list[tuple[str, object]] = [
                ("sha", commit.sha[:7]),
                *(("number", number) for number in landed_pulls(commit.message)),
                ("title", messages.plain_title(commit.subject)),
                *(("review", review) for review in messages.review_ids(commit.message)),
                *(("path", path) for path in paths[commit.sha]),
            ]
            for key in keys:
                self._index[key].append(commit)

    def candidates(self, commit: Commit) -> list[Commit]:
        """The trunk commits whose patches are worth comparing with that of `commit`."""
        return self._lookalikes(commit) + self._maybe_bundled(commit)

    def originals(
        self, commit: Commit, patches: Mapping[str, Patch], claimed: Sequence[int] = ()
    ) -> tuple[Original, ...]:
        """`claimed` are the trunk pull requests that its own pull request said it picks."""
        found: dict[Commit, list[str]] = defaultdict(list)
        for signal, other in self._named(commit, claimed):
            found[other].append(signal)
        ranked = [(*self._resemblance(commit, other, patches), other) for other in self._lookalikes(commit)]
        ranked.sort(key=lambda entry: (-entry[0], _apart(commit, entry[2])))
        for _, signals, other in ranked:
            # What the message names is not second-guessed; resemblance adds at most one original.
            if signals and (other in found or not found):
                found[other] += signals
        if not any("same patch" in signals for signals in found.values()):
            for signal, other in self._bundled(commit, patches):
                found[other].append(signal)
        ordered = sorted(found, key=lambda other: self._position[other.sha])
        return tuple(Original(other, tuple(dict.fromkeys(found[other]))) for other in ordered)

    def _named(self, commit: Commit, claimed: Sequence[int]) -> Iterable[tuple[str, Commit]]:
        for sha in messages.picked_from(commit.message):
            yield from (("cherry-pick line", c) for c in self._index["sha", sha[:7]] if c.sha.startswith(sha))
        for number in (
            *messages.cited_pulls(commit.message),
            *messages.declared_picks(commit.message),
            *claimed,
        ):
            for other in self._index["number", number]:
                # "Pick one fix from #N" does not bring N.
                if self._paths[other.sha] and _share(self._paths[other.sha], self._paths[commit.sha]) >= 0.5:
                    yield "pull request number", other
        for review in messages.review_ids(commit.message):
            yield from (("review id", c) for c in self._sharing_files(commit, self._index["review", review]))

    def _lookalikes(self, commit: Commit) -> list[Commit]:
        own = self._paths[commit.sha]
        alike = sorted(
            (other for other in self._nearby(commit) if _overlap(own, self._paths[other.sha]) >= 0.5),
            key=lambda other: (-_overlap(own, self._paths[other.sha]), _apart(commit, other)),
        )
        titled = self._sharing_files(commit, self._index["title", messages.plain_title(commit.subject)])
        return list({other.sha: other for other in [*titled, *alike[:_MOST_ALIKE]]}.values())

    def _resemblance(
        self, commit: Commit, other: Commit, patches: Mapping[str, Patch]
    ) -> tuple[float, list[str]]:
        mine, theirs = patches.get(commit.sha), patches.get(other.sha)
        alike = _overlap(mine, theirs) if mine and theirs else 0.0
        same_title = messages.plain_title(commit.subject) == messages.plain_title(other.subject)
        signals = []
        if alike == 1:
            signals.append("same patch")
        elif alike >= _SIMILAR and len(mine or ()) >= _LEAST_LINES:
            signals.append("similar patch")
        if same_title and commit.author == other.author:
            signals.append("title, author and date")
        elif same_title and (alike >= _SIMILAR_WITH_TITLE or mine is None or theirs is None):
            signals.append("title")
        return alike + same_title / 2, signals

    def _maybe_bundled(self, commit: Commit) -> list[Commit]:
        """For a commit that calls itself a pick: the earlier trunk commits that it could hold."""
        if not messages.announces_picks(commit.subject):
            return []
        own = self._paths[commit.sha]
        inside = [
            other
            for other in self._nearby(commit)
            if other.committed_at <= commit.committed_at and _share(self._paths[other.sha], own) >= _CONTAINED
        ]
        return sorted(inside, key=lambda other: _apart(commit, other))[:_MOST_BUNDLED]

    def _bundled(self, commit: Commit, patches: Mapping[str, Patch]) -> Iterable[tuple[str, Commit]]:
        numbers, shas = messages.mentions(commit.message)
        mine = patches.get(commit.sha, frozenset())
        for other in self._maybe_bundled(commit):
            theirs = patches.get(other.sha, frozenset())
            if messages.pull_number(other.message) in numbers or other.sha.startswith(tuple(shas)):
                yield "named in a manual pick", other
            if len(theirs) >= _LEAST_LINES and _share(theirs, mine) >= _CONTAINED:
                yield "contained patch", other

    def _nearby(self, commit: Commit) -> list[Commit]:
        paths = sorted(self._paths[commit.sha])
        return list({other.sha: other for path in paths for other in self._index["path", path]}.values())

    def _sharing_files(self, commit: Commit, others: Iterable[Commit]) -> list[Commit]:
        return [other for other in others if self._paths[commit.sha] & self._paths[other.sha]]


def _overlap(one: frozenset[object], other: frozenset[object]) -> float:
    return len(one & other) / len(one | other)


def _share(part: frozenset[object], whole: frozenset[object]) -> float:
    return len(part & whole) / len(part)


def _apart(one: Commit, other: Commit) -> int:
    return abs(one.committed_at - other.committed_at)
