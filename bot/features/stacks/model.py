"""A stack's pull requests, as git has them."""

from dataclasses import dataclass

from bot.model.commits import Commit
from bot.model.pulls import Pull


@dataclass(frozen=True, slots=True)
class Change:
    """One open pull request. What it changes is the difference from `start` to `head`."""

    pull: Pull
    start: Commit
    head: Commit
    orig: Commit
    """The tip of its `/orig` branch."""
    root: Commit
    """The commit of that branch on which its own work stands."""


@dataclass(frozen=True, slots=True)
class Beneath:
    """What a pull request stands on, apart from trunk. Both are in order, the lowest first."""

    unlanded: tuple[Pull, ...]
    landed: tuple[Commit, ...]
    """The trunk commits of those that have landed."""
