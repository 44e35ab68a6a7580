"""A line that a rule fits, and what its surroundings add to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from textwrap import dedent

from bot.triage.logs.masking import mask_secrets
from bot.triage.logs.reading import MARGIN, Window, split_lines
from bot.triage.logs.rules import Role, Rule, RuleSet, compiled
from bot.triage.logs.markers import is_runner_line
from bot.triage.logs.signatures import steady

LINE_LIMIT = 1_000
NEARBY = 2_500
EXCERPT_LINES = 12
EXCERPT_WIDTH = 240

_ANNOTATIONS = (b"##[error]", b"::error::")
# The runner was told that this line is an error, though no rule knows its form.
_ANNOTATED = Rule("annotation", "", role=Role.ERROR, rank=62)


@dataclass(slots=True)
class Hit:
    """Cheap to make, since most belong to steps that go on to pass."""

    rule: Rule
    line: int
    text: str
    before: bytes
    after: bytes

    @property
    def key(self) -> object:
        """Equal only for hits that are bound to say the same."""
        rule = self.rule
        if rule.heading or rule.detail or rule.span or rule.previous is not None or rule.next:
            return self.text, hash(self.before), hash(self.after)
        return self.text


@dataclass(slots=True)
class Finding:
    rule: Rule
    line: int
    text: str
    excerpt: str
    identity: list[str]
    """The steady parts of the line and its context, from which the signature is made."""
    context: list[str] = field(default_factory=list)
    """The other lines that the rule took to be part of this failure."""
    test: str | None = None
    count: int = 0
    """How many failures a summary line reports."""
    last_line: int = 0


def find_hits(rules: RuleSet, window: Window, start: int, end: int) -> Iterator[Hit | None]:
    """For each line that is worth a look, its hit or None."""
    text, done = window.text, start
    known: dict[bytes, tuple[str, list[Rule]]] = {}
    for offset in rules.candidates(text, start, end):
        if offset < done:
            continue
        first, done = text.rfind(b"\n", 0, offset) + 1, text.find(b"\n", offset)
        shown = first if offset - first < LINE_LIMIT - 200 else offset - 200
        raw = text[shown : min(done, shown + LINE_LIMIT)]
        if raw not in known:
            known[raw] = classify(rules, raw)
        line, matching = known[raw]
        for rule in matching:
            if _neighbours_fit(rule, window, first, done):
                break
        else:
            yield None
            continue
        if rule.role is Role.IGNORE:
            yield None
            continue
        before = window.before(first, MARGIN if rule.heading else NEARBY)
        after = window.after(done + 1, MARGIN if rule.detail else NEARBY)
        yield Hit(rule, window.line_at(first), line, before, after)


def classify(rules: RuleSet, raw: bytes) -> tuple[str, list[Rule]]:
    """A line's text, and the rules whose `match` fits it, in their order."""
    annotated = raw.startswith(_ANNOTATIONS)
    line = raw[9 if annotated else 0 :].decode(errors="replace").rstrip()
    matching = rules.matching(line)
    if annotated and line:
        matching = [*(rule for rule in matching if rule.role is not Role.HINT), _ANNOTATED]
    return line, matching


def examine(hit: Hit) -> Finding:
    rule = hit.rule
    before, after = split_lines(hit.before)[:-1], _own_lines(hit)
    above = [line for line in before if line and not is_runner_line(line)]
    context = above[-1:] if rule.previous is not None else []
    if rule.heading:
        context += islice(filter(compiled(rule.heading).search, reversed(above)), 1)
    taken = list(islice((at for at, line in enumerate(after) if line), max(rule.span, bool(rule.next))))
    if rule.detail:
        search = compiled(rule.detail).search
        for found_at in islice((at for at, line in enumerate(after) if line and search(line)), 1):
            taken += [at for at in range(min(found_at, 6)) if rule.up_to_detail and after[at]] + [found_at]
    context += [after[at] for at in sorted(set(taken))]
    context = [line[:LINE_LIMIT] for line in context]

    found = compiled(rule.match).search(hit.text)
    groups = {name: value for name, value in found.groupdict().items() if value} if found else {}
    test = groups.get("test") or _test_in(rule, context)
    parts = [groups.get("message", "" if "test" in groups else hit.text), *context]
    last = max(taken, default=-1)
    return Finding(
        rule,
        hit.line,
        mask_secrets(hit.text.strip()),
        _excerpt(hit, before, after, last),
        [steady(mask_secrets(part)) for part in parts],
        context,
        mask_secrets(test.strip()) if test else None,
        int(groups["count"][:9]) if groups.get("count", "").isdecimal() else 0,
        hit.line + last + 1,
    )


def quote(lines: list[str]) -> str:
    """Lines as an excerpt. They are masked before they are cut, lest half a secret escape."""
    masked = mask_secrets("\n".join(line[: 2 * LINE_LIMIT].removeprefix("##[error]") for line in lines))
    cut = (
        line if len(line) <= EXCERPT_WIDTH else line[: EXCERPT_WIDTH - 1] + "…" for line in masked.split("\n")
    )
    return dedent("\n".join(cut)).strip("\n")


def _neighbours_fit(rule: Rule, window: Window, start: int, end: int) -> bool:
    if rule.previous:
        line = window.before(start, NEARBY).rstrip().rpartition(b"\n")[2]
        if not compiled(rule.previous).search(line.decode(errors="replace")):
            return False
    if rule.next:
        line = next(filter(bytes.strip, window.after(end, NEARBY).split(b"\n", 6)), b"")
        return bool(compiled(rule.next).search(line.decode(errors="replace").rstrip()))
    if rule.needs_detail and rule.detail:
        return bool(compiled(f"(?m){rule.detail}").search(window.after(end + 1, MARGIN)))
    return True


def _own_lines(hit: Hit) -> list[str]:
    """The lines after a hit, up to the runner's next word or the next failure of its sort."""
    lines = split_lines(hit.after)
    reads_on = hit.rule.detail or hit.rule.span
    another = compiled(hit.rule.match).search
    for at, line in enumerate(lines):
        if is_runner_line(line) or (reads_on and line and another(line)):
            return lines[:at]
    return lines


def _test_in(rule: Rule, context: list[str]) -> str | None:
    for pattern in (rule.next, rule.previous, rule.heading):
        if pattern and "?P<test>" in pattern:
            for found in filter(None, map(compiled(pattern).search, context)):
                return found["test"] or None
    return None


def _excerpt(hit: Hit, before: list[str], after: list[str], detail_at: int) -> str:
    leads_up = hit.rule.kind in ("traceback", "timeout", "crash", "memory") or hit.rule.role is Role.WRAPPER
    above = (
        before[-(6 if leads_up else 1 if hit.rule.previous else 0) :] if leads_up or hit.rule.previous else []
    )
    above = [line for line in above if line and not is_runner_line(line)]
    if hit.rule.heading and not leads_up:
        above = list(islice(filter(compiled(hit.rule.heading).search, reversed(before)), 1))
    room = EXCERPT_LINES - len(above) - 1
    if detail_at >= room:
        below = ["…", *after[detail_at - 3 : detail_at + room - 4]]
    else:
        below = after[: detail_at + 1]
        below += takewhile(lambda line: line[:1] in (" ", "\t"), after[detail_at + 1 : room])
    return quote([*above, hit.text, *below])
