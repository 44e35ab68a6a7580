"""Which role someone has, and which a label needs."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from bot.config.commands import LabelsConfig
from bot.model.pulls import Role
from bot.model.utterances import Utterance

_KNOWN_TO_THE_PROJECT = {"CONTRIBUTOR", "COLLABORATOR", "MEMBER", "OWNER"}


def is_known_to_the_project(utterance: Utterance) -> bool:
    """Anyone can open a thread, so being its author does not count."""
    return utterance.association in _KNOWN_TO_THE_PROJECT


def role_in_thread(granted: Role, utterance: Utterance) -> Role:
    known = utterance.author == utterance.thread.author or is_known_to_the_project(utterance)
    return max(granted, Role.CONTRIBUTOR if known else Role.ANYONE)


def role_for_label(label: str, config: LabelsConfig) -> Role:
    if _matches(label, config.protected):
        return Role.WRITE
    return Role.CONTRIBUTOR if _matches(label, config.contributors_only) else Role.ANYONE


def _matches(label: str, patterns: Iterable[str]) -> bool:
    # Brackets are common in labels, so they stand for themselves.
    return any(fnmatchcase(label.casefold(), pattern.casefold().replace("[", "[[]")) for pattern in patterns)
