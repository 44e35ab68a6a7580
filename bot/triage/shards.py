"""Which jobs are shards of one suite, between which tests move, and which are only numbered."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bot.model.ci import Job

_IN_MATRIX = re.compile(r"(?:\(|, )(\d{1,3}), (\d{1,3})(?:, ([^()]*))?(?=\)|\.\.\.)|\((\d)\)")
# Versions of a tool, such as (16, 20) and (18, 20), are mostly above this.
_MOST_SHARDS_UNSEEN = 8


class _Numbers(NamedTuple):
    shard: int
    total: int | None
    rest: str


class Suites:
    """A name alone does not tell `(1, 3, linux)`, a shard, from `(18, 14, linux)`, two versions."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        families: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
        commits: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        files: defaultdict[str, set[str | None]] = defaultdict(set)
        named = {}
        for job in jobs:
            files[job.workflow].add(job.workflow_path)
            commits[job.workflow, job.name].add(job.sha)
            named[job.workflow, job.name] = job
        self._shared_names = {name for name, paths in files.items() if len(paths - {None}) > 1}
        for key, job in named.items():
            families[job.family][job.full_name] = commits[key]
        self._suites = {
            name: suite
            for family, names in families.items()
            for name, suite in _suites(family, names).items()
        }

    def of(self, job: Job) -> str:
        """Equal for the shards of one suite, and for nothing else but the same job."""
        suite = self._suites.get(job.full_name, job.full_name)
        # Two files may give their workflows one name.
        return f"{suite} in {job.workflow_path}" if job.workflow in self._shared_names else suite


def _suites(family: str, commits: dict[str, set[str]]) -> dict[str, str]:
    """`commits` are those on which each of the family's names ran."""
    numbered = {name: numbers for name in commits if (numbers := _numbers(name))}
    suites = dict.fromkeys(commits, family)
    if not _count_shards(list(numbered.values())):
        return suites | {name: name for name in numbered}
    # Shards may have different runners. But a number that one commit has twice belongs to two platforms.
    places = [(sha, numbers.shard) for name, numbers in numbered.items() for sha in commits[name]]
    if len(set(places)) < len(places):
        return suites | {
            name: f"{family} {numbers.total} {numbers.rest}" for name, numbers in numbered.items()
        }
    return suites


def _numbers(name: str) -> _Numbers | None:
    if (found := _IN_MATRIX.search(name)) is None:
        return None
    shard, total, rest, alone = found.groups()
    return _Numbers(int(alone), None, "") if alone else _Numbers(int(shard), int(total), rest or "")


def _count_shards(found: list[_Numbers]) -> bool:
    if any(one.total is not None and one.shard > one.total for one in found):
        return False
    totals = {one.total for one in found}
    one_small_total = len(totals) == 1 and 0 < (totals.pop() or 0) <= _MOST_SHARDS_UNSEEN
    return one_small_total or any(one.shard <= 1 for one in found)
