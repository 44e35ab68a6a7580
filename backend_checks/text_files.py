"""Reads the files that users name, or says why not."""

import codecs
from pathlib import Path

from backend_checks.spec import BadInput


def read_bytes(file: Path, limit: int = -1) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(limit)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None


def decode(content: bytes, source: object) -> str:
    """UTF-8, or UTF-16 with its byte order mark, with any kind of line ending."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{source}: not UTF-8 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
