"""GitHub Actions: runs, jobs, logs and artifacts."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import dropwhile, islice

from bot.github.api import Api, segment
from bot.github.downloads import download
from bot.github.errors import GitHubError
from bot.github.events import EventKind
from bot.github.payloads import Json, moment
from bot.model.ci import Artifact, Job, Run
from bot.model.errors import TryLater

LOG_LIMIT = 512 * 1024 * 1024
LISTING_LAG = timedelta(seconds=60)
"""How long a dispatched run may take to show up in GitHub's list."""
_RUN_CAP = 1000
_PAGE = 100
_SMALL_PAGE = 30
_CROWDED = 500
"""With more runs than this on a commit, asking for each event takes fewer requests than reading them all."""
_LISTED_WHEN_CROWDED = {
    "push": _RUN_CAP,
    "pull_request": _RUN_CAP,
    "pull_request_target": _RUN_CAP,
    "merge_group": _RUN_CAP,
    "workflow_dispatch": _PAGE,
    "schedule": _PAGE,
}


class Actions:
    def __init__(self, api: Api) -> None:
        self._api = api

    def run(self, run_id: int) -> Run:
        run = self._named(self._api.get(f"actions/runs/{run_id}"))
        self._api.own_writes.confirm({f"attempt/{run.id}": str(run.attempt)})
        return run

    def attempt(self, run_id: int, number: int) -> Run:
        """The run as it was in an earlier attempt."""
        return self._named(self._api.get(f"actions/runs/{run_id}/attempts/{number}"))

    def runs(self, *, workflow: str | None = None, limit: int = _RUN_CAP, **filters: str) -> list[Run]:
        """Newest first. `workflow` is a file's name. Filters are such as `head_sha` and `branch`."""
        path = f"actions/workflows/{segment(workflow)}/runs" if workflow else "actions/runs"
        return [
            self._named(data) for data in islice(self._api.pages(path, "workflow_runs", **filters), limit)
        ]

    def runs_on(self, sha: str, required: Iterable[str] = ()) -> list[Run]:
        """A commit's runs, newest first. Of a crowded one, its CI and the `required` workflows' latest.

        Runs of comments, schedules and other runs pile up on trunk's tip, and GitHub lists only 1,000.
        """
        first = self._api.get("actions/runs", per_page=_PAGE, head_sha=sha)
        runs = [self._named(data) for data in first["workflow_runs"]]
        if first["total_count"] <= len(runs):
            return runs
        if first["total_count"] <= _CROWDED:
            return self.runs(head_sha=sha)
        for event, limit in _LISTED_WHEN_CROWDED.items():
            runs += self.runs(head_sha=sha, event=event, limit=limit)
        wanted = {name.casefold() for name in required}
        for path, name in self.workflow_names.items() if wanted else ():
            file = path.rpartition("/")[2]
            if wanted & {name.casefold(), path.casefold(), file.casefold()}:
                runs += self.runs(workflow=file, head_sha=sha, limit=_PAGE)
        return sorted({run.id: run for run in runs}.values(), key=lambda run: -run.id)

    @cached_property
    def workflow_names(self) -> dict[str, str]:
        """By path."""
        return {data["path"]: data["name"] for data in self._api.pages("actions/workflows", "workflows")}

    def in_use(self, event: str | None = None) -> bool:
        """Whether the repository has ever run a workflow, or one for `event`."""
        return bool((self._api.find("actions/runs", per_page=1, event=event) or {}).get("workflow_runs"))

    def jobs(self, run: Run) -> list[Job]:
        """Those of every attempt."""
        path = f"actions/runs/{run.id}/jobs"
        try:
            listed = list(self._api.pages(path, "jobs", filter="all"))
        except TryLater as fault:
            if fault.after is not None:
                raise
            # For some runs a full page gets 502 however often it is asked for.
            listed = list(self._api.pages(path, "jobs", filter="all", per_page=_SMALL_PAGE))
        return [replace(parse_job(data), workflow=run.workflow) for data in listed]

    def annotations(self, job_id: int) -> list[str]:
        """What GitHub and the job's steps have remarked on it. A job is a check run with the same id."""
        return [data.get("message") or "" for data in self._api.pages(f"check-runs/{job_id}/annotations")]

    def log(self, job_id: int) -> Iterator[bytes]:
        """While it is read, raises `NotFound` if there is none and `TooLarge` past the limit."""
        return download(self._api, f"actions/jobs/{job_id}/logs", LOG_LIMIT)

    def artifacts(self, run_id: int) -> list[Artifact]:
        return [
            Artifact(
                data["id"],
                data["name"],
                data["size_in_bytes"],
                data["expired"],
                moment_in(data, "created_at"),
            )
            for data in self._api.pages(f"actions/runs/{run_id}/artifacts", "artifacts")
        ]

    def artifact(self, artifact_id: int, limit: int) -> bytes:
        """The zip file. Raises `NotFound` once it has expired, and `TooLarge` past `limit` bytes."""
        return b"".join(download(self._api, f"actions/artifacts/{artifact_id}/zip", limit))

    def rerunning(self, run: Run) -> AbstractContextManager[None]:
        """Surrounds a rerun, so that `run` does not take the attempt before it for the latest."""
        return self._api.own_writes.making({f"attempt/{run.id}": str(run.attempt + 1)})

    def rerun_failed(self, run_id: int) -> None:
        """Reruns a finished run's failed and cancelled jobs, and those that need them."""
        self._api.write("POST", f"actions/runs/{run_id}/rerun-failed-jobs")

    def rerun_job(self, job_id: int) -> None:
        self._api.write("POST", f"actions/jobs/{job_id}/rerun")

    def rerun(self, run_id: int) -> None:
        self._api.write("POST", f"actions/runs/{run_id}/rerun")

    def cancel(self, run_id: int) -> None:
        self._api.write("POST", f"actions/runs/{run_id}/cancel")

    def dispatch(self, workflow: str, ref: str, inputs: Mapping[str, str]) -> int | None:
        """The new run's id, if GitHub tells it. `ref` is a branch or a tag. Not safe to repeat."""
        path, body = f"actions/workflows/{segment(workflow)}/dispatches", {"ref": ref, "inputs": dict(inputs)}
        try:
            answer = self._api.write("POST", path, body | {"return_run_details": True})
        except GitHubError as error:
            # Enterprise Server 3.19 refuses the key, and has then started nothing.
            if "return_run_details" not in error.message:
                raise
            answer = self._api.write("POST", path, body)
        return answer["workflow_run_id"] if answer else None

    def _named(self, data: Json) -> Run:
        """With `run-name`, a run's name is its title, and only the workflow itself has the real one."""
        run = parse_run(data)
        if run.workflow != run.title:
            return run
        return replace(run, workflow=self.workflow_names.get(run.path, run.workflow))


