"""Check runs and commit statuses: other systems', and our own."""

from bot.github.actions import moment_in
from bot.github.api import Api, segment
from bot.github.errors import GitHubError
from bot.github.events import EventKind
from bot.github.payloads import Json
from bot.model.causes import Cause, Explanation
from bot.model.ci import PASSING, CheckReport, CheckRun, Job, Source

_STATES = {"success": "success", "failure": "failure", "error": "failure"}


class Checks:
    def __init__(self, api: Api) -> None:
        self._api = api

    def runs(self, sha: str) -> list[CheckRun]:
        """Every one, also those that were rerun."""
        listed = self._api.pages(f"commits/{segment(sha)}/check-runs", "check_runs", filter="all")
        return [parse_check_run(data) for data in listed]

    def runs_if_allowed(self, sha: str) -> list[CheckRun] | None:
        """None if the credentials may not list them. No fine-grained token can be given that permission."""
        try:
            return self.runs(sha)
        except GitHubError as error:
            if error.status != 403:
                raise
            return None

    def statuses(self, sha: str) -> list[Job]:
        """The latest of each context."""
        listed = self._api.pages(f"commits/{segment(sha)}/status", "statuses")
        return [parse_status({**data, "sha": sha}) for data in listed]

    def put(self, sha: str, report: CheckReport) -> int | None:
        """Makes our check run of this name say `report`, and returns its id. Only an App may do this."""
        me = self._api.connection.credentials.login
        named = self._api.pages(f"commits/{segment(sha)}/check-runs", "check_runs", check_name=report.name)
        own = (data for data in named if f"{(data.get('app') or {}).get('slug')}[bot]" == me)
        existing = max(own, key=lambda data: data["id"], default=None)
        if existing is None:
            return self.create(sha, report)
        output = existing.get("output") or {}
        said = (output.get("title"), output.get("summary"), existing.get("conclusion"))
        if said == (report.title, report.summary, report.conclusion):
            return int(existing["id"])
        return self.replace(sha, report, existing["id"], finished=existing["status"] == "completed")

    def create(self, sha: str, report: CheckReport) -> int | None:
        created = self._api.write("POST", "check-runs", {"head_sha": sha, **_body(report)})
        return created["id"] if created else None

    def replace(self, sha: str, report: CheckReport, check_id: int, *, finished: bool) -> int | None:
        """Like `put`, without the read, for a caller that knows the present check run."""
        if finished and report.conclusion is None:
            return self.create(sha, report)  # A finished check run keeps its conclusion.
        self._api.write("PATCH", f"check-runs/{check_id}", _body(report))
        return check_id

    def set_status(self, sha: str, report: CheckReport) -> None:
        """`report` as a commit status, which a personal token may write."""
        passed = report.conclusion in PASSING
        state = "pending" if report.conclusion is None else "success" if passed else "failure"
        body = {"state": state, "context": report.name, "description": report.title[:140]}
        link = {"target_url": report.details_url} if report.details_url else {}
        self._api.write("POST", f"statuses/{segment(sha)}", body | link)


def parse_check_run(data: Json) -> CheckRun:
    app = (data.get("app") or {}).get("slug") or ""
    check = Job(
        id=data["id"],
        workflow="",
        name=data["name"],
        sha=data["head_sha"],
        status=data.get("status") or "queued",
        conclusion=data.get("conclusion"),
        source=Source.CHECK,
        html_url=data.get("html_url") or data.get("details_url"),
        runner=app,
        started_at=moment_in(data, "started_at"),
        completed_at=moment_in(data, "completed_at"),
        explanation=_saying((data.get("output") or {}).get("title")),
    )
    suite_id, app_id = ((data.get(key) or {}).get("id") for key in ("check_suite", "app"))
    return CheckRun(check, suite_id, by_actions=app == "github-actions", app_id=app_id)


def parse_status(data: Json) -> Job:
    conclusion = _STATES.get(data["state"])
    return Job(
        id=data["id"],
        workflow="",
        name=data["context"],
        sha=data["sha"],
        status="completed" if conclusion else "in_progress",
        conclusion=conclusion,
        source=Source.STATUS,
        html_url=data.get("target_url"),
        completed_at=moment_in(data, "updated_at") if conclusion else None,
        explanation=_saying(data.get("description")),
    )


def _saying(description: str | None) -> Explanation | None:
    """Another system's own words are worth showing, and prove nothing."""
    if not description:
        return None
    return Explanation((Cause(0, description[:500], signature="", kind="check", specific=False),))


def _body(report: CheckReport) -> Json:
    body: Json = {
        "name": report.name,
        "status": "completed" if report.conclusion else "in_progress",
        "conclusion": report.conclusion,
        "details_url": report.details_url,
        "output": {"title": report.title, "summary": report.summary},
    }
    return {key: value for key, value in body.items() if value is not None}


CHECK_RUN = EventKind("check_run", lambda data: parse_check_run(data["check_run"]))
STATUS = EventKind("status", parse_status)
