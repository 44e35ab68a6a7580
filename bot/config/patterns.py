"""Patterns that a repository supplies.

Regular expressions run on RE2, which does not backtrack, since they are matched against strangers' text.
Globs are matched against paths by Python's `re`, which does.
"""

import re
from collections.abc import Sequence
from typing import Annotated, TypeVar

import re2
from pydantic import AfterValidator, BeforeValidator
from pydantic_core import PydanticCustomError
from wcmatch import glob
from wcmatch._wcparse import PatternLimitException

from bot.config.reading import Mistakes
from bot.model.text import encodable

T = TypeVar("T")

UNUSABLE_PATTERN = "pattern"
"""The kind of the mistake."""

_AS_MINIMATCH = (
    glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.EXTGLOB | glob.NEGATE | glob.NEGATEALL | glob.FORCEUNIX
)
_QUIET = re2.Options()
_QUIET.log_errors = False


def regex_matches(pattern: str, text: str) -> bool:
    return re2.search(pattern, encodable(text), _QUIET) is not None


def paths_matching(pattern: str, paths: Sequence[str]) -> set[str]:
    return set(glob.globfilter(paths, pattern, flags=_AS_MINIMATCH))


def unusable_parts(error: Mistakes) -> dict[str, str]:
    """The outermost key or index of each part of a file that holds an unusable pattern, and why."""
    return {str(one.keys[0]): one.message for one in error.mistakes if one.kind == UNUSABLE_PATTERN}


def _valid_regex(pattern: str) -> str:
    try:
        re2.compile(pattern, _QUIET)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise _unusable(f"not an RE2 pattern: {reason}") from None
    return pattern


def _valid_glob(pattern: str) -> str:
    try:
        paths_matching(pattern, ["a"])
    except (PatternLimitException, re.error, RecursionError) as error:
        raise _unusable(f"not a usable glob: {error}") from None
    return pattern


def _unusable(reason: str) -> PydanticCustomError:
    return PydanticCustomError(UNUSABLE_PATTERN, "{reason}", {"reason": reason})


def _as_list(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


Regex = Annotated[str, AfterValidator(_valid_regex)]
Glob = Annotated[str, AfterValidator(_valid_glob)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
"""A list, or its only item by itself."""