def _run_event(data: Json) -> Run:
    run = parse_run(data["workflow_run"])
    return replace(run, workflow=(data.get("workflow") or {}).get("name") or run.workflow)


def parse_run(data: Json) -> Run:
    path = data.get("path") or ""
    return Run(
        id=data["id"],
        workflow=data.get("name") or path,
        path=path,
        sha=data["head_sha"],
        branch=data.get("head_branch"),
        event=data["event"],
        attempt=data.get("run_attempt") or 1,
        status=data.get("status") or "queued",
        conclusion=data.get("conclusion"),
        html_url=data["html_url"],
        created_at=moment(data["created_at"]),
        updated_at=moment(data["updated_at"]),
        started_at=moment_in(data, "run_started_at"),
        head_repo=(data.get("head_repository") or {}).get("full_name"),
        title=data.get("display_title") or "",
        actor=(data.get("actor") or {}).get("login"),
        triggering_actor=(data.get("triggering_actor") or {}).get("login"),
        check_suite_id=data.get("check_suite_id"),
        pulls=tuple(pull["number"] for pull in data.get("pull_requests") or () if pull),
    )


def parse_job(data: Json) -> Job:
    steps = data.get("steps") or ()
    stopped = [step["name"] for step in steps if step.get("conclusion") == "failure"] or [
        step["name"] for step in steps if step.get("conclusion") in ("cancelled", "timed_out")
    ]
    after = dropwhile(lambda step: step["name"] != stopped[0], steps) if stopped else steps
    return Job(
        id=int(data["id"]),
        workflow=data.get("workflow_name") or "",
        name=data["name"],
        sha=data["head_sha"],
        status=data["status"],
        conclusion=data.get("conclusion"),
        attempt=data.get("run_attempt") or 1,
        run_id=int(data["run_id"]),
        html_url=data.get("html_url"),
        runner=data.get("runner_name") or None,
        failed_step=next(iter(stopped), None),
        skipped_steps=tuple(step["name"] for step in after if step.get("conclusion") == "skipped"),
        created_at=moment_in(data, "created_at"),
        started_at=moment_in(data, "started_at"),
        completed_at=moment_in(data, "completed_at"),
    )


def moment_in(data: Json, key: str) -> datetime | None:
    return moment(data[key]) if data.get(key) else None


WORKFLOW_RUN = EventKind("workflow_run", _run_event)
WORKFLOW_JOB = EventKind("workflow_job", lambda data: parse_job(data["workflow_job"]))
