"""Pull requests that are copies of a change under review elsewhere."""

import re

# GitHub may wrap the line when it makes a description into a commit message.
_REVISION = re.compile(r"^[ \t]*Differential Revision:[ \t]*\n?(?:\[|https?://\S*/)?(D\d+)\b", re.M)


def exported_revision(body: str) -> str | None:
    """The other system's name for the change, such as `D1234`."""
    match = _REVISION.search(body)
    return match[1] if match else None


def exported_line(body: str) -> str | None:
    """The whole line that names it, with its link."""
    match = _REVISION.search(body)
    return " ".join((match[0] + body[match.end() :].partition("\n")[0]).split()) if match else None
