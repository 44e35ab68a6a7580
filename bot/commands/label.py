"""`label` and `unlabel`."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.commands.context import CommandContext
from bot.commands.grammar import argument, command
from bot.commands.scanning import Quoted
from bot.comments.labels import partly_done
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.policy.label_spelling import Spelled, spell_labels
from bot.policy.permissions import role_for_label

_WORD_LIMIT = 100


@dataclass(frozen=True)
class LabelArgs:
    labels: list[str] = argument(
        nargs="+", metavar="LABEL", help="Existing labels. Quotes, commas and letter case are optional."
    )


@command(LabelArgs, needs=Role.ANYONE, example='label "release notes: arm"', on_issues=True)
def label(ctx: CommandContext, args: LabelArgs) -> None:
    """Add existing labels."""
    spelled = spell(args.labels, ctx.github.issues.repository_labels())
    allowed, denied = _permitted(ctx, spelled.labels)
    ctx.github.issues.add_labels(ctx.number, allowed)
    if spelled.unclear or denied or not allowed:
        raise Refusal(partly_done("added", allowed, spelled.unclear, denied, "in this repository"))


@command(LabelArgs, needs=Role.CONTRIBUTOR, example='unlabel "module: arm"', on_issues=True)
def unlabel(ctx: CommandContext, args: LabelArgs) -> None:
    """Remove labels."""
    # Read against the repository's labels too: after a crash, the one to remove may be gone already.
    spelled = spell(args.labels, ctx.github.issues.get(ctx.number).labels)
    if (
        spelled.unclear
        and not (anywhere := spell(args.labels, ctx.github.issues.repository_labels())).unclear
    ):
        spelled = anywhere
    allowed, denied = _permitted(ctx, spelled.labels)
    for name in allowed:
        ctx.github.issues.remove_label(ctx.number, name)
    if spelled.unclear or denied or not allowed:
        raise Refusal(partly_done("removed", allowed, spelled.unclear, denied, "here"))


def spell(words: Sequence[str], existing: Sequence[str]) -> Spelled:
    if sum(word.count(",") + 1 for word in words) > _WORD_LIMIT:
        raise Refusal(f"that is more than {_WORD_LIMIT} words; name fewer labels at a time.")
    return spell_labels([(word, isinstance(word, Quoted)) for word in words], existing)


def _permitted(ctx: CommandContext, labels: Sequence[str]) -> tuple[list[str], dict[str, Role]]:
    needed = {name: role_for_label(name, ctx.config.labels) for name in labels}
    denied = {name: role for name, role in needed.items() if not ctx.has(role)}
    return [name for name in labels if name not in denied], denied
