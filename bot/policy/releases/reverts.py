"""Which commits of one line of history have been undone."""

import re
from collections.abc import Mapping, Sequence

from bot.model.commits import Commit
from bot.policy.releases import messages

_RELAND = re.compile(r"\bre[- ]?(?:land|apply)\b ?")


def revert_targets(history: Sequence[Commit]) -> dict[str, list[str]]:
    """For each revert in `history` (oldest first), the earlier commits of it that the revert undoes."""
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
        if found:
            targets[commit.sha] = found
        by_prefix[commit.sha[:7]] = commit.sha
        for name in (messages.pull_number(commit.message), *messages.review_ids(commit.message)):
            by_name.setdefault(name, []).append(commit.sha)
        by_title[messages.plain_title(commit.subject)] = commit.sha
    return targets


def undone(history: Sequence[Commit]) -> dict[str, Commit]:
    """Each commit that stands reverted, with its revert. A revert that was itself reverted does not count."""
    targets = revert_targets(history)
    result: dict[str, Commit] = {}
    for commit in reversed(history):
        if commit.sha not in result:
            result |= dict.fromkeys(targets.get(commit.sha, ()), commit)
    return result


def relanded(history: Sequence[Commit], reverts: Mapping[str, Commit]) -> set[str]:
    """The reverted commits whose change came back later.

    A title alone does not show that, as titles repeat: it takes the same author, or the word "reland".
    """
    later: set[object] = set()
    again = set()
    for commit in reversed(history):
        title = _RELAND.sub("", messages.plain_title(commit.subject))
        names = {(title, commit.author.email), messages.pull_number(commit.message) or commit.sha}
        if commit.sha in reverts:
            if title in later or names & later:
                again.add(commit.sha)
        elif not messages.reverted_title(commit.subject):
            later |= names
            if _RELAND.search(commit.subject.casefold()):
                later |= {title, *messages.mentions(commit.subject)[0]}
    return again


def _names(revert: Commit, sha: str) -> bool:
    return any(sha.startswith(named) for named in messages.reverted_commits(revert.message))
