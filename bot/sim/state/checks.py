"""Check runs and commit statuses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from bot.sim.state.accounts import App, User
from bot.sim.state.base import Json, atomic, capped, invalid

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository

PASSING = ("success", "neutral", "skipped")
_CONCLUSIONS = (*PASSING, "action_required", "cancelled", "failure", "timed_out")
_MAX_OUTPUT = 65_535
_MAX_ANNOTATIONS = 50


@dataclass(eq=False)
class CheckRun:
    repository: Repository = field(repr=False)
    id: int
    app: App = field(repr=False)
    suite_id: int
    sha: str
    name: str
    started_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    completed_at: datetime | None = None
    details_url: str | None = None
    external_id: str = ""
    output: Json = field(default_factory=dict, repr=False)
    annotations: list[Json] = field(default_factory=list, repr=False)

    @property
    def html_url(self) -> str:
        return f"{self.repository.html_url}/runs/{self.id}"

    def apply(self, fields: Json) -> None:
        """Take the fields of a create or update request."""
        output = dict(fields.get("output") or {})
        annotations = output.pop("annotations", [])
        capped(output.get("summary"), _MAX_OUTPUT, "summary")
        capped(output.get("text"), _MAX_OUTPUT, "text")
        if len(annotations) > _MAX_ANNOTATIONS:
            raise invalid(f"No more than {_MAX_ANNOTATIONS} annotations are allowed")
        conclusion = fields.get("conclusion")
        if (conclusion or fields.get("status") == "completed") and conclusion not in _CONCLUSIONS:
            raise invalid(f"conclusion must be one of {', '.join(_CONCLUSIONS)}")
        self.name = fields.get("name", self.name)
        self.details_url = fields.get("details_url", self.details_url)
        self.external_id = fields.get("external_id", self.external_id)
        self.output |= output
        self.annotations += annotations
        if conclusion:
            self.status, self.conclusion = "completed", conclusion
            self.completed_at = self.repository.github.now()
        elif "status" in fields:
            self.status, self.conclusion, self.completed_at = fields["status"], None, None

    @atomic
    def update(self, **fields: object) -> None:
        self.apply(fields)
        self.repository.github.replica.note(self)
        if "conclusion" in fields:
            self.announce("completed")

    def announce(self, action: str) -> None:
        self.repository.emit("check_run", self.app.bot, lambda: {"action": action, "check_run": self})


@dataclass(frozen=True)
class Status:
    id: int
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: User
    created_at: datetime


class Checks:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.runs: dict[int, CheckRun] = {}
        self.statuses: list[Status] = []
        self._suites: dict[tuple[App, str], int] = {}

    @atomic
    def create(self, app: App, sha: str, name: str, fields: Json) -> CheckRun:
        github = self.repository.github
        suite_id = self._suites.setdefault((app, sha), github.next_id())
        check = CheckRun(self.repository, github.next_id(), app, suite_id, sha, name, github.now())
        check.apply(fields)
        self.runs[check.id] = check
        check.announce("created")
        if check.conclusion:
            check.announce("completed")
        return check

    @atomic
    def report(
        self, sha: str, name: str, conclusion: str | None, *, app: str = "other-ci", summary: str = ""
    ) -> CheckRun:
        """Another system's check run; None leaves it in progress."""
        github = self.repository.github
        reporter = github.user(f"{app}[bot]").app or github.create_app(app, owner=app)
        fields = {
            "status": "in_progress",
            "conclusion": conclusion,
            "output": {"title": name, "summary": summary},
        }
        return self.create(reporter, sha, name, fields)

    @atomic
    def set_status(
        self,
        sha: str,
        context: str,
        state: str,
        *,
        description: str | None = None,
        target_url: str | None = None,
        by: str | User = "other-ci[bot]",
    ) -> Status:
        if state not in ("error", "failure", "pending", "success"):
            raise invalid("state is not included in the list")
        capped(description, 140, "description")
        github = self.repository.github
        status = Status(
            github.next_id(), sha, context, state, description, target_url, github.user(by), github.now()
        )
        self.statuses.append(status)
        self.repository.emit("status", status.creator, lambda: {"status": status})
        return status

    @atomic
    def on(self, sha: str, *, latest: bool = True) -> list[CheckRun]:
        checks = [check for check in self.runs.values() if check.sha == sha]
        return list({(check.suite_id, check.name): check for check in checks}.values()) if latest else checks

    def named(self, sha: str, name: str) -> CheckRun | None:
        return next((check for check in reversed(self.on(sha, latest=False)) if check.name == name), None)

    def latest_statuses(self, sha: str) -> list[Status]:
        return list(
            {status.context.lower(): status for status in self.statuses if status.sha == sha}.values()
        )

    def outcomes(self, sha: str) -> dict[str, str | None]:
        outcomes: dict[str, str | None] = {
            status.context: status.state for status in self.latest_statuses(sha)
        }
        return outcomes | {check.name: check.conclusion for check in self.on(sha, latest=False)}

    def unmet(self, sha: str, required: Iterable[str]) -> list[str]:
        outcomes = self.outcomes(sha)
        return [name for name in required if outcomes.get(name) not in PASSING]
