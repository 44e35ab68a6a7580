"""Splits a log into its steps, and gathers each step's hits within fixed limits."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bot.triage.logs.hits import HINT_LIMIT, Hit, Scan, SearchedWindow
from bot.triage.logs.markers import Event, find_markers
from bot.triage.logs.progress import Progress
from bot.triage.logs.reading import MARGIN, Window
from bot.triage.logs.rules import Role, Rule, RuleSet

HIT_LIMIT = 2_000
RECENT_LIMIT = 200
MATCHING_LIMIT = 400_000
ENDING_SIZE = 6_000
TAIL_SIZE = 48_000


@dataclass(slots=True)
class Step:
    title: str = ""
    cleanup: bool = False
    failed: bool = False
    passed: bool = False
    """Neither is set when the log does not say."""
    overflowed: bool = False
    """There were too many hits to keep. Only the first and the latest are here."""
    first_test_line: int | None = None
    last_line: int = 0
    ending: bytes = b""
    """The last of its output, which ends on `last_line`."""
    hint_counts: Counter[Rule] = field(default_factory=Counter)
    _kept: dict[object, Hit] = field(default_factory=dict)
    _late: deque[Hit] = field(default_factory=lambda: deque(maxlen=RECENT_LIMIT))
    _hints: deque[Hit] = field(default_factory=lambda: deque(maxlen=HINT_LIMIT))
    _lines_matched: int = 0
    tail: bytes = b"\n"
    """As `ending`, but longer. Its first line may be cut, or is empty."""
    script: str = ""
    """The commands that it was to run, as far as the log shows them."""
    progress: Progress = field(default_factory=Progress)

    @property
    def hits(self) -> list[Hit]:
        return sorted([*self._kept.values(), *self._late, *self._hints], key=lambda hit: hit.line)

    @property
    def hints(self) -> list[Hit]:
        return list(self._hints)

    def read(self, rules: RuleSet, window: Window, start: int, end: int) -> None:
        if start >= end:
            return
        scan = Scan(rules, window, max(start, end - MARGIN) if self.overflowed else start, end)
        for hit in scan.hits():
            self._add(hit)
        for line, found in scan.progress:
            self.progress.note(line, found)
        self.hint_counts.update(scan.hint_counts)
        self._lines_matched += scan.lines_matched
        self.overflowed |= self._lines_matched > MATCHING_LIMIT
        self.last_line = window.line_at(end - 1)
        self.tail = (self.tail + window.source[max(start, end - TAIL_SIZE) : end])[-TAIL_SIZE:]
        self.ending = self.tail[max(1, len(self.tail) - ENDING_SIZE) :]

    def _add(self, hit: Hit) -> None:
        role = hit.rule.role
        if role is Role.TESTS or hit.rule.kind == "test":
            self.first_test_line = self.first_test_line or hit.line
        if role is Role.TESTS:
            return
        self.failed |= hit.rule.ends_job
        if role is Role.HINT:
            self._hints.append(hit)
        elif (key := hit.key) in self._kept:
            if role is not Role.FAILURE:
                self._kept[key] = hit
        elif len(self._kept) < HIT_LIMIT:
            self._kept[key] = hit
        else:
            self.overflowed = True
            self._late.append(hit)


def read_steps(windows: Iterable[Window], rules: RuleSet) -> Iterator[Step]:
    step, resume = Step(), 0
    for window in windows:
        start = window.start + resume
        for marker in window.markers if isinstance(window, SearchedWindow) else find_markers(window):
            if marker.event is Event.COMPLAINS:
                step.failed = True
                continue
            begins = marker.event in (Event.BEGINS, Event.CLEANUP_BEGINS)
            step.failed |= marker.event is Event.FAILS
            step.passed = marker.event is Event.PASSES
            step.read(rules, window, start, marker.start if begins else marker.end)
            yield step
            step = Step(marker.title if begins else "", step.cleanup or marker.event is Event.CLEANUP_BEGINS)
            step.script = (marker.script or marker.title) if begins else ""
            start = marker.end
        step.read(rules, window, start, window.end)
        resume = max(0, start - window.end)
    yield step
