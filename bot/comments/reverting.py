"""What the bot says about reverts."""

from collections.abc import Sequence
from dataclasses import replace

from bot.comments.merging import some
from bot.comments.text import code, link, listing, mention, text
from bot.model.merging import Request
from bot.model.pulls import Pull

CATEGORIES = {
    "nosignal": "the pull request's CI did not cover what broke",
    "ignoredsignal": "the pull request's CI showed the failure",
    "landrace": "it clashed with another change that landed at about the same time",
    "weird": "the failure fits no other category",
    "ghfirst": "it broke something outside this repository's CI",
    "autorevert": "an automatic check blamed it",
}


def description(repo: str, pull: Pull, request: Request, category: str, reason: str) -> str:
    return f"Reverts {repo}#{pull.number}\n\n{asked(request)}\n\n{_why(category, reason)}"


def asked(request: Request) -> str:
    return f"{mention(request.by)} {link('asked for this', request.url)}."


def opened(pull: Pull, revert: Pull | None, request: Request, category: str, reason: str) -> str:
    where = f"#{revert.number}" if revert else "A new pull request"
    return f"{_to(pull, request)} {where} **reverts** this once it is merged.\n\n{_why(category, reason)}"


def pushed(pull: Pull, sha: str, request: Request, category: str, reason: str) -> str:
    return f"{_to(pull, request)} {_reverted(pull, sha)}\n\n{_why(category, reason)}"


def landed(pull: Pull, revert: Pull) -> str:
    return f"{mention(pull.author)} {_reverted(replace(pull, base_ref=revert.base_ref), f'#{revert.number}')}"


def not_landed(pull: Pull, branch: str) -> str:
    where = (
        f"It was merged only into {code(pull.base_ref)}." if pull.merged and pull.base_ref != branch else ""
    )
    return f"this pull request has not landed on {code(branch)}. {where}".strip()


def refused_export(revision: str) -> str:
    return f"this change was exported from {code(revision)}, and must be reverted there."


def warnings(revision: str | None, together: Sequence[int]) -> str:
    """Paragraphs to append to a reply or a description."""
    said = []
    if revision:
        said.append(
            f"This change was exported from another review system, as {code(revision)}. Revert it there too, "
            "or the two will differ and a later export may bring it back."
        )
    if together:
        others = listing(f"#{number}" for number in together)
        said.append(f"The revert also undoes {others}, which landed in the same commit.")
    return "".join(f"\n\n> [!WARNING]\n> {warning}" for warning in said)


def push_refused(base: str) -> str:
    return f"GitHub refused a direct push to {code(base)}, so the revert is a pull request."


def conflict(base: str, paths: tuple[str, ...]) -> str:
    where = f" to {some(paths)}" if paths else ""
    return f"the revert conflicts with later changes{where} on {code(base)}, so nothing was changed."


def _reverted(pull: Pull, by: str) -> str:
    return (
        f"This was **reverted** on {code(pull.base_ref)} by {by}. To land it again, open a new pull request "
        f"that says {code(f'Relands #{pull.number}')}."
    )


def _to(pull: Pull, request: Request) -> str:
    return " ".join(map(mention, dict.fromkeys([request.by, pull.author])))


def _why(category: str, reason: str) -> str:
    return f"Reason: {text(reason, 2000)}\nCategory: {code(category)} ({CATEGORIES[category]})"
