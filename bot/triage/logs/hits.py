"""Matches a window's lines against the rules."""

import re
import string
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter

from bot.triage.logs.markers import Marker, until_runner_speaks
from bot.triage.logs.progress import match_progress
from bot.triage.logs.reading import MARGIN, Window, split_lines, with_plain_line_ends
from bot.triage.logs.rules import Role, Rule, RuleSet
from bot.triage.logs.searching import LONG_LOG, compiled

LINE_LIMIT = 1_000
NEARBY = 2_000
HINT_LIMIT = 60

Candidate = tuple[int, int, str, tuple[Rule, ...], bytes]
"""A line with a keyword: its bounds, its text, the rules that fit it, and itself if it is progress."""
_Place = tuple[int, int, Rule, str]

_INDENTED_LINE = re.compile(rb"[\r\n]{1,3}[ \t][^\r\n]{1,300}")
_WORD_BYTES = f"{string.ascii_letters}{string.digits}_-+/=".encode()


@dataclass(slots=True)
class Hit:
    """A line that a rule fits, with its raw surroundings. Most belong to steps that go on to pass."""

    rule: Rule
    line: int
    text: str
    before: bytes
    after: bytes

    @property
    def key(self) -> object:
        """Equal only for hits that are bound to say the same."""
        if self.rule.reads_context:
            return self.text, hash(self.before), hash(self.after)
        return self.text, _continuation(self.rule, self.after, 0)


class SearchedWindow(Window):
    """One in which another process has done the searching."""

    markers: list[Marker]
    candidates: list[Candidate] | None


def candidates_in(rules: RuleSet, window: Window, start: int, end: int) -> Iterator[Candidate]:
    text, done = window.text, start
    for offset in rules.candidates(text, start, end, long_log=window.position > LONG_LOG):
        if offset >= done:
            first, done = text.rfind(b"\n", 0, offset) + 1, text.find(b"\n", offset)
            raw = text[first:done] if done - first <= LINE_LIMIT else _telling_part(rules, text, first, done)
            line, matching = rules.classify(raw)
            yield first, done, line, matching, raw if match_progress(raw) else b""


class Scan:
    """The lines that rules fit in part of a window. Repeats are dropped before context is gathered."""

    def __init__(self, rules: RuleSet, window: Window, start: int, end: int) -> None:
        self._window = window
        self._places: dict[object, _Place] = {}
        self._hints: deque[_Place] = deque(maxlen=HINT_LIMIT)
        self.hint_counts: Counter[Rule] = Counter()
        self.lines_matched = 0
        self.progress: list[tuple[int, re.Match[bytes]]] = []
        if isinstance(window, SearchedWindow) and window.candidates is not None:
            low, high = (bisect_left(window.candidates, at, key=itemgetter(0)) for at in (start, end))
            self._match(window.candidates[low:high])
        else:
            self._match(candidates_in(rules, window, start, end))

    def hits(self) -> Iterator[Hit]:
        window = self._window
        for start, end, rule, line in sorted([*self._places.values(), *self._hints], key=itemgetter(0)):
            before = window.before(start, MARGIN if rule.heading else NEARBY)
            after = window.after(end, MARGIN if rule.detail else NEARBY)
            yield Hit(rule, window.line_at(start), line, before, after)

    def _match(self, candidates: Iterable[Candidate]) -> None:
        window = self._window
        for first, done, line, matching, marks in candidates:
            self.lines_matched += 1
            if marks and (progress := match_progress(marks)):
                self.progress.append((window.line_at(first), progress))
            for rule in matching:
                if not rule.reads_context or _context_fits(rule, window, first, done):
                    self._note((first, done, rule, line))
                    break

    def _note(self, place: _Place) -> None:
        start, end, rule, line = place
        if rule.role is Role.HINT:
            self._hints.append(place)
            self.hint_counts[rule] += 1
        elif rule.role is Role.TESTS:
            self._places.setdefault(Role.TESTS, place)
        elif rule.role is not Role.IGNORE:
            key = start if rule.reads_context else (line, _continuation(rule, self._window.source, end))
            if rule.role is not Role.FAILURE or key not in self._places:
                self._places[key] = place


def own_lines(rule: Rule, after: bytes) -> list[str]:
    """The lines after a hit, up to the runner's next word or the next failure of its sort."""
    lines = split_lines(until_runner_speaks(with_plain_line_ends(after)))[1:]
    return lines[: first_match(rule.match, lines)] if rule.detail or rule.span else lines


def first_match(pattern: str, lines: list[str]) -> int | None:
    """The index of the first line that `pattern` fits. One search is far cheaper than one for each line."""
    text = "\n".join(lines).encode()
    found = compiled(pattern, multiline=True).search(text)
    return text.count(b"\n", 0, found.start()) if found else None


def _continuation(rule: Rule, text: bytes, line_end: int) -> bytes:
    """Two errors may begin alike, and differ in the indented line below."""
    found = _INDENTED_LINE.match(text, line_end) if rule.role is Role.ERROR else None
    return found[0] if found else b""


def _telling_part(rules: RuleSet, text: bytes, start: int, end: int) -> bytes:
    """Of a very long line, the part around its first keyword. No word, so no secret, is cut at its start."""
    keyword = next(rules.candidates(text, start, end), start)
    if keyword - start < LINE_LIMIT // 2:
        return text[start : start + LINE_LIMIT]
    lead = text[keyword - 200 : keyword].lstrip(_WORD_BYTES)
    return lead + text[keyword : min(end, keyword + LINE_LIMIT - len(lead))]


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
