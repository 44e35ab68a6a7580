"""Which of the lines below a failure's first one are part of what it says."""

import re
from collections.abc import Iterable
from itertools import islice, takewhile

from bot.triage.logs.hits import Hit, first_match
from bot.triage.logs.rules import Role

MESSAGE_LINES = 6
REPORT_LINES = 10
FRAME_COUNT = 4

_WORDY_KINDS = ("test", "traceback", "error")
_STACK_FRAME = re.compile(r"\s*(?:at |from |File \"|#\d+ |# \S+:\d|stack ?trace)|.*:\d+:in ")
_COMPARISON = re.compile(
    r"[\s#]*(?:expected|actual|received|got|but was|left|right|want|locator) *:|\s*[-+]['\"]", re.IGNORECASE
)
_NATIVE_FRAME = re.compile(r"\W*#\d+ 0x\w+ in [^_]|  File \"|[\w/-]++\.[\w./-]*+\(.*\)$")
_RUNTIME_FRAME = re.compile(r"sanitizer|compiler-rt|\blibc\b|^(?:runtime|testing)\.")
_BARE_EXCEPTION = re.compile(r"(?:Error|Exception)$")


def body(hit: Hit, below: list[str]) -> list[int]:
    """Indices into `below`. Two failures that differ only there must not share a signature."""
    rule = hit.rule
    filled = [at for at, line in enumerate(below) if line]
    taken = _named_by_rule(hit, below, filled)
    if rule.role is Role.WRAPPER:
        return sorted(taken)
    last = max(taken, default=-1)
    if announces := rule.kind in _WORDY_KINDS and _announces(below[last] if taken else hit.text):
        taken.update(islice((at for at in filled if at > last), 1))
    if announces or (taken and rule.kind in ("test", "install")) or rule.is_general_error:
        taken.update(_indented(hit, below, max(taken, default=-1) + 1))
    if rule.kind == "test" and taken:
        report = takewhile(lambda at: not _STACK_FRAME.match(below[at]), filled[:REPORT_LINES])
        taken.update(islice((at for at in report if _COMPARISON.match(below[at])), 2))
    if rule.kind == "crash" and rule.role is Role.FAILURE:
        taken.update(islice(_own_frames(below, filled), FRAME_COUNT))
    if rule.kind == "traceback" and _BARE_EXCEPTION.search(hit.text):
        taken.update(at for at in filled[:1] if below[at].lstrip().startswith("at "))
    return sorted(taken)


def is_frame(line: str) -> bool:
    return bool(_STACK_FRAME.match(line))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _named_by_rule(hit: Hit, below: list[str], filled: list[int]) -> set[int]:
    rule = hit.rule
    taken = set(filled[: max(rule.span, bool(rule.next))])
    if rule.detail and (detail := first_match(rule.detail, below)) is not None:
        taken.add(detail)
        if rule.up_to_detail:
            taken.update(at for at in filled[:MESSAGE_LINES] if at < detail)
    return taken


def _announces(line: str) -> bool:
    return line.endswith(":") and not line.lower().endswith(("trace:", "traceback:"))


def _indented(hit: Hit, below: list[str], start: int) -> Iterable[int]:
    margin = indent(hit.text)
    rest = range(start, min(len(below), start + MESSAGE_LINES))
    return takewhile(lambda at: indent(below[at]) > margin and not _is_source(below[at]), rest)


def _is_source(line: str) -> bool:
    return is_frame(line) or line.lstrip().startswith("code: ")


def _own_frames(below: list[str], filled: list[int]) -> Iterable[int]:
    """Crashes all sound alike, and their innermost frames are often shared helpers."""
    return (
        at
        for at in filled[: 2 * REPORT_LINES]
        if _NATIVE_FRAME.match(below[at]) and not _RUNTIME_FRAME.search(below[at])
    )
