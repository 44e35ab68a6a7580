"""Replies about labels."""

from collections.abc import Mapping, Sequence

from bot.comments.replies import needs_role
from bot.comments.text import code, listing
from bot.model.pulls import Role
from bot.policy.label_spelling import Unclear


def partly_done(
    verb: str, changed: Sequence[str], unclear: Sequence[Unclear], denied: Mapping[str, Role], where: str
) -> str:
    """`verb` is "added" or "removed"; `where` is the place the labels were looked for."""
    done = f"I {verb} {listing(map(code, changed))}." if changed else f"I {verb} no label."
    problems = [_describe(item, where) for item in unclear]
    problems += [needs_role(code(label), role) for label, role in denied.items()]
    return "\n".join([done, "", *(f"- {problem}" for problem in problems)])


def _describe(item: Unclear, where: str) -> str:
    if item.ambiguous:
        labels = listing(map(code, item.suggestions))
        return f"{code(item.typed)} can be read in several ways, from {labels}. Put each label in quotes."
    guess = f" Did you mean {listing(map(code, item.suggestions), 'or')}?" if item.suggestions else ""
    return f"{code(item.typed)} is not a label {where}.{guess}"
