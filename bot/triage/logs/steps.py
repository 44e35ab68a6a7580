"""Splits a log into its steps, and gathers each step's hits within fixed limits."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bot.triage.logs.findings import Hit, find_hits
from bot.triage.logs.markers import Event, find_markers
from bot.triage.logs.reading import MARGIN, Window
from bot.triage.logs.rules import Role, RuleSet

HIT_LIMIT = 2_000
RECENT_LIMIT = 200
CANDIDATE_LIMIT = 400_000
ENDING_SIZE = 6_000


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
    ending: list[tuple[int, bytes]] = field(default_factory=list)
    """The last lines of output, with their numbers."""
    _kept: dict[object, Hit] = field(default_factory=dict)
    _late: deque[Hit] = field(default_factory=lambda: deque(maxlen=RECENT_LIMIT))
    _hints: deque[Hit] = field(default_factory=lambda: deque(maxlen=RECENT_LIMIT))
    _candidates: int = 0

    @property
    def hits(self) -> list[Hit]:
        return sorted([*self._kept.values(), *self._late, *self._hints], key=lambda hit: hit.line)

    def read(self, rules: RuleSet, window: Window, start: int, end: int) -> None:
        if start >= end:
            return
        self.last_line = window.line_at(end - 1)
        for hit in find_hits(rules, window, max(start, end - MARGIN) if self.overflowed else start, end):
            self._candidates += 1
            if hit:
                self._add(hit)
        self.overflowed |= self._candidates > CANDIDATE_LIMIT

    def note_ending(self, window: Window, start: int, end: int) -> None:
        lines = window.before(end, min(ENDING_SIZE, end - start + 1)).split(b"\n")[:-1]
        latest = []
        for line in reversed(lines[-60:]):
            end -= len(line) + 1
            latest.append((window.line_at(end), line))
        self.ending = [*self.ending, *reversed(latest)][-60:]

    def _add(self, hit: Hit) -> None:
        role = hit.rule.role
        if role is Role.TESTS or hit.rule.kind == "test":
            self.first_test_line = self.first_test_line or hit.line
        if role is Role.TESTS:
            return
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
        for marker in find_markers(window):
            if marker.event is Event.COMPLAINS:
                step.failed = True
                continue
            begins = marker.event in (Event.BEGINS, Event.CLEANUP_BEGINS)
            step.failed |= marker.event is Event.FAILS
            step.passed = marker.event is Event.PASSES
            _finish(step, rules, window, start, marker.start if begins else marker.end)
            yield step
            step = Step(marker.title if begins else "", step.cleanup or marker.event is Event.CLEANUP_BEGINS)
            start = marker.end
        _finish(step, rules, window, start, window.end)
        resume = max(0, start - window.end)
    yield step


def _finish(step: Step, rules: RuleSet, window: Window, start: int, end: int) -> None:
    if start < end:
        step.read(rules, window, start, end)
        step.note_ending(window, start, end)
