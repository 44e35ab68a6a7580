"""Remembers which lines and words a log held, in four bytes each."""

import base64
import re
import zlib
from collections.abc import Iterable
from functools import lru_cache

from bot.triage.logs.signatures import without_chance

WORD_LIMIT = 30

# A word with many digits is an id, and one that begins with a digit is a quantity.
_WORD = re.compile(r"\b(?!\w*?\d\w*?\d\w*?\d|(?=[A-F]*\d)[A-F\d]{5,}\b)[^\W\d]\w{2,}\b(?!…)")


def pack(lines: Iterable[str]) -> str:
    distinct = set(map(_words, set(lines)))
    entries = {" ".join(words) for words in distinct}.union(*distinct)
    return base64.b64encode(b"".join(sorted(set(map(_hash, entries))))).decode()


def holds_line(packed: str, line: str) -> bool:
    """Whether one of the packed lines had the same words."""
    return not (words := _words(line)) or _hash(" ".join(words)) in _unpack(packed)


def holds_words(packed: str, line: str) -> bool:
    """Whether each word of `line` was somewhere in the packed lines."""
    return _unpack(packed).issuperset(map(_hash, _words(line)))


@lru_cache(maxsize=4096)
def _words(line: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(without_chance(line))[:WORD_LIMIT])


def _hash(text: str) -> bytes:
    return zlib.crc32(text.encode(errors="replace")).to_bytes(4)


@lru_cache(maxsize=64)
def _unpack(packed: str) -> frozenset[bytes]:
    raw = base64.b64decode(packed)
    return frozenset(raw[at : at + 4] for at in range(0, len(raw), 4))
