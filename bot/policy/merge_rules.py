"""Which merge rules cover a change, and whose reviews count."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Protocol

import re2

from bot.config.merge_rules import MergeRule
from bot.model.pulls import Review
from bot.model.text import encodable

_EXCLUDING = ("-", "!")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class People(Protocol):
    def writes(self, user: str) -> bool: ...

    def in_team(self, user: str, team: str) -> bool: ...


@dataclass(frozen=True, slots=True)
class Opinions:
    """Reviewers, by their last word. Whether they have a say is a matter for the rule."""

    approving: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
    objecting: tuple[str, ...] = ()


def uncovered(rule: MergeRule, paths: Iterable[str]) -> list[str]:
    """The paths that keep `rule` from applying."""
    included = _compiled(tuple(one for one in rule.patterns if not one.startswith(_EXCLUDING)))
    excluded = _compiled(tuple(one[1:] for one in rule.patterns if one.startswith(_EXCLUDING)))
    names = map(encodable, paths)
    return [name for name in names if not included.fullmatch(name) or excluded.fullmatch(name)]


def has_a_say(rule: MergeRule, user: str, people: People) -> bool:
    if not rule.approved_by:
        return people.writes(user)
    teams = [entry for entry in rule.approved_by if "/" in entry]
    return user.lower() in map(str.lower, rule.approved_by) or any(people.in_team(user, one) for one in teams)


def opinions(
    reviews: Sequence[Review],
    *,
    author: str,
    asker: str,
    reviewed: Collection[str] | None,
    retargeted_at: datetime | None = None,
) -> Opinions:
    """`reviewed` holds the commits on which an approval counts; None means any.

    Whoever approved an earlier commit and now asks for the merge has approved this one by asking.
    """
    decided = [one for one in reviews if one.state in ("approved", "changes_requested", "dismissed")]
    last = {one.author: one for one in decided if one.author.lower() != author.lower()}

    def current(review: Review) -> bool:
        if review.author == asker or reviewed is None:
            return True
        # Against another base, the same commit is another change.
        same_base = retargeted_at is None or (review.submitted_at or retargeted_at) > retargeted_at
        return review.commit in reviewed and same_base

    approvals = [one for one in last.values() if one.state == "approved"]
    return Opinions(
        approving=tuple(one.author for one in approvals if current(one)),
        stale=tuple(one.author for one in approvals if not current(one)),
        objecting=tuple(one.author for one in last.values() if one.state == "changes_requested"),
    )


@lru_cache(maxsize=512)
def _compiled(patterns: tuple[str, ...]) -> Any:
    """A pattern that names a directory covers all that is in it, so `*` covers everything."""
    return re2.compile("(?s)" + "|".join(f"{_translated(one)}(?:/.*)?" for one in patterns))


def _translated(pattern: str) -> str:
    parts = re2.findall(r"\*\*/|\*\*|[*?]|[^*?]+", pattern.strip().removeprefix("./").strip("/"))
    return "".join(_WILDCARDS.get(part) or re2.escape(part) for part in parts)
