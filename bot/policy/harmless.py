"""Keeps a commit message that repeats people's words from notifying anyone or skipping CI."""

import re

_SYSTEM = r"(?:ci|actions|appveyor|azp|azure[ -]?pipelines|circle(?:ci)?|cirrus|travis(?:[ -]?ci)?)"
_SKIP_MARKER = re.compile(
    rf"\[((?:skip|no)[ _-]{_SYSTEM}|{_SYSTEM}[ _-]skip)\]|\*\*\*(NO_CI)\*\*\*", re.IGNORECASE
)
_SKIP_TRAILER = re.compile(r"^[ \t]*skip-checks:[ \t]*true[ \t]*\r?(?:\n|\Z)", re.IGNORECASE | re.MULTILINE)
_CC_LINE = re.compile(r"^cc:?(?:[ ,]++@[\w./-]++)++[ \t]*+\r?(?:\n++|\Z)", re.IGNORECASE | re.MULTILINE)
# An address, of the web or of e-mail, holds no mention and must stay usable.
_MENTION = re.compile(r"https?://\S+|(?<![a-z0-9])(@)(?=[a-z0-9][\w-]*+(?!\.\w))", re.IGNORECASE)
_BREAK = "\u200b"  # Invisible. Quoting does not help, since a commit message is not Markdown.


def harmless(message: str) -> str:
    """Drops `cc` lines, breaks mentions, and puts `[skip ci]` and its like in parentheses."""
    kept = _SKIP_TRAILER.sub("", _CC_LINE.sub("", message))
    kept = _SKIP_MARKER.sub(lambda found: f"({found[1] or found[2]})", kept if kept.strip() else message)
    return _MENTION.sub(lambda found: f"@{_BREAK}" if found[1] else found[0], kept)


def skips_ci(message: str) -> bool:
    return bool(_SKIP_MARKER.search(message) or _SKIP_TRAILER.search(message))
