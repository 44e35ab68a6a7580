"""Commit statuses, which unlike check runs can be set with a plain token too."""

from bot.comments.text import shorten
from bot.github.api import Api

_DESCRIPTION_LIMIT = 140


def put_status(api: Api, sha: str, context: str, *, passed: bool, description: str) -> None:
    """Writes only a change, since GitHub keeps at most 1,000 statuses for a commit and context."""
    # GitHub refuses characters beyond the basic plane here.
    plain = "".join(c if c.isprintable() and c <= "\uffff" else "?" for c in description)
    wanted = {
        "context": context,
        "state": "success" if passed else "failure",
        "description": shorten(plain, _DESCRIPTION_LIMIT),
    }
    if not any(wanted.items() <= status.items() for status in api.pages(f"commits/{sha}/status", "statuses")):
        api.write("POST", f"statuses/{sha}", wanted)
