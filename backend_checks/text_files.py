"""Reads the files that users name, or says why not."""

import json
from pathlib import Path

from backend_checks.spec import BadInput


def read_bytes(file: Path, limit: int = -1) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(limit)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None


def decode(content: bytes, source: object) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark, and with any kind of line ending."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise BadInput(f"{source}: not UTF-8 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
