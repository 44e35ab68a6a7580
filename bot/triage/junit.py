"""Reads JUnit XML from an artifact. A pull request's code made it, so everything is capped."""

import heapq
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import IO

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, XMLParser

from bot.model.artifacts import CaseResult, JUnitResults
from bot.triage.logs import mask_secrets

UNPACKED_LIMIT = 32 * 2**20
FILE_LIMIT = 1000
_ELEMENT_LIMIT = 500_000
_DEPTH_LIMIT = 50
_TAG_LIMIT = 2 * 2**20
_FAILURES_KEPT = 25
_SLOWEST_KEPT = 5
_PROBLEMS_KEPT = 5
_LINE_LIMIT = 300
_DETAILS_LIMIT = 2000
_SECRET_ROOM = 1000  # Text is masked before its last cut, which could leave half a secret unrecognised.

_SUITES = ("testsuite", "testsuites")
_FAILURES = ("failure", "error")
_CONTROLS = re.compile(
    r"(?:\x1b|&#0*27;|&#x0*1b;|#x1B)\[[0-9;]{0,40}[a-z]"  # pytest spells the escape character `#x1B`.
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f]"
    r"|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcef]|1[0-9a-f]));",
    re.IGNORECASE,
)

# The other methods unpack without regard to the size that a file declares.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    OverflowError,
    RuntimeError,
    ValueError,
)


class _NotJUnit(Exception):
    """Some other XML, such as a coverage report."""


class _Excessive(Exception):
    pass


def read_junit(archive: bytes) -> JUnitResults | None:
    """The results of every JUnit file in a zip. None if it has none, and nothing was unreadable."""
    try:
        opened = zipfile.ZipFile(io.BytesIO(archive))
    except _DAMAGE:
        return JUnitResults(problems=("the artifact is not a zip file",))
    cases, problems, room = _Cases(), [], UNPACKED_LIMIT
    members = [member for member in opened.infolist() if member.filename.lower().endswith(".xml")]
    if len(members) > FILE_LIMIT:
        problems.append(f"only the first {FILE_LIMIT:,} of {len(members):,} XML files were read")
    for member in members[:FILE_LIMIT]:
        if member.file_size > room:
            problem: str | None = f"would unpack past the limit of {UNPACKED_LIMIT // 2**20} MiB"
        else:
            room -= member.file_size
            problem = _read_member(opened, member, cases)
        if problem:
            problems.append(f"{_line(member.filename)} {problem}")
    if len(problems) > _PROBLEMS_KEPT:
        problems[_PROBLEMS_KEPT:] = [f"{len(problems) - _PROBLEMS_KEPT:,} more files were unreadable"]
    return cases.results(problems) if cases.is_junit or problems else None


@dataclass
class _Suite:
    name: str
    declared: int
    """How many failures and errors it says that it has."""
    failures_before: int
    failed: Counter[str] = field(default_factory=Counter)
    """By name. A retry is written as another case of the same name."""


