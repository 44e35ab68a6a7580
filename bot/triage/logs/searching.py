"""Finds the few lines of a log that are worth matching against the rules."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, cast

import pcre2
import re2

# Hyperscan is several times faster than RE2, but takes longer to start than a short log takes to read.
LONG_LOG = 1 << 20
_MATCH_LIMIT = 20_000
_thread = threading.local()


class Finder:
    """Searches many lines at once for any of some patterns, in time linear in the text."""

    def __init__(self, patterns: Sequence[str], *, ignore_case: bool = False) -> None:
        options = _options(16 << 20)
        options.never_capture = options.never_nl = True
        options.case_sensitive = not ignore_case
        self._any = re2.compile(f"(?m){'|'.join(f'(?:{pattern})' for pattern in patterns)}".encode(), options)

    def offsets(self, text: bytes, start: int, end: int) -> Iterator[int]:
        """An offset within each line of `text[start:end]` that a pattern fits, in order."""
        while start < end and (found := self._any.search(text, start, end)) and found.start() < end:
            yield found.start()
            start = text.find(b"\n", found.start()) + 1 or end


class PatternSet:
    """Tells in one pass which of many patterns fit a line."""

    def __init__(self, patterns: Sequence[str]) -> None:
        # One automaton for all would need a state for every mix of half-matched wildcards, and outgrow its
        # cache. So patterns that may begin anywhere are tried only where the words that they need occur.
        anchored, floating = re2.Set.SearchSet(_options(32 << 20)), re2.Filter()
        indices: dict[Any, list[int]] = defaultdict(list)
        for index, pattern in enumerate(patterns):
            if pattern.startswith("^"):
                anchored.Add(pattern)
                indices[anchored].append(index)
            else:
                floating.Add(pattern, _options(1 << 20))
                indices[floating].append(index)
        for part in indices:
            part.Compile()
        self._parts = [(part.Match, its_indices) for part, its_indices in indices.items()]

    def matching(self, line: bytes) -> list[int]:
        return sorted([indices[found] for match, indices in self._parts for found in match(line) or ()])


def keyword_offsets(
    keywords: tuple[str, ...], text: bytes, start: int, end: int, *, long_log: bool
) -> Iterator[int]:
    """As `Finder.offsets`, whatever the letters' case, though a line may come up more than once."""
    database = _hyperscan_database(keywords) if long_log else None
    found = _hyperscan_offsets(database, text, start, end) if database else None
    return _keyword_finder(keywords).offsets(text, start, end) if found is None else iter(found)


def machine_code(pattern: bytes) -> "re.Pattern[bytes]":
    """For a pattern that runs over every byte of a log: PCRE2 is four times faster than `re`.

    It backtracks, so give it only the project's own patterns, and bound each repeat of a group.
    """
    program = pcre2.compile(pattern, jit=False)
    with suppress(pcre2.LibraryError):  # A hardened system may forbid making code. It is then interpreted.
        program.jit_compile()
    return cast("re.Pattern[bytes]", program)


@lru_cache(maxsize=1024)
def compiled(pattern: str, *, multiline: bool = False) -> Any:
    """An RE2 pattern. `multiline` is for searching many lines at once; a match still stays within one."""
    options = _options(1 << 20)
    options.never_nl = True
    return re2.compile(f"(?m){pattern}" if multiline else pattern, options)


def _options(memory: int) -> Any:
    options = re2.Options()
    options.max_mem = memory
    options.log_errors = False
    return options


@lru_cache(maxsize=1)
def _keyword_finder(keywords: tuple[str, ...]) -> Finder:
    return Finder(keywords, ignore_case=True)


@lru_cache(maxsize=1)
def _hyperscan_database(keywords: tuple[str, ...]) -> Any:
    """None on a platform or a processor that Hyperscan does not support."""
    if not find_spec("hyperscan"):
        return None
    import hyperscan

    database = hyperscan.Database()
    try:
        flags = hyperscan.HS_FLAG_CASELESS | hyperscan.HS_FLAG_MULTILINE
        # It compiles and searches faster for the line end before a line than for `^`.
        patterns = [re.sub(r"^\^", r"\\n", keyword).encode() for keyword in keywords]
        database.compile(expressions=patterns, flags=flags)
    except hyperscan.error:
        return None
    return database


def _hyperscan_offsets(database: Any, text: bytes, start: int, end: int) -> list[int] | None:
    """None where keywords are so dense that RE2, which skips the rest of a line, does better."""
    import hyperscan

    offsets: list[int] = []

    def note(_id: int, _start: int, match_end: int, _flags: int, _context: object) -> bool:
        offsets.append(start + match_end - 2)
        return len(offsets) > _MATCH_LIMIT

    if getattr(_thread, "database", None) is not database:
        # Scratch space cannot be shared between threads.
        _thread.database, _thread.scratch = database, hyperscan.Scratch(database)
    try:
        database.scan(b"\n" + text[start:end], match_event_handler=note, scratch=_thread.scratch)
    except hyperscan.ScanTerminated:
        return None
    return sorted(offsets)
