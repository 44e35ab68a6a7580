"""Who manages releases."""

from bot.comments.text import code, listing
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.tasks.context import Context


def is_manager(ctx: Context, user: str) -> bool:
    # The role comes first: asked by an outsider it fails aloud, where a team only seems empty.
    return ctx.github.role(user) >= Role.WRITE and _is_listed(ctx, user)


def require_manager(ctx: Context, user: str, what: str) -> None:
    """For someone who is known to have write access. `what` ends the sentence "only release managers…"."""
    if not _is_listed(ctx, user):
        raise Refusal(f"only release managers {what}: {listing(map(code, _managers(ctx)))}.")


def _managers(ctx: Context) -> list[str]:
    return [name.removeprefix("@") for name in ctx.config.release.managers]


def _is_listed(ctx: Context, user: str) -> bool:
    return not _managers(ctx) or any(
        ctx.github.in_team(user, name) if "/" in name else name.lower() == user.lower()
        for name in _managers(ctx)
    )
