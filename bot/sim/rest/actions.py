"""Workflows, runs, jobs, logs and artifacts."""

import operator
import re
import secrets
from datetime import datetime, timedelta

from bot.sim.render import ci as render
from bot.sim.rest.routing import REPO, Call, Reply, Routes, parse_time
from bot.sim.state.actions import Artifact, Attempt, Job, Run
from bot.sim.state.base import ApiError, Json, capped, found
from bot.sim.state.traffic import Download

routes = Routes("actions")
_WORKFLOW = f"{REPO}/actions/workflows/{{workflow_id}}"
_RUN = f"{REPO}/actions/runs/{{run_id:int}}"
_JOB = f"{REPO}/actions/jobs/{{job_id:int}}"
_ARTIFACT = f"{REPO}/actions/artifacts/{{artifact_id:int}}"
_MAX_FILTERED_RUNS = 1000
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def _run(call: Call) -> Run:
    return found(next((run for run in call.repository.runs if run.id == call.params["run_id"]), None))


def _attempt(call: Call) -> Attempt:
    return found(next((a for a in _run(call).attempts if a.number == call.params["attempt_number"]), None))


def _job(call: Call) -> Job:
    job = call.repository.checks.runs.get(call.params["job_id"])
    return found(job if isinstance(job, Job) else None)


def _artifacts(call: Call, runs: list[Run]) -> list[Artifact]:
    return [a for run in reversed(runs) for a in run.artifacts if call.query.get("name", a.name) == a.name]


def _artifact(call: Call) -> Artifact:
    return found(
        next((a for a in _artifacts(call, call.repository.runs) if a.id == call.params["artifact_id"]), None)
    )


def _redirect(call: Call, content: bytes, content_type: str) -> Reply:
    if call.token is None:
        raise ApiError(403, "Must have admin rights to Repository.")
    github, key = call.github, secrets.token_hex(16)
    github.downloads[key] = Download(content, content_type, github.now() + timedelta(minutes=1))
    return Reply(status=302, headers={"location": f"{github.url}/_downloads/{key}"})


@routes(f"GET {REPO}/actions/workflows")
def list_workflows(call: Call) -> Reply:
    repository = call.repository
    return call.page(repository.workflows.all(), lambda flow: render.workflow(repository, flow), "workflows")


@routes(f"GET {_WORKFLOW}")
def get_workflow(call: Call) -> Json:
    return render.workflow(call.repository, call.repository.workflows.get(call.params["workflow_id"]))


