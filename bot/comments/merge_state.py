"""A waiting merge, hidden in its own comment so that it outlives the database."""

import re
import zlib
from base64 import b64decode, b64encode

from pydantic import TypeAdapter

from bot.comments.text import marker
from bot.model.merging import Merge

_MERGE = TypeAdapter(Merge)
_STATE = re.compile(r"(?P<marker>.*)\n<!-- merge-state (?P<state>[A-Za-z0-9+/=]+) -->")
_SIZE_LIMIT = 1024 * 1024


def with_state(merge: Merge, body: str) -> str:
    return f"<!-- merge-state {b64encode(zlib.compress(_MERGE.dump_json(merge))).decode()} -->\n{body}"


def state_in(comment: str) -> Merge | None:
    found = _STATE.match(comment)
    if found is None:
        return None
    try:
        merge = _MERGE.validate_json(zlib.decompressobj().decompress(b64decode(found["state"]), _SIZE_LIMIT))
    except (ValueError, zlib.error):
        return None
    return merge if found["marker"] == marker(merge.request.key) else None
