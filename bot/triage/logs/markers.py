"""Where CI systems say that a step begins and how it ended."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from bot.triage.logs.reading import MARGIN, Window
from bot.triage.logs.searching import machine_code


class Event(Enum):
    BEGINS = auto()
    CLEANUP_BEGINS = auto()
    COMPLAINS = auto()
    """The step has an error, and may go on."""
    FAILS = auto()
    PASSES = auto()


@dataclass(frozen=True, slots=True)
class Marker:
    event: Event
    start: int
    end: int
    """After a step's header, its output begins here."""
    title: str = ""
    script: str = ""


_MARKER = re.compile(
    rb"\n(?:##\[(?:group\](?P<actions>Run )|section\]Starting: (?P<azure>)"
    rb"|error\](?:(?P<exit>Process completed with exit code)|(?P<error>)))"
    rb"|travis_time:start:\w+\n+\$ (?P<travis>)|travis_fold:start:(?P<after>after_(?:failure|script))"
    rb"|Post job cleanup\.(?P<post>)|The command \"(?P<command>)"
    rb"|Build step '[^\n]{0,200}' marked build as failure(?P<jenkins>)|ERROR: Job failed(?P<gitlab>))"
)
_NEXT_MARKER = machine_code(_MARKER.pattern)
_EVENTS = {
    "azure": Event.BEGINS,
    "travis": Event.BEGINS,
    "after": Event.CLEANUP_BEGINS,
    "post": Event.CLEANUP_BEGINS,
    "error": Event.COMPLAINS,
    "exit": Event.FAILS,
    "jenkins": Event.FAILS,
    "gitlab": Event.FAILS,
}
_TRAVIS_VERDICT = re.compile(rb'" (?:failed and )?exited with (\d+)|" failed(?:\. Retrying| \d+ times)')
_ACTIONS_SETTINGS = re.compile(rb"\n(?:shell: |(?:with|env): *\n)")
_RUNNER_WORDS = (
    r"##\[(?!error\])|##\[error\]Process completed|travis_(?:time|fold):|The command \"|Done\. Your build"
    r"|Post job cleanup|Build step '"
)
_RUNNER_LINE = re.compile(_RUNNER_WORDS)
_NEXT_RUNNER_LINE = re.compile(rf"\n(?:{_RUNNER_WORDS})".encode())


def until_runner_speaks(text: bytes) -> bytes:
    found = _NEXT_RUNNER_LINE.search(text)
    return text[: found.start()] if found else text


def since_runner_spoke(text: bytes) -> bytes:
    *earlier, last = _NEXT_RUNNER_LINE.split(b"\n" + text)
    return last.partition(b"\n")[2] if earlier else text


def is_runner_line(line: str) -> bool:
    return bool(_RUNNER_LINE.match(line))


def find_markers(window: Window) -> Iterator[Marker]:
    text, done = window.text, window.start
    for place in _NEXT_MARKER.finditer(text, window.start - 1):
        start = place.start() + 1
        if start >= window.end:
            return
        found = _MARKER.match(text, start - 1) if start >= done else None
        if found and (marker := _read(text, found.lastgroup or "", start, found.end())):
            done = marker.end
            yield marker


def _read(text: bytes, name: str, start: int, rest: int) -> Marker | None:
    end = text.find(b"\n", rest) + 1 or len(text)
    if name == "command":
        verdict = _TRAVIS_VERDICT.search(text, rest, rest + 4_000)
        if not verdict or not verdict[1]:
            return None
        return Marker(Event.PASSES if verdict[1] == b"0" else Event.FAILS, start, end)
    title = text[rest : min(end, rest + 300)].decode(errors="replace").strip()
    if name != "actions":
        return Marker(_EVENTS[name], start, end, title)
    # A step's header echoes its script. A group that a script opens looks alike, but holds real output.
    close = text.find(b"\n##[", end - 1, end + MARGIN)
    is_header = text.startswith(b"\n##[endgroup]", max(close, 0)) and (
        not text[end:close].strip() or _ACTIONS_SETTINGS.search(text, end - 1, close + 1)
    )
    if not is_header:
        return None
    script = _ACTIONS_SETTINGS.split(text[end - 1 : close + 1], 1)[0].decode(errors="replace").strip()
    return Marker(Event.BEGINS, start, close + 1, f"Run {title}", script)
