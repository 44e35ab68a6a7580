"""Tells in two requests whether a pull request needs another look, which would take thirty.

After a look, the commit's `Lamplighter CI` check is stamped with what was seen. GitHub drops most of a burst
of events, so the stamp is compared with how things stand, and never with what one event says.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from bot.comments.status_checks import GATE_CHECK
from bot.github.api import segment
from bot.github.client import GitHub
from bot.github.errors import GitHubError
from bot.model.ci import PASSING, Run
from bot.model.pulls import Pull

OWN_WORKFLOW = "Lamplighter"


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a commit's workflows have come."""

    runs: tuple[Run, ...]

    @classmethod
    def of(cls, listed: Iterable[Run], told: Run | None = None) -> "Progress":
        """`told` is an event's run, which may be ahead of the listing."""
        runs = sorted([*listed, *filter(None, [told])], key=_age)
        latest = {run.id: run for run in runs if not run.workflow.startswith(OWN_WORKFLOW)}
        return cls(tuple(latest.values()))

    @property
    def is_held(self) -> bool:
        return any(run.awaits_approval for run in self.runs)

    @property
    def is_running(self) -> bool:
        return not all(run.finished or run.awaits_approval for run in self.runs)

    @property
    def failures(self) -> int:
        ended = (run for run in self.runs if run.finished and not run.awaits_approval)
        return sum(run.conclusion not in PASSING for run in ended)

    @property
    def stage(self) -> object:
        """Changes when CI starts and when it ends, and at the first, second, fourth... failed workflow."""
        started = [run for run in self.runs if not run.awaits_approval]
        if not self.is_running:
            return self.is_held, sorted((run.id, run.attempt, run.conclusion) for run in started)
        return self.is_held, self.failures.bit_length()


@dataclass(frozen=True, slots=True)
class Gate:
    """The check that carries the stamp."""

    id: int
    conclusion: str | None
    stamp: str

    @classmethod
    def on(cls, github: GitHub, sha: str) -> "Gate | None":
        """None before the first look, and always with a token that cannot write check runs."""
        path = f"commits/{segment(sha)}/check-runs"
        try:
            named = list(github.api.pages(path, "check_runs", check_name=GATE_CHECK))
        except GitHubError:
            return None
        own = (data for data in named if f"{(data.get('app') or {}).get('slug')}[bot]" == github.login)
        data = max(own, key=lambda data: data["id"], default=None)
        return data and cls(data["id"], data.get("conclusion"), data.get("external_id") or "")

    def has_seen_ci(self, progress: Progress) -> bool:
        return self.stamp.partition(":")[0] == self._ci_part(progress)

    def has_seen_pull(self, pull: Pull, progress: Progress) -> bool:
        return self.stamp.partition(":")[2] == _pull_part(pull, progress)

    def put_stamp(self, github: GitHub, pull: Pull, progress: Progress) -> None:
        stamp = f"{self._ci_part(progress)}:{_pull_part(pull, progress)}"
        if stamp != self.stamp:
            github.api.write("PATCH", f"check-runs/{self.id}", {"external_id": stamp})

    def _ci_part(self, progress: Progress) -> str:
        # With the conclusion, so that a slower run's outdated verdict does not keep a newer stamp.
        return _digest((progress.stage, self.conclusion))


def essentials(pull: Pull) -> object:
    """What the handlers of a pull request's events act on."""
    return pull.number, pull.head_sha, pull.base_ref, pull.title, pull.draft, sorted(pull.labels)


def _pull_part(pull: Pull, progress: Progress) -> str:
    # Approval releases the tags and the backend runs that waited for it.
    return _digest((essentials(pull), progress.is_held, bool(progress.runs)))


def _age(run: Run) -> tuple[object, ...]:
    return run.attempt, run.updated_at, not run.awaits_approval, run.finished


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]
