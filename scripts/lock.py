"""Rewrites constraints.txt with the installed version of everything that pyproject.toml leads to."""

import sys
import tomllib
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
LOCK = ROOT / "constraints.txt"
_HEADING = "# The versions that `make` and CI install. `make lock` rewrites this file.\n"


def declared() -> list[Requirement]:
    """What the project and its extras ask for on this platform."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for extra in project["optional-dependencies"].values() for line in extra]
    return [one for one in _applying([*project["dependencies"], *extras], "") if one.name != project["name"]]


def _applying(lines: Iterable[str], extra: str) -> list[Requirement]:
    return [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate({"extra": extra})]


def installed_versions() -> dict[str, str]:
    versions, seen, waiting = {}, set(), declared()
    while waiting:
        wanted = waiting.pop()
        name, found = canonicalize_name(wanted.name), distribution(wanted.name)
        # Without a build's tag, such as `+cpu`, which only some registries have.
        versions[str(name)] = Version(found.version).public
        for extra in ("", *wanted.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += _applying(found.requires or (), extra)
    return versions


if __name__ == "__main__":
    try:
        pins = [f"{name}=={version}\n" for name, version in sorted(installed_versions().items())]
    except PackageNotFoundError as error:
        sys.exit(f"{error.name} is needed but not installed; run `make lock`, which installs it first")
    LOCK.write_text(_HEADING + "".join(pins))
