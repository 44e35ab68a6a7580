"""`.github/labeler.yml`, in the format of GitHub's labeler action."""

from collections.abc import Container, Sequence
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bot.config.patterns import Glob, OneOrMore, Regex, unusable_parts
from bot.config.reading import ConfigFile, Mistakes, Strict, read_yaml

_OLD_KEYS = {"any": "all-globs-to-any-file", "all": "all-globs-to-all-files"}


class FileGlobs(Strict):
    any_glob_to_any_file: OneOrMore[Glob] = ()
    any_glob_to_all_files: OneOrMore[Glob] = ()
    all_globs_to_any_file: OneOrMore[Glob] = ()
    all_globs_to_all_files: OneOrMore[Glob] = ()


class Conditions(Strict):
    changed_files: OneOrMore[FileGlobs] = ()
    head_branch: OneOrMore[Regex] = ()
    base_branch: OneOrMore[Regex] = ()


class Match(Conditions):
    any_of: OneOrMore[Conditions] = Field(default=(), alias="any")
    all_of: OneOrMore[Conditions] = Field(default=(), alias="all")


class OldMatch(Match):
    """An entry from before version 5, which adds its label whatever the label's other entries say."""


class Labeler(dict[str, tuple[Match, ...]]):
    """Each label's entries."""

    left_out: Sequence[str] = ()
    """Why each label with an unusable pattern is not among them."""


def _modernise(given: Any) -> Any:
    """Before version 5, an entry was a glob, or globs that `any` or `all` of the files had to match."""
    entry = {"any": [given]} if isinstance(given, str) else given
    if not isinstance(entry, dict):
        return given
    old = {
        _OLD_KEYS[key]: globs
        for key, globs in entry.items()
        if key in _OLD_KEYS and isinstance(globs, list) and all(isinstance(one, str) for one in globs)
    }
    if not old or len(old) < len(entry):
        return given
    return OldMatch.model_validate({"all": {"changed-files": old}})


def _labels_only(given: Any, without: Container[str]) -> Any:
    if not isinstance(given, dict):
        return given
    # A number is one of the action's own limits, not a label.
    rules = {str(label): rule or [] for label, rule in given.items() if not isinstance(rule, int)}
    return {label: rule for label, rule in rules.items() if label not in without}


LabelRules = dict[str, OneOrMore[Annotated[Match, BeforeValidator(_modernise)]]]


def parse_labeler(text: str, source: str) -> Labeler:
    """The action takes JavaScript's patterns, so one that RE2 lacks costs only its own label."""
    try:
        return _read(text, source, without=())
    except Mistakes as error:
        if not (unusable := unusable_parts(error)):
            raise
    rules = _read(text, source, without=unusable)
    rules.left_out = [f"the label '{label}' is left out: {why}" for label, why in unusable.items()]
    return rules


def _read(text: str, source: str, without: Container[str]) -> Labeler:
    shape: Any = Annotated[LabelRules, BeforeValidator(partial(_labels_only, without=without))]
    return Labeler(read_yaml(shape, text, source, empty={}))


LABELER = ConfigFile(".github/labeler.yml", parse_labeler, left_out=lambda rules: rules.left_out)
