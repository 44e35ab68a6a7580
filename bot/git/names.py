"""Checks on the names that reach git from outside."""

import re

from bot.comments.text import code
from bot.model.errors import Refusal

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# The rules of git-check-ref-format, and no component that starts with a dash.
_FORBIDDEN = re.compile(r"[\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]|\.\.|@\{|(?:^|/)[-./]|\.lock(?:/|\Z)|[/.]\Z")
_LONGEST_NAME = 255


def is_object_id(value: str) -> bool:
    return _OBJECT_ID.fullmatch(value) is not None


def is_ref_name(name: str) -> bool:
    """Whether `name`, short or full, can only ever mean a ref: never an option, a range or a pattern."""
    return name not in ("", "@") and not _FORBIDDEN.search(name) and len(name.encode()) <= _LONGEST_NAME


def full_ref(name: str) -> str:
    """`name`, which must be a valid name under `refs/`."""
    if not name.startswith("refs/") or not is_ref_name(name):
        raise Refusal(f"{code(name.removeprefix('refs/heads/'))} is not a valid branch or tag name.")
    return name
