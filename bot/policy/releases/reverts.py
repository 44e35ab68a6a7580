"""Which commits of one line of history have been undone."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.model.commits import Commit
from bot.policy import ghstack
from bot.policy.releases import messages
from bot.policy.releases.landings import landed_with

_PARTIAL = re.compile(r'^[^"]*\b(?:part(?:ial|ially|ly)|parts? of)\b', re.IGNORECASE)
_RELAND = re.compile(r"\bre[- ]?(?:land|apply)\b ?")


def revert_targets(history: Sequence[Commit], *, in_part: bool = False) -> dict[str, list[str]]:
    """For each revert in `history` (oldest first), the earlier commits of it that the revert undoes.

    A revert that calls itself partial counts only with `in_part`.
    """
    known = {commit.sha: commit for commit in history}
    by_prefix: dict[str, str] = {}
    by_name: dict[int | str | None, list[str]] = {}
    by_title: dict[str, str] = {}
    targets = {}
    for commit in history:
        named = [by_prefix.get(sha[:7], "") for sha in messages.reverted_commits(commit.message)]
        found = [sha for sha in named if sha and _names(commit, sha)]
        title = messages.reverted_title(commit.subject)
        if not found:
            numbers = messages.reverted_pulls(commit.message) or messages.cited_pulls(title or "")[-1:]
            names: list[int | str] = [*numbers, *messages.reverted_reviews(commit.message)]
            found = [sha for name in names for sha in by_name.get(name, [])]
        if not found and title and messages.plain_title(title) in by_title:
            found = [by_title[messages.plain_title(title)]]
        if found and (in_part or not _PARTIAL.search(commit.subject)):
            merges = [known[sha] for sha in found if len(known[sha].parents) > 1]
            targets[commit.sha] = found + [
                one.sha for merge in merges for one in landed_with(merge, known, ())
            ]
        by_prefix[commit.sha[:7]] = commit.sha
        known_as: list[int | str] = [
            *ghstack.landed_pulls(commit.message),
            *messages.review_ids(commit.message),
        ]
        for name in known_as:
            by_name.setdefault(name, []).append(commit.sha)
        by_title[messages.plain_title(commit.subject)] = commit.sha
    return targets


def undone(history: Sequence[Commit], *, in_part: bool = False) -> dict[str, Commit]:
    """Each commit that stands reverted, with its revert. A revert that was itself reverted does not count."""
    targets = revert_targets(history, in_part=in_part)
    result: dict[str, Commit] = {}
    for commit in reversed(history):
        if commit.sha not in result:
            result |= dict.fromkeys(targets.get(commit.sha, ()), commit)
    return result


def relandings(history: Sequence[Commit], reverts: Mapping[str, Commit]) -> dict[Commit, list[Commit]]:
    """For each reverted commit, the later ones that go by its title or number, and so may bring it back."""
    later: defaultdict[object, list[Commit]] = defaultdict(list)
    again = {}
    for commit in reversed(history):
        title = _RELAND.sub("", messages.plain_title(commit.subject))
        names = [title, messages.pull_number(commit.message) or commit.sha]
        if commit.sha in reverts:
            again[commit] = [other for name in names for other in later[name]]
        elif not messages.reverted_title(commit.subject):
            announced = (
                messages.mentions(commit.subject)[0] if _RELAND.search(commit.subject.casefold()) else []
            )
            for name in (*names, *announced):
                later[name].append(commit)
    return again


def _names(revert: Commit, sha: str) -> bool:
    return any(sha.startswith(named) for named in messages.reverted_commits(revert.message))
