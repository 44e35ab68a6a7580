"""Runs each comment's commands once, whichever run of the Action comes to them first.

A run claims a comment with a 🚀, which GitHub creates only once, and swaps that for 👀 when it has finished.
A comment with no 👀 was missed, or its run failed.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from bot.action.stamps import OWN_WORKFLOW
from bot.action.worker import Worker
from bot.commands.conversation import lines_for_the_bot
from bot.github.api import segment
from bot.github.errors import GitHubError
from bot.github.payloads import moment
from bot.github.reactions import Reaction, Reactions
from bot.model.errors import TryLater
from bot.model.pulls import Comment
from bot.model.utterances import Thread, Utterance
from bot.model.work import Priority
from bot.routes.conversation import obey
from bot.tasks.context import Context

_CLAIMED, _DONE = "rocket", "eyes"
# GitHub delays and drops scheduled runs, so this spans several. An older command would come as a surprise.
_CATCH_UP = timedelta(hours=6)
_EVENTS_THAT_RUN_COMMANDS = ("issue_comment", "schedule", "workflow_dispatch")


@dataclass(frozen=True, slots=True)
class OwnRun:
    """The workflow run that this process is part of."""

    id: int | None
    workflow_file: str
    is_rerun: bool


class Commands:
    def __init__(self, ctx: Context, worker: Worker, own_run: OwnRun) -> None:
        self._ctx = ctx
        self._worker = worker
        self._own_run = own_run
        self._reactions = Reactions(ctx.github.api)

    def run_missed(self, comments: Iterable[tuple[int, Comment]]) -> set[int]:
        """In their order. Returns the threads where one is still undone, and so holds up the rest."""
        ctx = self._ctx
        stuck: set[int] = set()
        for number, comment in () if ctx.settings.shadow else comments:
            if number not in stuck and self._was_missed(comment):
                utterance = Utterance.of_comment(Thread.of(ctx.github.issues.get(number)), comment)
                start = partial(ctx.enqueue, obey.work(ctx.repo, number=number, utterance=utterance))
                # Without a reaction, as in a locked thread, every sweep would run it again.
                with suppress(GitHubError):
                    stuck |= set() if self._run_claimed(comment, start) else {number}
        return stuck

    def run_new(self, comment: Comment, start: Callable[[], None]) -> None:
        """`start` enqueues its work."""
        # A deleted comment or a locked thread takes no reaction; the command still counts.
        with suppress(GitHubError):
            self._run_claimed(comment, start)
            return
        start()
        self._worker.finish()

    def since(self) -> datetime:
        return self._ctx.now() - _CATCH_UP

    def _was_missed(self, comment: Comment) -> bool:
        # Anyone with write access can put words into another's comment, so an edited one does not count.
        if comment.created_at != comment.updated_at or comment.created_at < self.since():
            return False
        if not lines_for_the_bot(self._ctx, comment):
            return False
        # Another App's reaction counts too: that is the bot which served the repository until now.
        bots = [one for one in self._reactions.on(comment.id) if self._is_own(one) or one.by_bot]
        # With a claim left beside 👀, taking that over only clears it away.
        is_claimed = any(self._is_own(one) and one.content == _CLAIMED for one in bots)
        return is_claimed or (not bots and comment.created_at >= self._installed_at())

    def _installed_at(self) -> datetime:
        """Earlier comments were meant for whoever served the repository before."""
        workflow = self._ctx.github.api.find(f"actions/workflows/{segment(self._own_run.workflow_file)}")
        return moment(workflow["created_at"]) if workflow else self.since()

    def _run_claimed(self, comment: Comment, start: Callable[[], None]) -> bool:
        """False if its work could not finish."""
        if not self._ctx.settings.shadow and (claim := self._claim(comment)) is None:
            return True
        try:
            # Read after the claim: whoever held it before may have just finished.
            if any(self._is_own(one) and one.content == _DONE for one in self._reactions.on(comment.id)):
                return True
            start()
            if any(one.priority is Priority.COMMAND for one in self._worker.finish()):
                return False
            with suppress(GitHubError):
                self._reactions.add(comment.id, _DONE)
            return True
        finally:
            # A claim that stays behind ends with this run.
            with suppress(GitHubError, TryLater):
                if not self._ctx.settings.shadow and claim:
                    self._reactions.remove(comment.id, claim.id)

    def _claim(self, comment: Comment) -> Reaction | None:
        """None if another run is at it."""
        claim, is_new = self._reactions.add(comment.id, _CLAIMED)
        if claim and not is_new and not self._may_be_at_work(claim):
            self._reactions.remove(comment.id, claim.id)
            claim, is_new = self._reactions.add(comment.id, _CLAIMED)
        return claim if is_new else None

    def _may_be_at_work(self, claim: Reaction) -> bool:
        return any(
            run.id != self._own_run.id
            and run.event in _EVENTS_THAT_RUN_COMMANDS
            and (run.is_of(self._own_run.workflow_file) or run.workflow.startswith(OWN_WORKFLOW))
            and run.created_at <= claim.created_at
            for run in self._ctx.github.actions.runs(status="in_progress")
        )

    def _is_own(self, reaction: Reaction) -> bool:
        return reaction.author == self._ctx.github.login
