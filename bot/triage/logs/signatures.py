"""Reduces a failure's text to what stays the same from run to run."""

import hashlib
import re
from collections.abc import Iterable

_PATH_END = r"[^\s/\\'\"`:,;)\]]"
_VOLATILE = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # A temporary directory's name is random; the files beneath it are not.
        (
            r"(?:(?:/private)?/var/folders/[^/\s]+/[^/\s]+/T|(?:/var)?/tmp|/dev/shm|[/\\](?:_temp|Temp))"
            rf"[/\\]+(?:pytest-of-\w+/|torchinductor_\w+/\w\w/)?{_PATH_END}+",
            "/TEMP",
        ),
        (r"\btmp[a-z\d_]{6,10}\b", "TEMP"),
        (
            r"(?:\b[A-Z]:)?(?:/(?:home|Users)/[\w.-]+(?:/[\w.-]+)?/_?(?:work|build)|/__w|\\a)(?:[/\\][\w.-]+){2}",
            "",
        ),
        (r"(?i)\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b0x[\da-f]+\b|(?<=\w@)[\da-f]{5,8}\b", "0"),
        (r"(?<![A-Za-z\d])(?:(?=[a-f]{0,63}\d)[\da-f]{7,}|[a-f]{8,}|[\dA-F]{16,})(?![A-Za-z\d])", "0"),
        (r"\b\d{4}-\d\d-\d\d[T _]\d\d[:_-]\d\d[:_-]\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?", "0"),
        (r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\d+ )?)?"
         r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +(?=\d)", ""),
        (r"(?<![\w.])(?:\d+h ?)?(?:\d+m ?)?\d+(?:\.\d+)? ?(?:[mnµu]?s|sec(?:ond)?s?|min(?:ute)?s?)\b", "0"),
    )
)  # fmt: skip
_NUMBER = re.compile(
    r"(?<![\w])-?\d+(?:[.,:]\d+)*(?:e[+-]?\d+)?(?: ?(?:[kKMGT]i?B|bytes|B))?(?!\w)|\d{5,}|(?<=\bgw)\d+"
)
_RANDOM_WORD = re.compile(r"\b(?=(?:[A-Za-z]*\d+[A-Za-z]){4})[A-Za-z\d]{20,}\b")
_RULER = re.compile(r"([-=_.*~^ ])\1+")


def steady(text: str) -> str:
    """`text` without times, ids, addresses, temporary paths and numbers. Digits within a word stay."""
    for pattern, replacement in _VOLATILE:
        text = pattern.sub(replacement, text)
    return _RULER.sub(r"\1", " ".join(_NUMBER.sub("0", _RANDOM_WORD.sub("0", text)).split()))


def steady_name(test: str) -> str:
    """A test's name keeps its numbers, which tell its cases apart."""
    for pattern, replacement in _VOLATILE[:2]:
        test = pattern.sub(replacement, test)
    return " ".join(re.sub(r"\b0x[\da-fA-F]{8,}\b", "0", _VOLATILE[2][0].sub("", test)).split())


def signature(kind: str, parts: Iterable[str]) -> str:
    return f"{kind}:{hashlib.blake2b(chr(0).join(parts).encode(), digest_size=10).hexdigest()}"
