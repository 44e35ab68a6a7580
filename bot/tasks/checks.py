"""Writes one of the bot's own checks on a commit."""

from contextlib import suppress

from bot.github.errors import GitHubError, NotFound
from bot.model.ci import CheckReport
from bot.model.verdicts import PublishedCheck
from bot.tasks.context import Context


def publish_check(
    ctx: Context, sha: str, check: CheckReport, known: PublishedCheck | None = None
) -> int | None:
    """Returns the check run's id, if it has one. Knowing the present one saves a read."""
    try:
        if known and known.id:
            with suppress(NotFound):
                return ctx.github.checks.replace(sha, check, known.id, finished=known.finished)
        return ctx.github.checks.put(sha, check)
    except GitHubError as error:
        if error.status != 403:
            raise
    # A personal token may not write check runs. A status of the same name can be required just as well,
    # but has no room for a check that only informs.
    if check.conclusion != "neutral":
        ctx.github.checks.set_status(sha, check)
    return None
