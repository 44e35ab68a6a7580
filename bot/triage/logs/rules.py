"""What a rule is, and the set of them that a log is matched against."""

import hashlib
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from heapq import merge
from importlib.resources import files
from typing import Literal

from bot.triage.logs.searching import Finder, PatternSet, keyword_offsets

# The first rule that fits a line wins, so the tools' own formats come before the general ones.
FAMILIES = (
    "runners",
    "pytorch",
    "python",
    "javascript",
    "android",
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
    "publishing",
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
    requires: Literal["heading", "detail"] | None = None
    up_to_detail: bool = False
    span: int = 0
    points_at: Literal["previous", "next"] | None = None
    explained_by: Sequence[str] = ()
    example: str = ""
    ends_job: bool = False
    uncaught: bool = False
    vague: bool = False

    @cached_property
    def specific(self) -> bool:
        """Whether two jobs that share such a line share a cause."""
        return self.role is not Role.WRAPPER and not self.vague

    # Their names in 0.1.0.
    ends_the_job = property(lambda self: self.ends_job)
    is_uncaught_exception = property(lambda self: self.uncaught)

    @property
    def is_test_totals(self) -> bool:
        return (self.role is Role.WRAPPER or self.sums_up) and "test" in (self.kind, *self.explained_by[:1])

    @property
    def is_general_error(self) -> bool:
        """Such a rule knows a label, but nothing of the tool that printed it."""
        return self.role is Role.ERROR and self.kind == "error"

    @property
    def sums_up(self) -> bool:
        """A line such as "3 problems" shows that there is a failure, but cannot tell one from another."""
        return self.role is Role.HINT and bool(self.explained_by)

    @cached_property
    def reads_context(self) -> bool:
        return bool(self.heading or self.detail or self.span or self.next) or self.previous is not None

    @cached_property
    def weight(self) -> int:
        if self.rank is not None:
            return self.rank
        if self.role is Role.FAILURE and self.kind in _FAILURE_RANKS:
            return _FAILURE_RANKS[self.kind]
        return _ROLE_RANKS.get(self.role, 0)


_ANNOTATIONS = (b"##[error]", b"::error::")
# The runner was told that this line is an error, though no rule knows its form.
ANNOTATED = Rule("annotation", "", role=Role.ERROR, rank=62)
_GUESSES = ("harmless", "reassuring")  # These rules ignore lines by their looks alone.


class RuleSet:
    """Rules compiled for matching. One set may serve many threads."""

    def __init__(self, rules: Sequence[Rule], keywords: Sequence[str], own: Sequence[Rule] = ()) -> None:
        """`rules` are tried only on lines with one of the `keywords`; a repository's `own`, on every line."""
        self.rules = (*own, *rules)
        self.keywords = tuple(keywords)
        self._own = Finder([rule.match for rule in own]) if own else None
        self._patterns = PatternSet([rule.match for rule in self.rules])
        self.classify = lru_cache(maxsize=32_768)(self._classify)
        """A line's text, and the rules whose `match` fits it, in their order."""

    @cached_property
    def edition(self) -> str:
        """Changes with the rules and with the engine's code, as either can change a signature."""
        code = sorted(file.read_bytes() for file in files(__package__).iterdir() if file.name.endswith(".py"))
        return hashlib.blake2b(repr((self.rules, self.keywords, code)).encode(), digest_size=8).hexdigest()

    def candidates(self, text: bytes, start: int, end: int, *, long_log: bool = False) -> Iterator[int]:
        """An offset within each line that some rule may fit, in order."""
        offsets = keyword_offsets(self.keywords, text, start, end, long_log=long_log)
        return merge(offsets, self._own.offsets(text, start, end)) if self._own else offsets

    def _classify(self, raw: bytes) -> tuple[str, tuple[Rule, ...]]:
        annotated = raw.startswith(_ANNOTATIONS)
        line = raw[len(_ANNOTATIONS[0]) if annotated else 0 :].decode(errors="replace").rstrip()
        matching = [self.rules[index] for index in self._patterns.matching(line.encode())]
        if annotated and line:
            sure = (
                rule
                for rule in matching
                if (rule.sums_up or rule.role not in (Role.HINT, Role.TESTS)) and rule.name not in _GUESSES
            )
            return line, (*sure, ANNOTATED)
        return line, tuple(matching)


@cache
def built_in_rules() -> RuleSet:
    rules, keywords = [], []
    for family in FAMILIES:
        tables = tomllib.loads((files(__package__) / "families" / f"{family}.toml").read_text("utf-8"))
        # Rules see a line without its trailing spaces, but keywords are sought before it is cut out.
        keywords += [keyword.replace("$", r"[ \t]*$") for keyword in tables.pop("keywords")]
        for name, fields in tables.items():
            rules.append(Rule(name, **fields | {"role": Role(fields.get("role", Role.FAILURE))}))
    return RuleSet(rules, keywords)
