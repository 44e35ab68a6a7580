"""`flaky-rules.json`, in the format of pytorch/test-infra."""

from typing import Annotated

import re2
from pydantic import AfterValidator, BeforeValidator

from bot.config.reading import ConfigFile, Lenient, read_yaml
from bot.model.snapshots import FlakyRule


def _checked(pattern: str) -> str:
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"not an RE2 pattern: {error.args[0].decode(errors='replace')}") from None
    return pattern


_Pattern = Annotated[str, AfterValidator(_checked)]


class FlakyRuleEntry(Lenient):
    name: _Pattern
    captures: Annotated[tuple[_Pattern, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


def parse_flaky_rules(text: str, source: str) -> tuple[FlakyRule, ...]:
    entries = read_yaml(list[FlakyRuleEntry], text, source, empty=[])
    return tuple(FlakyRule(entry.name, entry.captures) for entry in entries)


FLAKY_RULES = ConfigFile(".github/flaky-rules.json", parse_flaky_rules)
