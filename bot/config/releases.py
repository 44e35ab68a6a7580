"""Cherry-picks, the release tracker and release notes."""

from string import Template
from typing import Annotated, Self

import re2
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from bot.config.patterns import OneOrMore, Regex, regex_matches
from bot.config.reading import ConfigFile, Feature, Lenient, Strict, read_yaml

PickClass = Annotated[str, StringConstraints(to_lower=True, pattern=r"^\w[\w-]*$", max_length=40)]
Manager = Annotated[str, StringConstraints(pattern=r"^@?[\w-]+(/[\w.-]+)?$")]
_Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


RELEASE_ONLY = "[RELEASE ONLY]"
"""Starts the title of the bot's own release-only changes."""
VERSION_VARIABLES = ("version", "series", "branch", "next")


class EditTemplate(Template):
    """Also `$1`, for a pattern's groups."""

    idpattern = r"[a-z]+|[0-9]"


class Edit(Strict):
    """A replacement in files."""

    files: OneOrMore[str] = Field(min_length=1)
    """Globs, in which `**` crosses folders."""
    find: str | None = Field(default=None, min_length=1)
    """Plain text."""
    regex: Regex | None = None
    """An RE2 pattern, in which `^` and `$` match at each line."""
    replace: str
    """May hold `$version`, `$series`, `$branch`, `$next`, and groups as `$1`. `$$` is a dollar sign."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.find is None) == (self.regex is None):
            raise ValueError("give either find or regex")
        groups = re2.compile(self.regex).groups if self.regex else 0
        known = (*VERSION_VARIABLES, *map(str, range(groups + 1)))
        for name in EditTemplate(self.replace).get_identifiers():
            if name not in known:
                raise ValueError(f"replace has ${name}, which stands for nothing; write $$ for a dollar sign")
        return self


class CutConfig(Strict):
    """What a cut does, beside making the branch and its tracker."""

    orig_branch: bool = False
    """Also make `orig/BRANCH`, which stays at the commit of the cut."""
    branch_edits: tuple[Edit, ...] = ()
    """Release-only replacements, such as the version. They are proposed on the branch, for patches too."""
    trunk_edits: tuple[Edit, ...] = ()
    """Replacements that are proposed on trunk after a new branch is cut, such as its next version."""
    workflow: str | None = Field(default=None, pattern=r"^[\w.-]+\.ya?ml$")
    """A workflow's file, to dispatch on the branch once for each version."""
    workflow_inputs: dict[str, str] = Field(default_factory=dict)
    """Its inputs, which may hold `$version`, `$series`, `$branch` and `$next`."""


class ReleaseConfig(Feature):
    """Cherry-picks and the release tracker."""

    branch_prefix: str = Field(default="release/", pattern=r"^\w[\w./-]*$")
    """A release branch is this and a version, such as `release/1.0`."""
    tracker_label: str = Field(default="release tracker", min_length=1)
    """The label of tracker issues. The version is read from their titles."""
    tracker_template: str = ".github/release-tracker.md"
    """The body of a new tracker, with `$version`, `$branch`, `$commit` and `$classes`. Optional."""
    classes: tuple[PickClass, ...] = Field(
        default=("regression", "critical", "fixnewfeature", "docs", "release", "examples", "testci"),
        min_length=1,
    )
    """The reasons for which a pick can be requested."""
    issue_classes: tuple[PickClass, ...] = ("regression", "critical", "fixnewfeature")
    """The classes that should link the issue they fix."""
    require_issue: bool = False
    """Refuse those classes without `--fixes`, rather than recommend it."""
    phases: dict[str, tuple[PickClass, ...]] = Field(default_factory=dict)
    """The classes that each phase allows, such as `final: [critical, release]`."""
    branch_phases: dict[str, str] = Field(default_factory=dict)
    """The phase that each branch is in, such as `release/1.0: final`. Other branches allow every class."""
    managers: tuple[Manager, ...] = ()
    """Who may decide on picks and ship: logins and `org/team`s. By default, anyone with write access."""
    notes_label_prefix: str = Field(default="release notes:", min_length=1)
    """Labels that start with this group the notes, and are copied to picks."""
    allow_markers_in: tuple[str, ...] = ()
    """Files that may hold conflict markers, such as test data. `*` matches any text."""
    draft_on_conflict: bool = False
    """Treat every `cherry-pick` as if it had `--draft`."""
    conflict_label: str = Field(default="cherry-pick conflict", min_length=1, max_length=50)
    """Marks a draft pick until its conflict markers are gone."""
    release_only_title: Regex = r"(?i)^\s*\[release[ _-]only\b"
    """The titles of release-only changes, which need no request and are left out of the notes."""
    after_publishing: tuple[str, ...] = ()
    """What is left for people to do, which `release publish` lists, such as `Upload the wheels`."""
    cut: CutConfig = CutConfig()

    def is_release_only(self, title: str) -> bool:
        return title.startswith(RELEASE_ONLY) or regex_matches(self.release_only_title, title)

    def allowed_classes(self, branch: str) -> tuple[str, ...]:
        phase = self.branch_phases.get(branch)
        return self.classes if phase is None else self.phases[phase]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for phase, allowed in self.phases.items():
            if unknown := [name for name in allowed if name not in self.classes]:
                raise ValueError(f"phase '{phase}' allows '{unknown[0]}', which is not in classes")
        for branch, phase in self.branch_phases.items():
            if phase not in self.phases:
                raise ValueError(f"{branch} is in phase '{phase}', which is not in phases")
        return self


class Exclusions(Lenient):
    labels: _Names = ()
    authors: _Names = ()


class NotesCategory(Lenient):
    title: str
    labels: _Names
    exclude: Exclusions = Exclusions()


class Changelog(Lenient):
    exclude: Exclusions = Exclusions()
    categories: tuple[NotesCategory, ...] = ()


class _ReleaseFile(Lenient):
    changelog: Changelog = Changelog()


def parse_changelog(text: str, source: str) -> Changelog:
    return read_yaml(_ReleaseFile, text, source, empty={}).changelog


CHANGELOG = ConfigFile(".github/release.yml", parse_changelog)
"""GitHub's own file for generated release notes."""
