"""Matches a window's lines against the rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.triage.logs.markers import is_runner_line
from bot.triage.logs.reading import MARGIN, Window, split_lines
from bot.triage.logs.rules import Role, Rule, RuleSet
from bot.triage.logs.searching import compiled

LINE_LIMIT = 1_000
NEARBY = 2_000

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
        return (self.text, hash(self.before), hash(self.after)) if self.rule.reads_context else self.text


def find_hits(rules: RuleSet, window: Window, start: int, end: int) -> Iterator[Hit | None]:
    """For each line that is worth a look, its hit or None."""
    text, done = window.text, start
    known: dict[bytes, tuple[str, list[Rule]]] = {}
    for offset in rules.candidates(window, start, end):
        if offset < done:
            continue
        first, done = text.rfind(b"\n", 0, offset) + 1, text.find(b"\n", offset)
        # Of a very long line, the part around the keyword is read.
        shown = first if offset - first < LINE_LIMIT - 200 else offset - 200
        raw = text[shown : min(done, shown + LINE_LIMIT)]
        line, matching = known.get(raw) or known.setdefault(raw, classify(rules, raw))
        for rule in matching:
            if not rule.reads_context or _context_fits(rule, window, first, done):
                yield None if rule.role is Role.IGNORE else _hit(rule, line, window, first, done)
                break
        else:
            yield None


def classify(rules: RuleSet, raw: bytes) -> tuple[str, list[Rule]]:
    """A line's text, and the rules whose `match` fits it, in their order."""
    annotated = raw.startswith(_ANNOTATIONS)
    line = raw[len(_ANNOTATIONS[0]) if annotated else 0 :].decode(errors="replace").rstrip()
    matching = rules.matching(line)
    if annotated and line:
        overruled = [rule for rule in matching if rule.role is Role.HINT or rule.name == "harmless"]
        matching = [*(rule for rule in matching if rule not in overruled), _ANNOTATED]
    return line, matching


def own_lines(rule: Rule, after: bytes) -> list[str]:
    """The lines after a hit, up to the runner's next word or the next failure of its sort."""
    lines = split_lines(after)
    end = first_match(rule.match, lines) if rule.detail or rule.span else None
    return lines[: next((at for at, line in enumerate(lines[:end]) if is_runner_line(line)), end)]


def first_match(pattern: str, lines: list[str]) -> int | None:
    """The index of the first line that `pattern` fits. One search is far cheaper than one for each line."""
    text = "\n".join(lines).encode()
    found = compiled(pattern, multiline=True).search(text)
    return text.count(b"\n", 0, found.start()) if found else None


def _hit(rule: Rule, line: str, window: Window, start: int, end: int) -> Hit:
    before = window.before(start, MARGIN if rule.heading else NEARBY)
    return Hit(
        rule, window.line_at(start), line, before, window.after(end, MARGIN if rule.detail else NEARBY)
    )


def _context_fits(rule: Rule, window: Window, start: int, end: int) -> bool:
    if rule.previous:
        line = split_lines(window.before(start, NEARBY).rstrip()[-LINE_LIMIT:])[-1]
        if not compiled(rule.previous).search(line.encode()):
            return False
    if rule.next:
        raw = next(filter(bytes.strip, window.text[end : end + NEARBY].split(b"\n", 12)), b"")
        if not compiled(rule.next).search(raw.rstrip()):
            return False
    if rule.requires == "heading" and rule.heading:
        return bool(compiled(rule.heading, multiline=True).search(window.text, max(0, start - MARGIN), start))
    if rule.requires == "detail" and rule.detail:
        return first_match(rule.detail, own_lines(rule, window.after(end, MARGIN))) is not None
    return True
