"""What can be proved about a pull request's head commit."""

from datetime import datetime, timedelta

from bot.github.merging import Merging
from bot.model.events import PullEvent
from bot.model.pulls import Pull
from bot.model.utterances import Utterance
from bot.policy.merging import last_retargeted, was_head_when_asked
from bot.store.merges import Heads
from bot.tasks.context import Context

# No comment can precede the opening, even one in the same second.
_BEFORE_ANY_COMMENT = timedelta(seconds=1)


def note_head(ctx: Context, event: PullEvent) -> None:
    pull = event.pull
    if event.action in ("opened", "reopened", "synchronize"):
        seen_at = pull.updated_at - _BEFORE_ANY_COMMENT if event.action == "opened" else pull.updated_at
        Heads(ctx.db, ctx.repo, pull.number).saw(pull.head_sha, seen_at)


def is_unchanged_since(ctx: Context, pull: Pull, said: Utterance) -> bool:
    """Whether the pull request has the head and the base that the writer of `said` could see."""
    heads = Heads(ctx.db, ctx.repo, pull.number)
    heads.saw(pull.head_sha, pull.updated_at)  # So that asking again succeeds where proof was lacking.
    history = ctx.github.issues.history(pull.number)
    if (retargeted := last_retargeted(history)) and retargeted >= said.written_at:
        return False
    if said.commit:
        return said.commit == pull.head_sha

    def shown_by(sightings: list[datetime]) -> bool:
        return was_head_when_asked(pull.head_sha, sightings, history, said.written_at)

    return shown_by(heads.sightings(pull.head_sha)) or shown_by(_sightings_on_github(ctx, pull, said.author))


def _sightings_on_github(ctx: Context, pull: Pull, asker: str) -> list[datetime]:
    """For when the webhook was lost, or the database is new."""
    runs = ctx.github.actions.runs(head_sha=pull.head_sha, event="pull_request")
    reviews = [one for one in ctx.github.pulls.reviews(pull.number) if one.author == asker]
    seen = [run.created_at for run in runs if (run.head_repo, run.branch) == (pull.head_repo, pull.head_ref)]
    seen += [one.submitted_at for one in reviews if one.commit == pull.head_sha and one.submitted_at]
    # Forced pushes from before the opening are not on record.
    opened_at = Merging(ctx.github.api).opened_at(pull.number)
    return [moment for moment in seen if moment >= opened_at]
