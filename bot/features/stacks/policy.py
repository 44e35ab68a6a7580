"""Reads and rewrites the text that ghstack puts into descriptions and commit messages."""

import re

from bot.model.commits import Commit
from bot.model.pulls import Pull

_LISTING = re.compile(r"^Stack.*:\r?\n((?:\* [^\r\n]+(?:\r?\n|\Z))+)", re.MULTILINE)
_SOURCE_ID = re.compile(r"^ghstack-source-id: [0-9a-f]{40,64}$", re.MULTILINE)

TALLEST = 100
HEAD_UPDATE = "[UPDATE] Rebase\n\n[ghstack-poisoned]\n"
BASE_UPDATE = "Rebase (base update)\n\n[ghstack-poisoned]\n"


def listed_in(description: str) -> list[int]:
    """The stack as a description lists it, the lowest first. It may be out of date, and anyone's words."""
    listing = _LISTING.search(description)
    numbers = re.findall(r"(?m)^\* [^#\n]*#(\d{1,9})\b", listing[1]) if listing else []
    return list(dict.fromkeys(int(number) for number in reversed(numbers[-TALLEST:])))


def listed_above(pull: Pull) -> list[int]:
    listed = listed_in(pull.body)
    return listed[listed.index(pull.number) + 1 :] if pull.number in listed else []


def without_listing(description: str) -> str:
    return _LISTING.sub("", description, count=1) if listed_in(description) else description


def with_source_id(message: str, tree: str) -> str:
    """A new id is what keeps ghstack from submitting an outdated checkout over the rebase.

    An export's id is not a tree, and only its own system can give another.
    """
    return _SOURCE_ID.sub(f"ghstack-source-id: {tree}", message)


def head_trailer(sha: str) -> str:
    """The last line of a commit that the bot landed from a stack."""
    return f"Merged-head: {sha}"


def was_landed_from(commit: Commit, sha: str, bot_email: str) -> bool:
    return commit.committer.email == bot_email and commit.message.rstrip().endswith(head_trailer(sha))


def is_same_user(branch: str, other: str) -> bool:
    return branch.split("/")[:2] == other.split("/")[:2]
