"""What ghstack's branch names, descriptions and commit messages say.

ghstack gives each change three branches, `gh/USER/N/base`, `/head` and `/orig`. Its pull request goes from
`/head` into `/base`, so merging that lands nothing. A merge bot then opens a second one from `/orig`, which
holds the change as one commit: the *orig pull*.
"""

import re

from bot.model.pulls import Pull
from bot.policy.releases import messages

Names = str | tuple[str, ...]
"""A repository's name, or all that it has had."""

_BRANCH = re.compile(r"gh/[^/]+/\d+/(base|head|orig)")
# GitHub wraps the lines of a description that it makes into a commit message.
_ORIGINAL = re.compile(r"^ghstack PR number:\s+(\S+)/pull/(\d{1,9})\b(?:\s+by\s+@?\W?([\w-]+))?", re.M)
_SUBMITTED = re.compile(r"^Pull[ -]Request(?:[ -]resolved)?: (?:#|(\S+)/pull/)(\d{1,9})\b", re.M | re.I)


def branch_kind(branch: str) -> str | None:
    """`base`, `head` or `orig`. None for a branch that is not ghstack's."""
    found = _BRANCH.fullmatch(branch)
    return found[1] if found else None


def sibling(branch: str, kind: str) -> str:
    """Another branch of the same change."""
    return f"{branch.rpartition('/')[0]}/{kind}"


def is_ghstack_pull(pull: Pull) -> bool:
    return not pull.from_fork and branch_kind(pull.head_ref) == "head"


def is_orig_pull(pull: Pull) -> bool:
    return not pull.from_fork and branch_kind(pull.head_ref) == "orig"


def has_stack_branch(pull: Pull) -> bool:
    return is_ghstack_pull(pull) or is_orig_pull(pull)


def is_stacked(pull: Pull) -> bool:
    """Whether it is bound for trunk, though its base is a branch of its stack."""
    return has_stack_branch(pull) and branch_kind(pull.base_ref) is not None


def submitted_as(message: str, repo: Names | None = None) -> list[int]:
    """The pull requests in ghstack's trailers. With `repo`, without those of other repositories."""
    return _numbers(_SUBMITTED.findall(message), repo)


def originals(message: str, repo: Names | None = None) -> list[int]:
    """The ghstack pull requests that a commit message, or an orig pull's description, says it holds."""
    named = _numbers([found[:2] for found in _ORIGINAL.findall(message)], repo)
    submitted = submitted_as(message, repo) if "ghstack-source-id:" in message else []
    return list(dict.fromkeys(named + submitted))


def original_author(message: str) -> tuple[int, str] | None:
    """The pull request and the login that a merge bot's message credits."""
    found = _ORIGINAL.search(message)
    return (int(found[2]), found[3]) if found and found[3] else None


def landed_pulls(message: str, repo: Names | None = None) -> list[int]:
    """Every pull request that a trunk commit says it lands: its authors' first, and a merge bot's last."""
    own = messages.pull_number(message)
    return list(dict.fromkeys([*originals(message, repo), *filter(None, [own])]))


def _numbers(found: list[tuple[str, str]], repo: Names | None) -> list[int]:
    ours = tuple(f"/{name}".casefold() for name in ([repo] if isinstance(repo, str) else repo or ()))
    return [int(number) for url, number in found if not (repo and url) or url.casefold().endswith(ours)]
