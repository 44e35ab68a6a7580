"""A line that a rule fits, and what its surroundings add to it."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from textwrap import dedent

from bot.triage.logs.bodies import body, indent
from bot.triage.logs.hits import LINE_LIMIT, Hit, first_match, own_lines
from bot.triage.logs.markers import since_runner_spoke
from bot.triage.logs.masking import mask_secrets
from bot.triage.logs.reading import split_lines, with_plain_line_ends
from bot.triage.logs.rules import Role, Rule
from bot.triage.logs.searching import compiled
from bot.triage.logs.signatures import steady

EXCERPT_LINES = 12
EXCERPT_WIDTH = 240

# For these, what came before says more than what follows.
_LEAD_UP_KINDS = ("traceback", "timeout", "crash", "memory")
_HEADING = re.compile(r"(?i)^[\w ]*\b(?:errors?|failures?|failed)(?: during \w+)?:$")
_PLACE = re.compile(r'\w\.[A-Za-z]\w{0,5}(?::|", line )\d')
_CLOSING_PLACE = re.compile(r"\S+\.py:\d+: \w+$|\s+(?:at|#) .*\w\.[A-Za-z]\w{0,5}:\d")
_ROW_UNDER_HEADING = re.compile(rb"\r?\n[+|][-=+|: ]{4,}\r?\n(\|[^\r\n]{1,300}\|)")


@dataclass(slots=True)
class Finding:
    rule: Rule
    line: int
    text: str
    excerpt: str
    identity: list[str]
    """The steady parts of the line and its context, from which the signature is made."""
    last_line: int
    context: list[str] = field(default_factory=list)
    """The other lines that the rule took to be part of this failure."""
    test: str | None = None
    """Not yet masked: two names may differ only in what looks like a secret."""
    count: int = 0
    """How many failures a summary line reports."""
    hits: list[Hit] = field(default_factory=list)
    """Each place where the log tells of it, the best first."""
    details: list["Finding"] = field(default_factory=list)
    """Errors elsewhere that name this test. They are no part of its signature."""


class _Examined(Finding):
    """Its excerpt is made when it is read, since most findings only repeat an earlier one."""

    head: list[str]
    reach: int

    @property
    def excerpt(self) -> str:
        hit = self.hits[0]
        return self._given or _excerpt(self.head, own_lines(hit.rule, hit.after), self.reach)

    @excerpt.setter
    def excerpt(self, given: str) -> None:
        self._given = given


def examine(hit: Hit) -> Finding:
    rule = hit.rule
    above, below = _lines_above(hit), own_lines(rule, hit.after)
    leading = above[-1:] if rule.previous is not None else []
    if rule.heading and (distance := first_match(rule.heading, above[::-1])) is not None:
        leading.insert(0, above[-1 - distance])
    taken = body(hit, below)
    context = [line[:LINE_LIMIT] for line in (*leading, *(below[at] for at in taken))]

    groups = _groups(hit)
    test = groups.get("test") or _test_in(rule, context)
    message = groups.get("message", "" if "test" in groups else hit.text)
    reach = taken[-1] + 1 if taken else 0
    if rule.kind in _LEAD_UP_KINDS or rule.role is Role.WRAPPER:
        leading = above[-(EXCERPT_LINES // 2) :]
    line, text = _pointed_at(hit, above, below)
    found = _Examined(
        rule,
        line,
        mask_secrets(text.strip()),
        "",
        [steady(message, rule.kind), *sorted(steady(part, rule.kind) for part in context)],
        hit.line + reach,
        context,
        test.strip() if test else None,
        _count(groups),
        [hit],
    )
    found.head, found.reach = [*dict.fromkeys(leading), hit.text], reach
    return found


def count_in(hit: Hit) -> int:
    """How many failures a summary line reports."""
    return _count(_groups(hit))


def _groups(hit: Hit) -> dict[str, str]:
    found = compiled(hit.rule.match).search(hit.text) if "?P<" in hit.rule.match else None
    return {name: value for name, value in found.groupdict().items() if value} if found else {}


def _count(groups: dict[str, str]) -> int:
    return int(groups["count"][:9]) if groups.get("count", "").isdecimal() else 0


def quote(lines: list[str]) -> str:
    """Lines as an excerpt. They are masked before they are cut, lest half a secret escape."""
    masked = mask_secrets("\n".join(line[:LINE_LIMIT].removeprefix("##[error]") for line in lines)).split(
        "\n"
    )
    cut = (line if len(line) <= EXCERPT_WIDTH else line[: EXCERPT_WIDTH - 1] + "…" for line in masked)
    return dedent("\n".join(cut)).strip("\n")


def _pointed_at(hit: Hit, above: list[str], below: list[str]) -> tuple[int, str]:
    """A line such as "Error:" only announces its neighbour, which is the one to show."""
    if hit.rule.role is Role.HINT and (row := _ROW_UNDER_HEADING.match(hit.after)):
        return hit.line + row[0].count(b"\n"), row[1].decode(errors="replace")
    is_heading = hit.rule.kind != "test" and _HEADING.search(hit.text)
    if (hit.rule.points_at == "next" and any(below)) or (is_heading and below and below[0]):
        gap = hit.after[: len(hit.after) - len(hit.after.lstrip())]
        return hit.line + gap.count(b"\n"), next(filter(None, below))[:LINE_LIMIT]
    if hit.rule.points_at == "previous" and above:
        return hit.line - hit.before.count(b"\n", len(hit.before.rstrip())), above[-1][:LINE_LIMIT]
    return hit.line, hit.text


def _lines_above(hit: Hit) -> list[str]:
    """The lines of the same step before a hit, without the blank ones."""
    rule = hit.rule
    if not (
        rule.heading or rule.previous is not None or rule.kind in _LEAD_UP_KINDS or rule.role is Role.WRAPPER
    ):
        return []
    return list(filter(None, split_lines(since_runner_spoke(with_plain_line_ends(hit.before)))))


def _test_in(rule: Rule, context: list[str]) -> str | None:
    for pattern in (rule.next, rule.previous, rule.heading):
        if pattern and "?P<test>" in pattern:
            for found in filter(None, map(compiled(pattern).search, context)):
                return found["test"] or None
    return None


def _excerpt(head: list[str], below: list[str], reach: int) -> str:
    room = EXCERPT_LINES - len(head)
    if reach > room:
        start = max(0, reach - room + 3)
        shown, end = [*head, "…", *below[start : start + room - 1]], start + room - 1
    else:
        end = reach + len(list(takewhile(indent, below[reach:room])))
        shown = [*head, *below[:end]]
    if any(map(_PLACE.search, (line[:LINE_LIMIT] for line in shown))):
        return quote(shown)
    return quote([*shown, *_place_in(below[end:])])


def _place_in(rest: list[str]) -> list[str]:
    """Test runners name the file last, after an account that may be long. The excerpt skips ahead to it."""
    for at, line in enumerate(rest):
        if _CLOSING_PLACE.match(line[:LINE_LIMIT]):
            return rest[: at + 1] if at <= 2 else ["…", line]
        if line and not indent(line) and line.partition(" ")[0] != "E":
            break
    return []