class _Cases:
    """A parser's target that counts as it goes, so that no document's tree is ever held in memory."""

    def __init__(self) -> None:
        self.is_junit = False
        self.events = 0
        self._elements = 0
        self._counts = {"passed": 0, "failed": 0, "skipped": 0, "flaky": 0}
        self._failures_seen = 0
        self._seconds = 0.0
        self._failures: list[tuple[_Suite, CaseResult]] = []
        self._flakes: list[CaseResult] = []
        self._slowest: list[tuple[float, str]] = []
        self.begin_file()

    def begin_file(self) -> None:
        self._open: list[str] = []
        self._suites: list[_Suite] = []
        self._case = CaseResult("")
        self._outcome = "passed"

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition("}")[2]
        if not self._open and tag not in _SUITES:
            raise _NotJUnit
        self.is_junit = True
        self.events += 1
        self._elements += 1
        if len(self._open) >= _DEPTH_LIMIT or self._elements > _ELEMENT_LIMIT:
            raise _Excessive
        parent = self._open[-1] if self._open else None
        self._open.append(tag)
        message = attributes.get("message") or attributes.get("type", "")
        if tag in _SUITES:
            declared = sum(_count(attributes.get(key, "")) for key in ("failures", "errors"))
            self._suites.append(_Suite(attributes.get("name") or "(unnamed)", declared, self._failures_seen))
        elif tag == "testcase":
            name = "::".join(filter(None, (attributes.get("classname"), attributes.get("name"))))
            self._case = CaseResult(name or "(unnamed)", _seconds(attributes.get("time", "")))
            self._outcome = "skipped" if attributes.get("status") in ("notrun", "disabled") else "passed"
        elif parent in _SUITES and tag in _FAILURES:
            self._case, self._outcome = CaseResult(self._suites[-1].name, message=message), "failed"
        elif parent == "testcase" and tag in _FAILURES and self._outcome != "failed":
            self._case, self._outcome = replace(self._case, message=message), "failed"
        elif parent == "testcase" and tag in ("flakyFailure", "flakyError") and self._outcome == "passed":
            self._case, self._outcome = replace(self._case, message=message), "flaky"
        elif parent == "testcase" and tag == "skipped" and self._outcome == "passed":
            self._outcome = "skipped"

    def data(self, text: str) -> None:
        self.events += 1
        room = _DETAILS_LIMIT + _SECRET_ROOM - len(self._case.details)
        if self._open[-1] in _FAILURES and room > 0 and len(self._failures) < _FAILURES_KEPT:
            self._case = replace(self._case, details=self._case.details + text[:room])

    def end(self, _tag: str) -> None:
        tag = self._open.pop()
        if tag == "testcase" or (tag in _FAILURES and self._open[-1] in _SUITES):
            self._end_case(self._case, self._outcome)
        elif tag in _SUITES:
            suite = self._suites[-1]
            if suite.declared and self._failures_seen == suite.failures_before:
                said = f"the suite declares {suite.declared:,} failed, and names none"
                self._end_case(CaseResult(suite.name, message=said), "failed")
            self._suites.pop()

    def results(self, problems: list[str]) -> JUnitResults:
        slowest = sorted(self._slowest, reverse=True)
        return JUnitResults(
            passed=self._counts["passed"] + self._counts["flaky"],
            failed=self._counts["failed"],
            skipped=self._counts["skipped"],
            seconds=self._seconds,
            failures=tuple(case for _, case in self._failures),
            slowest=tuple(CaseResult(_line(name), seconds) for seconds, name in slowest),
            problems=tuple(problems),
            flaky=self._counts["flaky"],
            flakes=tuple(self._flakes),
        )

    def _end_case(self, case: CaseResult, outcome: str) -> None:
        suite = self._suites[-1]
        if outcome == "passed" and case.name in suite.failed:
            self._withdraw(suite, case.name)
            outcome = "flaky"
        self._counts[outcome] += 1
        self._failures_seen += outcome in ("failed", "flaky")
        self._seconds += case.seconds
        if case.seconds:
            keep = heapq.heappush if len(self._slowest) < _SLOWEST_KEPT else heapq.heappushpop
            keep(self._slowest, (case.seconds, case.name))
        if outcome == "flaky" and len(self._flakes) < _FAILURES_KEPT:
            self._flakes.append(_quotable_case(case))
        elif outcome == "failed":
            suite.failed[case.name] += 1
            if len(self._failures) < _FAILURES_KEPT:
                self._failures.append((suite, _quotable_case(case)))

    def _withdraw(self, suite: _Suite, name: str) -> None:
        self._counts["failed"] -= suite.failed.pop(name)
        shown = _line(name)
        self._failures = [(of, case) for of, case in self._failures if of is not suite or case.name != shown]


def _quotable_case(case: CaseResult) -> CaseResult:
    details = _quotable(case.details.strip("\n").rstrip(), _DETAILS_LIMIT)
    return CaseResult(_line(case.name), case.seconds, _line(case.message), details)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, cases: _Cases) -> str | None:
    """What kept the file from being read to its end, if anything did."""
    if member.compress_type not in _BOUNDED_METHODS:
        return "is compressed by an unsupported method"
    try:
        with archive.open(member) as stream:
            return _parse(stream, cases)
    except _DAMAGE:
        return "is damaged or encrypted"


def _parse(stream: IO[bytes], cases: _Cases) -> str | None:
    cases.begin_file()
    parser, unparsed = XMLParser(target=cases), 0
    try:
        cleaned = io.BytesIO(_without_controls(stream.read()))
        while chunk := cleaned.read(1 << 16):
            before = cases.events
            parser.feed(chunk)
            unparsed = unparsed + len(chunk) if cases.events == before else 0
            if unparsed > _TAG_LIMIT:
                raise _Excessive
        parser.close()
    except _NotJUnit:
        return None
    except _Excessive:
        return "has more or larger elements than the limits allow"
    except DefusedXmlException:
        return "declares XML entities, which are not read"
    except (ParseError, LookupError, ValueError) as error:
        return f"is not readable XML ({_line(str(error))})"
    return None


def _without_controls(content: bytes) -> bytes:
    """Tools write their colour codes into reports, and XML allows no control character."""
    codec = json.detect_encoding(content)
    return _CONTROLS.sub("", content.decode(codec, "surrogateescape")).encode(codec, "surrogateescape")


def _count(written: str) -> int:
    return int(written) if written.isdecimal() and len(written) < 10 else 0


def _seconds(written: str) -> float:
    """A single comma after any point is a decimal one, as in `0,250` and `1.200,5`."""
    whole, comma, fraction = written.partition(",")
    if comma and fraction.isdecimal():
        written = f"{whole.replace('.', '')}.{fraction}"
    try:
        seconds = float(written.replace(",", ""))
    except ValueError:
        return 0
    return seconds if 0 <= seconds < 1e7 else 0


def _line(text: str) -> str:
    return " ".join(_quotable(text, _LINE_LIMIT).split())


def _quotable(text: str, limit: int) -> str:
    """GitHub masks secrets in logs, but not in artifacts."""
    masked = mask_secrets(text[: limit + _SECRET_ROOM])
    return masked if len(masked) <= limit else masked[:limit] + "…"
