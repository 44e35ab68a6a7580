"""The messages of the commits that merges and reverts make. They are plain text, and a lasting record."""

import re
from collections.abc import Sequence

from bot.comments.text import shorten
from bot.model.commits import Commit
from bot.model.merging import Decision, Merge, Request
from bot.model.pulls import Pull
from bot.policy.harmless import harmless

_TEMPLATE_HINT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CO_AUTHOR = re.compile(r"^Co-authored-by: *(\S.*)$", re.IGNORECASE | re.MULTILINE)


def merge_title(pull: Pull) -> str:
    return harmless(f"{_line(pull.title)} (#{pull.number})")


def merge_message(pull: Pull, merge: Merge, decision: Decision, commits: Sequence[Commit]) -> str:
    """The trailers are one last block, the only place where GitHub credits a co-author."""
    body = _TEMPLATE_HINT.sub("", pull.body.replace("\r\n", "\n"))
    authors = list({one.author.email: f"{one.author.name} <{one.author.email}>" for one in commits}.values())
    credited = [
        name for words in (body, *(one.message for one in commits)) for name in _CO_AUTHOR.findall(words)
    ]
    ignored = () if merge.force_reason else decision.overridden
    trailers = {
        "Approved-by": decision.approvers,
        "Merge-requested-by": [merge.request.by],
        "Merge-forced": [merge.force_reason] if merge.force_reason else [],
        "Ignored-failure": [*(judged.job.full_name for judged in ignored), *decision.removed_failures],
        "Co-authored-by": [*(authors if len(authors) > 1 else ()), *credited],
    }
    lines = (f"{name}: {_line(value)}" for name, values in trailers.items() for value in values)
    return harmless("\n\n".join([body.strip(), "\n".join(dict.fromkeys(lines))])).strip()


def revert_title(pull: Pull) -> str:
    return harmless(f'Revert "{shorten(_line(pull.title), 200)} (#{pull.number})"')


def revert_message(
    repo: str, pull: Pull, commits: Sequence[str], request: Request, category: str, reason: str
) -> str:
    undone = "\n".join(f"This reverts commit {sha}." for sha in reversed(commits))
    return harmless(
        f"{revert_title(pull)}\n\n{undone}\n\nReverts {repo}#{pull.number}\n\n"
        f"Revert-reason: {_line(reason)}\nRevert-category: {category}\n{revert_signature(request)}\n"
    )


def revert_signature(request: Request) -> str:
    """The line by which one command's revert is found again."""
    return f"Revert-requested-by: {request.by} ({request.url})"


def _line(value: str) -> str:
    return " ".join(value.replace("\0", " ").split())
