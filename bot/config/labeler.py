"""`.github/labeler.yml`, in the format of GitHub's labeler action."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bot.config.patterns import OneOrMore, Regex
from bot.config.reading import ConfigFile, Strict, read_yaml

_OLD_KEYS = {"any": "all-globs-to-any-file", "all": "all-globs-to-all-files"}


class FileGlobs(Strict):
    any_glob_to_any_file: OneOrMore[str] = ()
    any_glob_to_all_files: OneOrMore[str] = ()
    all_globs_to_any_file: OneOrMore[str] = ()
    all_globs_to_all_files: OneOrMore[str] = ()


class Conditions(Strict):
    changed_files: OneOrMore[FileGlobs] = ()
    head_branch: OneOrMore[Regex] = ()
    base_branch: OneOrMore[Regex] = ()


class Match(Conditions):
    any_of: OneOrMore[Conditions] = Field(default=(), alias="any")
    all_of: OneOrMore[Conditions] = Field(default=(), alias="all")


def _modernise(given: Any) -> Any:
    """Before version 5, an entry was a glob, or globs that `any` or `all` of the files had to match."""
    if isinstance(given, str):
        return {"changed-files": {"any-glob-to-any-file": given}}
    if not isinstance(given, dict):
        return given
    old = {
        _OLD_KEYS[key]: globs
        for key, globs in given.items()
        if key in _OLD_KEYS and isinstance(globs, list) and all(isinstance(one, str) for one in globs)
    }
    if not old or len(old) < len(given):
        return given
    return {"changed-files": old} if len(old) == 1 else {"all": {"changed-files": old}}


def _labels_only(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    # A number is one of the action's own limits, not a label.
    return {str(label): rule or [] for label, rule in given.items() if not isinstance(rule, int)}


LabelRules = dict[str, OneOrMore[Annotated[Match, BeforeValidator(_modernise)]]]


def parse_labeler(text: str, source: str) -> dict[str, tuple[Match, ...]]:
    shape: Any = Annotated[LabelRules, BeforeValidator(_labels_only)]
    rules: dict[str, tuple[Match, ...]] = read_yaml(shape, text, source, empty={})
    return rules


LABELER = ConfigFile(".github/labeler.yml", parse_labeler)
