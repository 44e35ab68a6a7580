"""Versions, the replacements that a cut makes, and which holds a name means."""

import re
from collections.abc import Iterable, Mapping, Sequence

import re2
from packaging.version import Version
from wcmatch import glob

from bot.config.releases import Edit, EditTemplate
from bot.model.readiness import Hold
from bot.policy.releases.requests import pull_reference
from bot.policy.releases.versions import full_version

_SHORTEST_COMMIT = 7
_BOM = b"\xef\xbb\xbf"


def typed_version(typed: str) -> Version | None:
    return Version(typed) if re.fullmatch(r"v?\d{1,9}(\.\d{1,9}){1,2}", typed, re.ASCII) else None


def next_candidate(version: Version, candidates: Sequence[str]) -> str:
    """`candidates` are earliest first. A gap in their numbers is never filled."""
    last = Version(candidates[-1]).pre if candidates else None
    return f"v{full_version(version)}-rc{last[1] + 1 if last else 1}"


def next_patch(version: Version) -> str:
    return f"{version.major}.{version.minor}.{version.micro + 1}"


def variables(version: Version, branch: str) -> dict[str, str]:
    return {
        "version": full_version(version),
        "series": f"{version.major}.{version.minor}",
        "branch": branch,
        "next": f"{version.major}.{version.minor + 1}.0",
    }


def files_of(edit: Edit, paths: Iterable[str]) -> list[str]:
    globs = [pattern.removeprefix("./").removeprefix("/") for pattern in edit.files]
    return glob.globfilter(paths, globs, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX)


def edited(content: bytes, edit: Edit, values: Mapping[str, str]) -> bytes:
    """The file keeps its line endings and its byte order mark. One that is not text is left alone."""
    if b"\0" in content:
        return content
    body = content.removeprefix(_BOM)
    is_crlf = body.count(b"\r\n") == body.count(b"\n") > 0
    pattern = f"(?m){edit.regex}" if edit.regex is not None else re2.escape(edit.find)

    def replacement(found: re.Match[bytes]) -> bytes:
        groups = (group or b"" for group in (found[0], *found.groups()))
        known = {str(n): group.decode(errors="surrogateescape") for n, group in enumerate(groups)}
        return EditTemplate(edit.replace).safe_substitute(values, **known).encode(errors="surrogateescape")

    changed: bytes = re2.sub(pattern.encode(), replacement, body.replace(b"\r\n", b"\n") if is_crlf else body)
    return content[: len(content) - len(body)] + (changed.replace(b"\n", b"\r\n") if is_crlf else changed)


def holds_named(typed: str, holds: Iterable[Hold], repo_url: str) -> list[Hold]:
    """`typed` is `ci`, a path, a commit that may be abbreviated, or a pull request's number or address."""
    typed = typed.strip("`,")
    number, lower = pull_reference(typed, repo_url), typed.lower()

    def fits(name: str) -> bool:
        is_commit = len(typed) >= _SHORTEST_COMMIT and re.fullmatch("[0-9a-f]{7,64}", name)
        return name in (typed, lower, f"#{number}") or bool(is_commit and name.startswith(lower))

    return [hold for hold in holds if any(map(fits, hold.names))]
