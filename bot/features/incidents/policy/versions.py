"""Which versions a job installed, going by its log, and how two runs differ in that."""

import re
from collections.abc import Iterable, Mapping

from bot.features.incidents.model import VersionChange

_NAME, _VERSION = r"(?P<name>@?[A-Za-z][\w./+-]{0,99}?)", r"v?(?P<version>\d[\w.+:~!-]{0,59})"
_PIP_LIST = "Successfully installed "
_PIP_ITEM = re.compile(r"(?P<name>[\w.-]{1,100})-(?P<version>\d[\w.+!]{0,59})")
_ONE_A_LINE = tuple(
    re.compile(pattern)
    for pattern in (
        rf"^ +\+ {_NAME}(?:==|@| +){_VERSION}(?: |$)",  # uv and mamba; a shell's trace is not indented
        rf"Requirement already satisfied: {_NAME}[\[<>=!~ ].*\({_VERSION}\)$",
        rf"Setting up {_NAME}(?::\w+)? \({_VERSION}\)",  # apt
        rf"(?:Installing|Using|Downloaded|go: downloading) {_NAME} \(?{_VERSION}",  # Bundler, Poetry, Cargo
    )
)
_TELLING_WORDS = ("+ ", "satisfied", "Setting up", "Installing", "Using", "ownload")
_LINE_LIMIT = 1000
_PACKAGE_LIMIT = 5000


def installed_versions(lines: Iterable[str]) -> dict[str, str]:
    """A package that was installed twice counts with its later version."""
    versions: dict[str, str] = {}
    for line in lines:
        for found in _installed(line.rstrip()):
            name = found["name"].lower().replace("_", "-")
            if name in versions or len(versions) < _PACKAGE_LIMIT:
                versions[name] = found["version"]
    return versions


def version_changes(before: Mapping[str, str], after: Mapping[str, str]) -> tuple[VersionChange, ...]:
    """Those known on both sides come first: a log may be silent about a package that came from a cache."""
    changes = (VersionChange(name, before.get(name), after.get(name)) for name in {*before, *after})
    differing = (change for change in changes if change.before != change.after)
    return tuple(sorted(differing, key=lambda one: (one.after is None, one.before is None, one.package)))


def _installed(line: str) -> Iterable[re.Match[str]]:
    if _PIP_LIST in line:
        return filter(None, map(_PIP_ITEM.fullmatch, line.partition(_PIP_LIST)[2].split()))
    if len(line) > _LINE_LIMIT or not any(word in line for word in _TELLING_WORDS):
        return ()
    return filter(None, (pattern.search(line) for pattern in _ONE_A_LINE))
