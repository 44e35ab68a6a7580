"""Follows test runs by their progress marks and totals, which tell of failures that were never reported."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.triage.logs.rules import Rule

MARKED_LINE_LIMIT = 200

UNREPORTED = Rule("unreported-failures", "", kind="test", rank=60)

_PROGRESS = re.compile(
    # A lone E is a blank line of pytest's report.
    rb"(?P<marks>(?:\S+\.py |(?![FE] *$))[.sxX]*+[FE][.sxXFE]*?)(?: +\[ *\d+%\] *$| *$|Fatal Python error)"
    rb"|(?:=+ )?\d+ (?:passed|failed|errors?|skipped)\b.* in [\d.]+ ?s|Ran \d+ tests? in | *\d+ passing\b"
    rb"|Tests: .* total| +Tests +\d+ |\d+ examples?, |\d+% tests passed|\d+ (?:runs|tests), \d+ assertions"
)


@dataclass(slots=True)
class Progress:
    """Of one step."""

    runs: int = 0
    """How many test runs printed their totals."""
    last_run: range = range(0)
    """The lines from the totals before the latest ones, to those."""
    marked: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=MARKED_LINE_LIMIT))
    """Since the latest totals, the lines of marks that hold a failure."""

    def note(self, line: int, found: re.Match[bytes]) -> None:
        if found["marks"]:
            self.marked.append((line, found["marks"].decode(errors="replace")))
        else:
            self.runs += 1
            self.last_run = range(self.last_run.stop, line + 1)
            self.marked.clear()

    def unreported(self, reports: Sequence[int], totals: Sequence[int]) -> list[tuple[int, str]]:
        """The lines of marks, if they hold more failures than follow at the lines `reports`."""
        marked = [(line, text) for line, text in self.marked if line > max(totals, default=0)]
        failures = sum(len(re.findall("[FE]", text.rpartition(" ")[2])) for _, text in marked)
        return marked if marked and failures > sum(line > marked[0][0] for line in reports) else []


match_progress = _PROGRESS.match