@routes(f"POST {_WORKFLOW}/dispatches", role="write")
def dispatch(call: Call) -> Reply:
    repository, ref = call.repository, re.sub(r"^refs/(heads|tags)/", "", call.text("ref"))
    workflow, inputs = repository.workflows.get(call.params["workflow_id"]), call.body.get("inputs") or {}
    if call.github.enterprise_server and "return_run_details" in call.body:
        raise ApiError(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    if ref not in repository.branches and ref not in repository.tags:
        raise ApiError(422, f"No ref found for: {ref}")
    workflow.check_dispatch(inputs)
    run = Run(repository, workflow, repository.sha(ref), ref, "workflow_dispatch", call.user)
    run.inputs, run.title = inputs, workflow.title(inputs, run.sha)
    run.start([])
    if not call.body.get("return_run_details"):
        return Reply(status=204)
    return Reply({"workflow_run_id": run.id, "run_url": run.url, "html_url": run.html_url})


@routes(f"POST {REPO}/dispatches", "contents", role="write")
def dispatch_event(call: Call) -> Reply:
    capped(call.text("event_type"), 100, "event_type")
    call.repository.repository_dispatches.append(call.body)
    return Reply(status=204)


def _created_within(moment: datetime, span: str) -> bool:
    if ".." in span:
        first, _, last = span.partition("..")
        return _created_within(moment, f">={first}") and _created_within(moment, f"<={last}")
    sign = span[: len(span) - len(span.lstrip("<>="))]
    bound = span.removeprefix(sign)
    if "T" not in bound:
        moment = moment.replace(hour=0, minute=0, second=0)
    return bound == "*" or bool(_COMPARISONS.get(sign, operator.eq)(moment, parse_time(bound)))


def _passes_filters(run: Run, query: dict[str, str]) -> bool:
    fields = {
        "head_sha": run.sha,
        "branch": run.branch,
        "event": run.event,
        "actor": run.actor.login,
        "check_suite_id": str(run.suite_id),
    }
    return (
        all(query.get(name, value) == value for name, value in fields.items())
        and query.get("status", run.status) in (run.status, run.conclusion)
        and _created_within(run.created_at, query.get("created", "*"))
    )


def _page_of_runs(call: Call, runs: list[Run]) -> Reply:
    matching = [run for run in reversed(call.listed(runs)) if _passes_filters(run, call.query)]
    filtered = call.query.keys() - {"page", "per_page", "exclude_pull_requests"}
    reply = call.page(matching[:_MAX_FILTERED_RUNS] if filtered else matching, render.run, "workflow_runs")
    reply.body["total_count"] = len(matching)
    return reply


@routes(f"GET {REPO}/actions/runs")
def list_runs(call: Call) -> Reply:
    return _page_of_runs(call, call.repository.runs)


@routes(f"GET {_WORKFLOW}/runs")
def list_workflow_runs(call: Call) -> Reply:
    workflow = call.repository.workflows.get(call.params["workflow_id"])
    return _page_of_runs(call, [run for run in call.repository.runs if run.workflow is workflow])


@routes(f"GET {_RUN}")
def get_run(call: Call) -> Json:
    return render.run(call.fetched(_run(call)))


@routes(f"GET {_RUN}/attempts/{{attempt_number:int}}")
def get_attempt(call: Call) -> Json:
    return render.run(_run(call), _attempt(call))


@routes(f"GET {_RUN}/jobs")
def list_jobs(call: Call) -> Reply:
    run = _run(call)
    attempt, every = call.fetched(run).attempt, call.query.get("filter") == "all"
    jobs = [job for job in call.listed(run.all_jobs) if every or job.attempt == attempt]
    return call.page(jobs, render.job, "jobs")


@routes(f"GET {_RUN}/attempts/{{attempt_number:int}}/jobs")
def list_attempt_jobs(call: Call) -> Reply:
    number = _attempt(call).number
    return call.page(
        [job for job in call.listed(_run(call).all_jobs) if job.attempt == number], render.job, "jobs"
    )


@routes(f"POST {_RUN}/rerun", role="write")
def rerun(call: Call) -> Reply:
    _run(call).rerun(by=call.user)
    return Reply({}, 201)


@routes(f"POST {_RUN}/rerun-failed-jobs", role="write")
def rerun_failed(call: Call) -> Reply:
    _run(call).rerun_failed(by=call.user)
    return Reply({}, 201)


@routes(f"POST {_RUN}/cancel", role="write")
def cancel(call: Call) -> Reply:
    _run(call).ask_to_cancel()
    return Reply({}, 202)


@routes(f"POST {_RUN}/approve", role="write")
def approve(call: Call) -> Reply:
    _run(call).approve(by=call.user)
    return Reply({}, 201)


@routes(f"GET {_JOB}")
def get_job(call: Call) -> Json:
    return render.job(call.fetched(_job(call)))


@routes(f"POST {_JOB}/rerun", role="write")
def rerun_job(call: Call) -> Reply:
    job = _job(call)
    if job.attempt != job.run.attempt:
        raise ApiError(403, "Only jobs from the current attempt can be re-run")
    job.run.rerun([job.name], by=call.user)
    return Reply({}, 201)


@routes(f"GET {_JOB}/logs")
def download_log(call: Call) -> Reply:
    job = _job(call)
    if job.expired or job.started_at + render.RETENTION <= call.github.now():
        raise ApiError(410, "Gone")
    return _redirect(call, found(job.log), "text/plain")


@routes(f"GET {_RUN}/artifacts")
def list_run_artifacts(call: Call) -> Reply:
    return call.page(_artifacts(call, [_run(call)]), render.artifact, "artifacts")


@routes(f"GET {REPO}/actions/artifacts")
def list_artifacts(call: Call) -> Reply:
    return call.page(_artifacts(call, call.repository.runs), render.artifact, "artifacts")


@routes(f"GET {_ARTIFACT}")
def get_artifact(call: Call) -> Json:
    return render.artifact(_artifact(call))


@routes(f"GET {_ARTIFACT}/{{archive_format}}")
def download_artifact(call: Call) -> Reply:
    artifact = _artifact(call)
    if render.artifact(artifact)["expired"]:
        raise ApiError(410, "Artifact has expired")
    return _redirect(call, artifact.archive, "application/zip")
