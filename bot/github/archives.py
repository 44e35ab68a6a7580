"""Artifacts' zip files. A pull request's code made them, so no size they declare is believed."""

import io
import zipfile
import zlib

from bot.model.errors import InputError

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def read_member(archive: bytes, name: str, limit: int) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            # Python unpacks the other methods without a bound on each step.
            if opened.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{name} is packed by an unusual method")
            with opened.open(name) as member:
                content = member.read(limit + 1)
    except KeyError:
        raise InputError(f"it holds no {name}") from None
    except _DAMAGED:
        raise InputError("it is not a readable zip file") from None
    if len(content) > limit:
        raise InputError(f"{name} unpacks to more than {limit // 2**20} MiB")
    return content
