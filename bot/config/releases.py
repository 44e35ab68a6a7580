"""Cherry-picks, the release tracker and release notes."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from bot.config.reading import ConfigFile, Feature, Lenient, read_yaml

PickClass = Annotated[str, StringConstraints(to_lower=True, pattern=r"^\w[\w-]*$", max_length=40)]
Manager = Annotated[str, StringConstraints(pattern=r"^@?[\w-]+(/[\w.-]+)?$")]
_Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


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
    """Who may approve and decline picks: logins and `org/team`s. By default, anyone with write access."""
    notes_label_prefix: str = Field(default="release notes:", min_length=1)
    """Labels that start with this group the notes, and are copied to picks."""
    allow_markers_in: tuple[str, ...] = ()
    """Files that may hold conflict markers, such as test data. `*` matches any text."""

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
