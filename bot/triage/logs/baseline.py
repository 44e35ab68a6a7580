"""What a passing run of the same job prints."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.triage.logs.hits import Scan
from bot.triage.logs.progress import Progress
from bot.triage.logs.reading import Reader
from bot.triage.logs.rules import built_in_rules
from bot.triage.logs.signatures import steady

LINE_LIMIT = 200_000
HIT_LIMIT = 20_000

_VARYING = b"0123456789 \t"


@dataclass(frozen=True)
class Baseline:
    """Hashes of a passing log's lines. They hold within one process only, so are not for storing."""

    _hashes: frozenset[int]
    test_runs: int = 0

    @property
    def size(self) -> int:
        return len(self._hashes)

    def __contains__(self, line: str) -> bool:
        return (
            hash(line.encode().translate(None, _VARYING)) in self._hashes
            or hash(steady(line)) in self._hashes
        )


def read_baseline(chunks: Iterable[bytes]) -> Baseline:
    """Reads a passing log, for `explain` to compare with."""
    lines: set[int] = set()
    alarming: list[int] = []
    progress = Progress()
    for window in Reader(chunks).windows():
        if len(lines) < LINE_LIMIT:
            lines.update(
                map(hash, window.text[window.start : window.end].translate(None, _VARYING).split(b"\n"))
            )
        if len(alarming) < HIT_LIMIT:
            scan = Scan(built_in_rules(), window, window.start, window.end)
            alarming += (hash(steady(hit.text)) for hit in scan.hits())
            for line, found in scan.progress:
                progress.note(line, found)
    return Baseline(frozenset(lines.union(alarming)), progress.runs)
