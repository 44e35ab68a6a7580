"""Versions in branch names, tags and tracker titles."""

import re
from collections.abc import Iterable, Mapping

from packaging.version import InvalidVersion, Version

from bot.model.pulls import Issue

VERSION_TAG_PREFIXES = tuple(f"refs/tags/{first}" for first in "v0123456789")
"""Fetching every tag would bring ciflow's, and with them the commits of each pull request."""

_NUMBERS = r"\d{1,9}(?:\.\d{1,9}){1,3}"
_IN_TITLE = (
    re.compile(rf"\[\s*v?\.?\s*({_NUMBERS})(?!\.?\d)", re.IGNORECASE),
    re.compile(rf"(?<![\w.])(?:v\.?)?({_NUMBERS})(?!\.?\d)", re.IGNORECASE),
)


def branch_version(branch: str, prefix: str) -> Version | None:
    """The version of a release branch. None for any other branch."""
    found = re.fullmatch(rf"{re.escape(prefix)}v?({_NUMBERS})(?:\.x)?", branch, re.ASCII)
    return Version(found[1]) if found else None


def title_version(title: str) -> Version | None:
    found = next(filter(None, (pattern.search(title) for pattern in _IN_TITLE)), None)
    return tag_version(found[1]) if found else None


def tag_version(tag: str) -> Version | None:
    try:
        return Version(tag) if "." in tag else None
    except InvalidVersion:
        return None


def belongs_to(version: Version, branch: Version) -> bool:
    """Whether `version` is released from the branch: 1.0.2 is from 1.0, while 1.1.0 and 1.10.0 are not."""
    return (*version.release, 0, 0)[: len(branch.release)] == branch.release


def trackers_of(issues: Iterable[Issue], branch: Version) -> list[Issue]:
    """A branch's trackers, the current one last: open ones after closed ones, then by version."""
    ranked = [
        (issue.is_open, version, -issue.number, issue)
        for issue in issues
        if (version := title_version(issue.title)) and belongs_to(version, branch)
    ]
    return [entry[3] for entry in sorted(ranked, key=lambda entry: entry[:3])]


def release_tags(refs: Mapping[str, str], branch: Version | None) -> dict[str, str]:
    """Of `refs/tags/…` with their commits, those released from the branch, by their short names."""
    tags = {ref.removeprefix("refs/tags/"): sha for ref, sha in refs.items()}
    return {
        tag: sha
        for tag, sha in tags.items()
        if (version := tag_version(tag)) and (branch is None or belongs_to(version, branch))
    }


def in_release_order(tags: Iterable[str]) -> list[str]:
    """The tags that are versions, earliest first."""
    return sorted(filter(tag_version, tags), key=Version)


def full_version(version: Version) -> str:
    """1.4 is 1.4.0."""
    return ".".join(map(str, (*version.release, 0)[: max(3, len(version.release))]))


def branch_name(version: Version, prefix: str, existing: Iterable[str] = ()) -> str:
    """The branch that `version` is released from, or that a cut would make for it."""
    fitting = [name for name in existing if (of := branch_version(name, prefix)) and belongs_to(version, of)]
    return max(fitting, key=len, default=f"{prefix}{version.major}.{version.minor}")


def candidate_tags(tags: Iterable[str], version: Version) -> list[str]:
    """The release candidates of `version`, earliest first."""
    return [
        tag
        for tag in in_release_order(tags)
        if (found := Version(tag)).pre and found.pre[0] == "rc" and Version(found.base_version) == version
    ]


def final_tag(tags: Iterable[str], version: Version) -> str | None:
    return next((tag for tag in tags if tag_version(tag) == version), None)


def is_tracker(issue: Issue, label: str) -> bool:
    return not issue.is_pull and label.casefold() in map(str.casefold, issue.labels)
