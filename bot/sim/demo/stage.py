"""What the story is played on: it runs CI, lets the bot work, and checks and tells each step."""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Protocol

from bot.sim.demo import project
from bot.sim.demo.backends import BackendWorkflow
from bot.sim.demo.logs import Failure, job_log
from bot.sim.state.actions import Run
from bot.sim.state.base import Files
from bot.sim.state.issues import Issue
from bot.sim.state.pulls import Pull
from bot.sim.state.repository import Repository

Failures = Mapping[str, Failure]
"""Job names, and how each fails."""

_STATUS_MARKER = "<!-- drci-comment-start -->"
_PATIENCE = timedelta(minutes=5)
_JOB_MINUTES = 18
_MINUTES_BETWEEN_LANDINGS = 55


class Bot(Protocol):
    """The story moves the clock, so it also decides when the bot works."""

    def run_due(self) -> int: ...

    def due_times(self) -> list[datetime]: ...

    def troubles(self) -> list[str]: ...

    def page(self, path: str) -> str: ...


class Audience(Protocol):
    def heading(self, title: str) -> None: ...

    def line(self, text: str) -> None: ...

    def outcome(self, text: str, *, as_told: bool) -> None: ...


class Stage:
    def __init__(self, repo: Repository, bot: Bot, backends: BackendWorkflow, audience: Audience) -> None:
        self.repo = repo
        self.github = repo.github
        self.bot = bot
        self.backends = backends
        self.audience = audience
        self.trunk_failures: dict[str, Failure] = {}
        """What is broken on trunk now."""
        self.surprises = 0

    def tell(self, text: str) -> None:
        self.audience.line(text)

    def expect(self, claim: str, holds: object) -> None:
        self.surprises += not holds
        self.audience.outcome(claim, as_told=bool(holds))

    def expect_text(self, claim: str, text: str, *fragments: str) -> None:
        missing = [fragment for fragment in fragments if fragment not in text]
        self.expect(claim, not missing)
        if missing:
            self.tell(f"It lacks {missing}:\n{text or '(nothing)'}")

    def settle(self) -> None:
        """Deliver webhooks and let the bot work, until it has nothing to do in the next few minutes."""
        end = self.github.now() + _PATIENCE
        while True:
            if self.github.webhooks.flush() + self.bot.run_due() + self.backends.attend(self.repo):
                continue
            now = self.github.now()
            soon = [due for due in self.bot.due_times() if now < due <= end]
            if not soon:
                return
            self.github.advance(math.ceil((min(soon) - now).total_seconds()))

    def say(self, thread: Issue, text: str, by: str | None = None) -> str:
        """Comment, and return what the bot replied."""
        self.tell(f"{by or thread.author}: {text}")
        asked = thread.comment(text, by=by)
        self.settle()
        return "\n".join(self.replies(thread, after=asked.id))

    def replies(self, thread: Issue, after: int = 0) -> list[str]:
        own = [comment for comment in thread.comments if comment.user is self.github.app.bot]
        return [comment.body for comment in own if comment.id > after and _STATUS_MARKER not in comment.body]

    def status(self, pull: Pull) -> str:
        """The status comment; empty unless there is exactly one."""
        self.settle()
        found = [comment.body for comment in pull.comments if _STATUS_MARKER in comment.body]
        return found[0] if len(found) == 1 else ""

    def finish(self, run: Run, failures: Failures | None = None) -> Run:
        """End the run's remaining jobs a while later: with success, but for `failures`."""
        self.github.advance(_JOB_MINUTES * 60)
        for job in run.jobs:
            if job.status == "completed":
                continue
            failure, minutes = (failures or {}).get(job.name), _JOB_MINUTES - job.id % 11
            log = job_log(job.id, self.github.now() - timedelta(minutes=minutes), failure)
            step = failure.step if failure else "Build and test"
            job.finish("failure" if failure else "success", log=log, failed_step=step, minutes=minutes)
            if failure and failure.output is None:
                job.log = None
        return run

    def run_trunk_ci(self, passing_trouble: Failures | None = None) -> Run:
        """Test trunk's tip, and return its `pull` run."""
        runs = [
            self.repo.start_run("pull", project.PULL_JOBS),
            self.repo.start_run("trunk", project.TRUNK_JOBS),
        ]
        for run in runs:
            self.finish(run, {**self.trunk_failures, **(passing_trouble or {})})
        self.settle()
        self.github.advance(_MINUTES_BETWEEN_LANDINGS * 60)
        return runs[0]

    def land(self, message: str, files: Files, by: str = "maintainer") -> str:
        """Push to trunk, and test it."""
        sha = self.repo.commit(files, message=message, by=by)
        self.run_trunk_ci()
        return sha
