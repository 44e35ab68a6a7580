"""Reduces a failure's text to what stays the same from run to run.

Marks and history are stored under signatures, so `steady` must never change. To drop more, add a step to
`_LATER_STEPS`: a failure is then signed by every version, and is found under any of those signatures.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from bot.triage.logs.masking import mask_secrets

# A temporary directory's name is random; the files beneath it are not.
_TEMPORARY = re.compile(
    r"(?:/(?:private/)?var/folders/[^/\s]+/[^/\s]+/T|/(?:var/)?tmp|/dev/shm|[/\\](?:_temp|Temp))[/\\]+"
    r"(?:pytest-of-\w+/[\w-]+/(?:popen-gw\d+/)?|torchinductor_\w+/\w\w/)?[^\s/\\'\"`:,;)\]]+|\btmp[a-z\d_]{8}\b"
)
_CHECKOUT = re.compile(
    r"(?:/(?:home|Users)/[\w.-]+(?:/[\w.-]+)?/_?(?:work|build)|/__w|[A-Z]:\\a)"
    r"(?:[/\\][\w.-]+){2}"
)
_UUID = r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"
_ID = re.compile(
    rf"(?<![A-Za-z\d])(?:{_UUID}|0x[\da-fA-F]+|[\da-f]{{7,}}|[\dA-F]{{16,}})(?![A-Za-z\d])"
    r"|@[\da-f]{5,8}\b"
)
# Digits alone may be a fraction's, or a size.
_HEX_ID = re.compile(rf"(?!\d+\b|\d+e[-+]?\d+\b)(?:{_ID.pattern})")
_ID_IN_NAME = re.compile(rf"{_UUID}|\b0x[\da-fA-F]{{8,}}\b")
_RANDOM_WORD = re.compile(r"\b(?=[A-Za-z\d]{20})(?=(?:[A-Za-z]*+\d++[A-Za-z]){4})[A-Za-z\d]+")
_DATE = re.compile(
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\d+ )?)?"
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +(?=\d)"
)
_NUMBER = re.compile(
    r"(?=[-\d])(?:(?<!\w)(?:\d{4}-\d\d-\d\d[T _]\d\d[:_-]\d\d[:_-]\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|(?:\d+h ?)?(?:\d+m ?(?=\d))?-?\d++(?:[.,:]\d++)*(?:e[+-]?\d+)?"
    r"(?: ?(?:[mnµu]?s|sec(?:ond)?s?|min(?:ute)?s?|[kKMGT]i?B|bytes|B))?(?!\w))|\d{5,}|(?<=\bgw)\d+)"
)
# Forbidden and not found are different faults, while one outage gives 502, 503 and 504 by turns.
_CLIENT_ERROR = re.compile(r"(?<= )(?=4[0-2]\d(?: |$))|^(?=4[0-2]\d )")
_HTTP_KINDS = ("network", "download", "link")
# These numbers name the kind of error.
_ERROR_NUMBER = re.compile(
    r"\b(?:([Ee]rror|[Ss]tatus|code)[ :=(]{1,3}(?=0x(?:[cC]000)?[\da-fA-F]{1,4}\b)"
    r"|(signal|[Ee]rror code|errno)[ :=]{1,3}(?=(?!5\d\d)\d{1,4}\b))"
)
_RULER = re.compile(r"([-=_.*~^])\1{2,}")
_SET = re.compile(r"(?<=\{)[^{}]+,[^{}]+(?=\})")
# What `mkdtemp` adds to a name, in any directory: eight letters and digits in no order.
_RANDOM_ENDING = re.compile(r"(?<=[-_./])(?![a-z\d_]{0,4}[a-z]{5})[a-z\d_]{8}(?=[/\\'\"]|$)")
_SWITCH = re.compile(r"(?=[a-z]_?\d|\d_?[a-z])")
_SYLLABLE = re.compile(r"(?=[a-z]{4})[a-z]{0,2}[aeiou]")


@lru_cache(maxsize=4096)
def steady(text: str, kind: str = "") -> str:
    """`text` without secrets, times, ids, addresses, temporary paths and numbers. Digits in a word stay."""
    text = _ERROR_NUMBER.sub(r"\1\2", _without_paths(mask_secrets(text)))
    if kind in _HTTP_KINDS:
        text = _CLIENT_ERROR.sub("status", text)
    text = _NUMBER.sub("0", _DATE.sub("", _RANDOM_WORD.sub("0", _ID.sub("0", text))))
    return _RULER.sub(r"\1", " ".join(text.split()))


def steady_name(test: str) -> str:
    """A test's name keeps its numbers, which tell its cases apart."""
    return " ".join(_ID_IN_NAME.sub("0", _without_paths(test)).split())


def signature(kind: str, parts: Iterable[str]) -> str:
    return f"{kind}:{hashlib.blake2b(chr(0).join(parts).encode(), digest_size=10).hexdigest()}"


def signatures(kind: str, name: str, parts: Sequence[str]) -> tuple[str, ...]:
    """The current signature of `steady` parts, then those of earlier versions that differ from it."""
    signed = [signature(kind, [name, *parts])]
    for step in _LATER_STEPS:
        parts = list(map(step, parts))
        signed.insert(0, signature(kind, [name, *parts]))
    return tuple(dict.fromkeys(signed))


def without_chance(text: str) -> str:
    """`text` without ids, addresses, dates' names, temporary paths and the order of sets. Numbers stay."""
    text = _ERROR_NUMBER.sub(r"\1\2", _without_paths(text)).replace("\\n", " ")
    return _without_shuffling(_DATE.sub("@", _RANDOM_WORD.sub(" ", _HEX_ID.sub(" ", text))))


def _without_shuffling(text: str) -> str:
    if "{" in text:
        text = _SET.sub(lambda members: ", ".join(sorted(members[0].split(", "))), text)
    if "/" in text or "\\" in text:
        text = _RANDOM_ENDING.sub(lambda name: "TEMP" if _looks_random(name[0]) else name[0], text)
    return text


def _looks_random(name: str) -> bool:
    return len(_SWITCH.findall(name)) >= 2 and not _SYLLABLE.search(name)


_LATER_STEPS = (_without_shuffling,)
VERSION = 1 + len(_LATER_STEPS)


def _without_paths(text: str) -> str:
    if "/" in text or "\\" in text or "tmp" in text:
        return _CHECKOUT.sub("", _TEMPORARY.sub("/TEMP", text))
    return text
