"""`.github/labeler.yml`, in the format of GitHub's labeler action."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bot.config.patterns import OneOrMore, Regex
from bot.config.reading import ConfigFile, Strict, read_yaml


class FileGlobs(Strict):
    any_glob_to_any_file: OneOrMore[str] = ()
    any_glob_to_all_files: OneOrMore[str] = ()
    all_globs_to_any_file: OneOrMore[str] = ()
    all_globs_to_all_files: OneOrMore[str] = ()


class Conditions(Strict):
    changed_files: OneOrMore[FileGlobs] = ()
    head_branch: OneOrMore[Regex] = ()
    base_branch: OneOrMore[Regex] = ()


def _expand_group(given: Any) -> Any:
    """Before version 5, `any` and `all` listed globs, all of which one file, or every file, had to match."""
    if not isinstance(given, dict):
        return given
    expanded = dict(given)
    for key, meaning in (("any", "all-globs-to-any-file"), ("all", "all-globs-to-all-files")):
        if isinstance(globs := given.get(key), list) and globs and all(isinstance(one, str) for one in globs):
            expanded[key] = [{"changed-files": {meaning: globs}}]
    return expanded


class Match(Conditions):
    any_of: OneOrMore[Conditions] = Field(default=(), alias="any")
    all_of: OneOrMore[Conditions] = Field(default=(), alias="all")


def _expand_glob(given: Any) -> Any:
    """Before version 5, a label could simply list globs."""
    return (
        {"changed-files": {"any-glob-to-any-file": given}} if isinstance(given, str) else _expand_group(given)
    )


def _labels_only(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    # A number is one of the action's own limits, not a label.
    return {str(label): rule or [] for label, rule in given.items() if not isinstance(rule, int)}


LabelRules = dict[str, OneOrMore[Annotated[Match, BeforeValidator(_expand_glob)]]]


def parse_labeler(text: str, source: str) -> dict[str, tuple[Match, ...]]:
    shape: Any = Annotated[LabelRules, BeforeValidator(_labels_only)]
    rules: dict[str, tuple[Match, ...]] = read_yaml(shape, text, source, empty={})
    return rules


LABELER = ConfigFile(".github/labeler.yml", parse_labeler)
