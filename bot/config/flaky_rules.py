"""`flaky-rules.json`, in the format of pytorch/test-infra."""

from collections.abc import Container, Iterable, Sequence
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator

from bot.config.patterns import OneOrMore, Regex, unusable_parts
from bot.config.reading import ConfigFile, Lenient, Mistakes, read_yaml
from bot.model.snapshots import FlakyRule


class FlakyRuleEntry(Lenient):
    name: Regex
    captures: OneOrMore[Regex]


class FlakyRules(tuple[FlakyRule, ...]):
    left_out: Sequence[str] = ()
    """Why each rule with an unusable pattern is not among them."""


def parse_flaky_rules(text: str, source: str) -> FlakyRules:
    """Other tools take patterns that RE2 lacks. One costs its whole rule, so that less is excused."""
    try:
        return _rules(read_yaml(list[FlakyRuleEntry], text, source, empty=[]))
    except Mistakes as error:
        if not (unusable := unusable_parts(error)):
            raise
    shape: Any = Annotated[dict[int, FlakyRuleEntry], BeforeValidator(partial(_by_index, without=unusable))]
    rules = _rules(read_yaml(shape, text, source, empty=[]).values())
    rules.left_out = [f"a flaky rule is left out: {why}" for why in unusable.values()]
    return rules


def _by_index(entries: Iterable[object], without: Container[str]) -> dict[int, object]:
    """The rest keep their places, so that a mistake among them is still given its own line."""
    return {index: entry for index, entry in enumerate(entries) if str(index) not in without}


def _rules(entries: Iterable[FlakyRuleEntry]) -> FlakyRules:
    return FlakyRules(FlakyRule(entry.name, entry.captures) for entry in entries)


FLAKY_RULES = ConfigFile(".github/flaky-rules.json", parse_flaky_rules, left_out=lambda rules: rules.left_out)
