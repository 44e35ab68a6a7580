"""What a rule is, and the set of them that a log is matched against."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from heapq import merge
from importlib.resources import files
from typing import Any

import re2

# The first rule that fits a line wins, so the tools' own formats come before the general ones.
FAMILIES = (
    "runners",
    "pytorch",
    "python",
    "javascript",
    "jvm",
    "go",
    "rust",
    "ruby",
    "apple",
    "dotnet",
    "beam",
    "scripting",
    "other-languages",
    "documents",
    "linters",
    "native",
    "system",
    "general",
)


class Role(StrEnum):
    FAILURE = "failure"
    """A tool's own report that something failed. Always listed."""
    ERROR = "error"
    """Often the cause, but programs also print it and carry on. Counts for more near the end."""
    HINT = "hint"
    """Only sounds like trouble."""
    WRAPPER = "wrapper"
    """Says that something failed, but not what."""
    TESTS = "tests"
    """Shows that tests are running."""
    IGNORE = "ignore"


_ROLE_RANKS = {Role.FAILURE: 70, Role.ERROR: 55, Role.HINT: 30}
_FAILURE_RANKS = {"runner": 98, "timeout": 95, "compiler": 85, "linker": 84, "test": 80, "linter": 75}


@dataclass(frozen=True, eq=False)
class Rule:
    """The fields are described in docs/log-rules.md."""

    name: str
    match: str
    kind: str = "error"
    role: Role = Role.FAILURE
    rank: int | None = None
    previous: str | None = None
    next: str | None = None
    heading: str | None = None
    detail: str | None = None
    needs_detail: bool = False
    up_to_detail: bool = False
    span: int = 0
    explained_by: Sequence[str] = ()
    example: str = ""

    @property
    def weight(self) -> int:
        if self.rank is not None:
            return self.rank
        if self.role is Role.FAILURE and self.kind in _FAILURE_RANKS:
            return _FAILURE_RANKS[self.kind]
        return _ROLE_RANKS.get(self.role, 0)


class RuleSet:
    """Rules compiled for matching. One set may serve many threads."""

    def __init__(self, rules: Sequence[Rule], keywords: Sequence[str], own: Sequence[Rule] = ()) -> None:
        """`rules` are tried only on lines with one of the `keywords`; a repository's `own`, on every line."""
        self.rules = (*own, *rules)
        self.keywords = tuple(keywords)
        self.finders = [_finder("(?i)", keywords)]
        if own:
            self.finders.append(_finder("", [rule.match for rule in own]))
        self._filter = re2.Filter()
        for rule in self.rules:
            self._filter.Add(rule.match, _options(1 << 20))
        self._filter.Compile()

    def matching(self, line: str) -> list[Rule]:
        return [self.rules[index] for index in sorted(self._filter.Match(line) or ())]

    def candidates(self, text: bytes, start: int, end: int) -> Iterator[int]:
        """An offset within each line of `text[start:end]` that some rule may fit, in order."""
        return merge(*(_search(finder, text, start, end) for finder in self.finders))


@cache
def built_in_rules() -> RuleSet:
    rules, keywords = [], []
    for family in FAMILIES:
        tables = tomllib.loads((files(__package__) / "families" / f"{family}.toml").read_text("utf-8"))
        keywords += tables.pop("keywords")
        for name, fields in tables.items():
            rules.append(Rule(name, **fields | {"role": Role(fields.get("role", Role.FAILURE))}))
    return RuleSet(rules, keywords)


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    return re2.compile(pattern, _options(1 << 20))


def _finder(flags: str, patterns: Sequence[str]) -> Any:
    options = _options(24 << 20)
    options.never_capture = options.never_nl = True
    return re2.compile(f"(?m){flags}{'|'.join(f'(?:{pattern})' for pattern in patterns)}".encode(), options)


def _search(finder: Any, text: bytes, start: int, end: int) -> Iterator[int]:
    while start < end and (found := finder.search(text, start, end)):
        offset = found.start()
        if offset < end:
            yield offset
        start = text.find(b"\n", offset) + 1 or end


def _options(memory: int) -> Any:
    options = re2.Options()
    options.max_mem = memory
    options.log_errors = False
    return options
