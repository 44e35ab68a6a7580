"""Keeps credentials out of whatever is logged, stored as an error, or said on GitHub."""

import re
from collections import deque

# Replies are redacted after they are escaped, so the replacement means nothing in Markdown, and the
# backticks and backslashes that hold the escaping together stay where they are.
_HIDDEN = "REDACTED"
_REMOVABLE = re.compile(r"[^`\\]+")
# A shorter secret would be found in ordinary words.
_SHORTEST = 8
_SHAPES = re.compile(
    r"\b(?:gh[oprsu]_|github_pat_)[\w.-]{20,}"  # GitHub's tokens
    r"|\beyJ[\w-]{8,500}+\.[\w-]{8,}\.[\w-]{8,}"  # A JSON web token
    r"|(?<=://)[^/\s:@\"]{0,200}:[^/\s@\"]{1,500}(?=@)"  # A password in a URL
)

_lasting: set[str] = set()
_passing: deque[str] = deque(maxlen=256)


def conceal(secret: str, *, expires: bool = False) -> None:
    """Has `redact` hide `secret`, whatever its shape. Of those that expire, only the latest are kept."""
    if len(secret) >= _SHORTEST:
        (_passing.append if expires else _lasting.add)(secret)


def redact(text: str) -> str:
    for secret in (*_lasting.copy(), *_passing.copy()):
        if secret in text:
            text = text.replace(secret, _hide(secret))
    return _SHAPES.sub(lambda match: _hide(match[0]), text)


def _hide(secret: str) -> str:
    return _REMOVABLE.sub(_HIDDEN, secret)
