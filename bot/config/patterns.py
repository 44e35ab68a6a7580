"""Patterns that a repository supplies. They are matched against strangers' text, so none may backtrack."""

from typing import Annotated, TypeVar

import re2
from pydantic import AfterValidator, BeforeValidator

from bot.model.text import encodable

T = TypeVar("T")

_QUIET = re2.Options()
_QUIET.log_errors = False


def regex_matches(pattern: str, text: str) -> bool:
    return re2.search(pattern, encodable(text), _QUIET) is not None


def _valid_regex(pattern: str) -> str:
    try:
        re2.compile(pattern, _QUIET)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"not an RE2 pattern: {reason}") from None
    return pattern


def _as_list(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


Regex = Annotated[str, AfterValidator(_valid_regex)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
"""A list, or its only item by itself."""
