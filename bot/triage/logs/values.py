"""Parts a line into its wording and its values, and tells whether values are within a run's noise."""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from bot.triage.logs.signatures import without_chance

WORD_LIMIT = 40

DURATION = re.compile(r"(?<![\w.])\d+(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds)\b")
COMPARISON = re.compile(r"\d (?:[=!]==?|[<>]=?) -?\d")
_RESULT = re.compile(
    r"(?i)mismatch|\bdiffer|\b(?:expected|actual|got|want|received)\b|assert|tolerance|threshold"
    r"|[a-z] ?(?:[:=]|\bis|\bwas) ?-?\d+\.\d+(?:e[-+]?\d+)?%?$"
)
_NEVER_COMPARED = re.compile(
    # Dates, clock times, durations, rates and network addresses.
    r"(?<![\w.])(?:\d{4}[-/.]\d\d[-/.]\d\d"
    r"(?:[T _]\d\d[:_-]\d\d[:_-]\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M)?|\d+(?:\.\d+){3}(?::\d+)?"
    r"|(?:\d+(?:[.,]\d+)? ?(?:[mnµu]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|[hm]|\w{1,3}/s)(?![A-Za-z]))+)"
    # Places in a file or a list, and whatever is only a label.
    r"|(?<=[\w\])>'\"]):\d+(?:[:-]\d+)*|\.[a-z]{1,4}\(\d+(?:,\d+)*\)|(?<=\w)\[\d+\]"
    r"|[#@] ?\d+|\[ *\d+(?:%|/\d+)\]|[(\[=][A-Z]?\d{4,7}[)\]=]"
    r"|^\W*(?:(?:not )?ok )?\d+(?=[):|]|\. | +[|│-])"
    r"|(?i:(?<![a-z])(?:lines?|col(?:umn)?|[pt]?id|port|seed|thread|process|goroutine|index|attempt|job|worker"
    r"|gw|offset|position|time|took|duration|elapsed)s?\W{0,3}\d+(?:[.,] ?\d+)*)"
    r"|\d{7,}(?<!\.\d{7})(?![\d.])"
    # An array's elements, which are mostly random and always cut short.
    r"|-?\d+\.\d*(?:e[+-]?\d+)? *, *-?\d+\.(?:[-\d., ]|e[+-])*"
)
_NUMBER = re.compile(r"(?<![\w.])(?P<digits>-?\d+(?:,\d{3})*(?:\.\d*)*(?:e[+-]?\d+)?)(?P<percent> ?%)?")
_WORD = re.compile(r"[^\W\d]\w*|[=!<>]=|^(?:E +| *)[-+](?![-+])")
_NAMES_A_VERSION = re.compile(r"(?:\w[=<>~!]=|\w@|[\^~]|(?i:version|python|node)s?\W{1,3})$")
_FAILURES = re.compile(r"(?i) (?:\w+ )?(?:fail|error|problem|violation)")
_COUNTS_BEFORE = re.compile(r"[a-z]{3}(?<![su])s[ :=]{1,3}$|\d ?(?:/|of) ?$")
_COUNTS_AFTER = re.compile(r" ?(?:/|(?:out )?of) ?\d| ?[kKMGT]i?B\b| (?:[a-z]+ )?[a-z]{3,}(?<![su])s\b")


class Sort(Enum):
    EXACT = auto()
    """A status, a version, a number of failures, or a whole number that an assertion compared."""
    COUNT = auto()
    PERCENT = auto()
    MEASURE = auto()


@dataclass(frozen=True, slots=True)
class Value:
    digits: str
    sort: Sort

    def agrees_with(self, other: "Value") -> bool:
        if self.digits == other.digits:
            return True
        if Sort.EXACT in (self.sort, other.sort):
            return False
        low, high = sorted((float(self.digits), float(other.digits)))
        gap, size = high - low, max(-low, high)
        if self.sort is Sort.PERCENT:
            return gap <= 2
        if low * high <= 0:
            return gap == 0
        if self.sort is Sort.COUNT:
            # Chance moves a count by about its square root.
            return gap <= max(math.sqrt(abs(low + high)), size / 10)
        if size < 0.01:
            return gap <= size * 0.75  # Of a rounding error, only the order of magnitude repeats.
        return gap <= size / 10


@lru_cache(maxsize=16_384)
def wording(line: str) -> str:
    """The words of a line, without its numbers and whatever else changes from run to run."""
    return " ".join(_WORD.findall(_NUMBER.sub(" ", _lasting(line)))[:WORD_LIMIT])


def values_agree(one: str, other: str) -> bool:
    """For two lines with the same wording."""
    ours, theirs = _values(one), _values(other)
    return len(ours) == len(theirs) and all(map(Value.agrees_with, ours, theirs))


def states_a_result(line: str) -> bool:
    """Whether its numbers are what a check compared or a program measured, and not mere progress."""
    return bool(_RESULT.search(line) or COMPARISON.search(line))


def _lasting(line: str) -> str:
    if line.endswith("…"):
        line = line.rpartition(" ")[0]
    return _NEVER_COMPARED.sub(" ", without_chance(line))


@lru_cache(maxsize=4096)
def _values(line: str) -> tuple[Value, ...]:
    text = _lasting(line)
    return tuple(_value(found, text) for found in _NUMBER.finditer(text))


def _value(found: re.Match[str], text: str) -> Value:
    digits, before = found["digits"].replace(",", "").rstrip("."), text[: found.start()][-20:]
    if digits.count(".") > 1 or _NAMES_A_VERSION.search(before) or _FAILURES.match(text, found.end()):
        sort = Sort.EXACT
    elif found["percent"]:
        sort = Sort.PERCENT
    elif "." in digits or "e" in digits:
        sort = Sort.MEASURE
    elif len(digits) > 4 or _COUNTS_BEFORE.search(before) or _COUNTS_AFTER.match(text, found.end()):
        sort = Sort.COUNT
    else:
        sort = Sort.EXACT
    return Value(digits, sort)
