"""A repository's own log rules."""

import re
from typing import Annotated, Any, Literal, Self

import re2
from pydantic import AfterValidator, Field, model_validator

from bot.config.reading import Strict, read_yaml
from bot.model.errors import InputError
from bot.triage.logs.rules import Role, Rule, RuleSet, built_in_rules
from bot.triage.logs.searching import compiled

RULE_LIMIT = 100
# RE2's time is linear in the text, times the size of the pattern, so that is limited too.
PATTERN_SIZE_LIMIT = 1_000
TOTAL_SIZE_LIMIT = 10_000


def _usable(pattern: str) -> str:
    try:
        program = compiled(pattern)
        compiled(f"(?:{pattern})")
    except (re2.error, UnicodeError) as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(f"not an RE2 pattern ({reason})") from None
    if program.programsize > PATTERN_SIZE_LIMIT:
        raise ValueError("this pattern is too complex; use smaller repeat counts or split it")
    if program.search(""):
        raise ValueError("this pattern matches empty text; name some of the line's words")
    return pattern


def _kind(word: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z-]{0,29}", word):
        raise ValueError("expected one word, such as test, compiler or linter")
    return word.lower()


Pattern = Annotated[str, Field(max_length=1_000), AfterValidator(_usable)]
Kind = Annotated[str, AfterValidator(_kind)]


class _Rule(Strict):
    name: str = Field(min_length=1, max_length=100)
    match: Pattern
    kind: Kind = "error"
    role: Role = Role.FAILURE
    rank: int | None = Field(default=None, ge=0, le=100)
    previous: Pattern | None = None
    next: Pattern | None = None
    heading: Pattern | None = None
    detail: Pattern | None = None
    requires: Literal["heading", "detail"] | None = None
    up_to_detail: bool = False
    span: int = Field(default=0, ge=0, le=20)
    points_at: Literal["previous", "next"] | None = None
    explained_by: tuple[Kind, ...] = ()
    example: str = ""
    ends_job: bool | None = None
    uncaught: bool | None = None
    vague: bool | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.example and not any(map(compiled(self.match).search, self.example.splitlines())):
            raise ValueError("`match` fits no line of `example`")
        if self.requires and not getattr(self, self.requires):
            raise ValueError(f"`requires: {self.requires}` needs a `{self.requires}` pattern")
        return self


class _File(Strict):
    rules: tuple[_Rule, ...] = Field(default=(), max_length=RULE_LIMIT)


def _as_rule(given: _Rule) -> Rule:
    """Before these keys existed, a rank stood for them. Where a file leaves them out, it still does."""
    rule = Rule(**given.model_dump(exclude_none=True))
    by_rank: dict[str, Any] = {
        "ends_job": rule.kind in ("runner", "timeout") and rule.weight >= 95,
        "uncaught": rule.kind == "traceback" and rule.weight >= 68,
        "vague": rule.role is Role.HINT and rule.weight < 30,
    }
    return Rule(**by_rank | given.model_dump(exclude_none=True))


def read_rules(text: str, source: str) -> RuleSet:
    own = [_as_rule(rule) for rule in read_yaml(_File, text, source, empty={}).rules]
    built_in = built_in_rules()
    if not own:
        return built_in
    if sum(compiled(rule.match).programsize for rule in own) > TOTAL_SIZE_LIMIT:
        raise InputError(f"{source}:1: the patterns are too complex together; use fewer or simpler ones")
    return RuleSet(built_in.rules, built_in.keywords, own)
