"""Who may tell the bot what."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from bot.config.reading import Feature, Strict


def _plain_name(value: object) -> object:
    return value.strip().removeprefix("@").lower() if isinstance(value, str) else value


Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][\w\[\]-]*$"), BeforeValidator(_plain_name)]
RoleName = Annotated[
    Literal["anyone", "contributor", "triage", "write", "maintain", "admin"], BeforeValidator(_plain_name)
]
CommandName = Annotated[
    Literal[
        "approve",
        "backends",
        "bisect",
        "cherry-pick",
        "decline",
        "drci",
        "explain",
        "flaky",
        "label",
        "lint",
        "merge",
        "quarantine",
        "rebase",
        "release",
        "retry",
        "revert",
        "run",
        "unlabel",
        "verify",
        "viable-strict",
    ],
    BeforeValidator(_plain_name),
]


class CommandsConfig(Feature):
    """Commands in comments and reviews."""

    mentions: tuple[Name, ...] = Field(default=("pytorchbot", "pytorchmergebot"), min_length=1)
    """The names that the bot answers to. Help shows the first."""
    disabled: tuple[CommandName, ...] = ()
    """Commands that are turned off."""
    roles: dict[CommandName, RoleName] = Field(default_factory=dict)
    """Raises the role that a command needs. It cannot lower it."""
    trusted_bots: tuple[Name, ...] = ()
    """Other Apps whose commands are obeyed, such as `release-helper[bot]`."""
    per_user_per_hour: int = Field(default=120, ge=1)
    """How many commands one person may give in an hour."""


class LabelsConfig(Strict):
    """What `label` and `unlabel` may touch. `*` matches any text."""

    protected: tuple[str, ...] = ("ci: sev", "merge blocking", "release tracker", "skipped", "unstable")
    """Labels that need write access."""
    contributors_only: tuple[str, ...] = ("ciflow/*",)
    """Labels that start CI, and so need the author, a past contributor or someone with triage access."""
