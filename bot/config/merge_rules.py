"""`.github/merge_rules.yaml`, in pytorchbot's format."""

from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from bot.config.merging import Name
from bot.config.reading import ConfigFile, Strict, read_yaml

_AS_LIST = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
_Approver = Annotated[
    str,
    StringConstraints(pattern=r"^[\w-]+(\[bot\]|/[\w.-]+)?$"),
    BeforeValidator(lambda given: given.strip().removeprefix("@") if isinstance(given, str) else given),
]


# Strict although the file is not ours: a misspelt key that was skipped would drop a requirement.
class MergeRule(Strict):
    name: Name
    patterns: Annotated[tuple[Name, ...], Field(min_length=1), _AS_LIST]
    approved_by: Annotated[tuple[_Approver, ...], _AS_LIST]
    """Logins and `organisation/team` names. Empty means anyone with write access."""
    mandatory_checks_name: Annotated[tuple[Name, ...], _AS_LIST] = ()
    ignore_flaky_failures: bool = True


def parse_merge_rules(text: str, source: str) -> tuple[MergeRule, ...]:
    return tuple(read_yaml(list[MergeRule], text, source, empty=[]))


MERGE_RULES = ConfigFile(".github/merge_rules.yaml", parse_merge_rules)
