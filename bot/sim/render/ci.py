"""Workflows, runs, jobs, artifacts, checks and statuses."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from bot.sim.render import commits
from bot.sim.render.accounts import app, identity, node_id, repository, time, user
from bot.sim.state.base import Json

if TYPE_CHECKING:
    from bot.sim.state.accounts import App
    from bot.sim.state.actions import Artifact, Attempt, Job, Run
    from bot.sim.state.checks import CheckRun, Status
    from bot.sim.state.repository import Repository
    from bot.sim.state.workflows import Workflow

RETENTION = timedelta(days=90)


def _pulls_at(repo: Repository, sha: str) -> list[Json]:
    """As on GitHub, a fork's pull request is never listed."""
    where = {"id": repo.id, "url": repo.url, "name": repo.name}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": f"{repo.url}/pulls/{pull.number}",
            "head": {"ref": pull.branch, "sha": pull.head_sha, "repo": where},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": where},
        }
        for pull in repo.pulls
        if pull.head_sha == sha and pull.state == "open" and not pull.from_fork
    ]


def workflow(repo: Repository, flow: Workflow) -> Json:
    return {
        **identity("W", flow.id),
        **dict.fromkeys(("created_at", "updated_at"), time(repo.created_at)),
        "name": flow.name,
        "path": flow.path,
        "state": "active",
        "url": f"{repo.url}/actions/workflows/{flow.id}",
        "html_url": f"{repo.html_url}/blob/{repo.default_branch}/{flow.path}",
        "badge_url": f"{repo.html_url}/workflows/{flow.id}/badge.svg",
    }


def run(started: Run, attempt: Attempt | None = None) -> Json:
    repo, attempt = started.repository, attempt or started.attempts[-1]
    return {
        **identity("WFR", started.id),
        **{
            f"{link}_url": f"{started.url}/{link}"
            for link in ("jobs", "logs", "artifacts", "cancel", "rerun")
        },
        "name": started.name,
        "path": started.workflow.path,
        "workflow_id": started.workflow.id,
        "workflow_url": f"{repo.url}/actions/workflows/{started.workflow.id}",
        "display_title": started.title,
        "run_number": started.number,
        "run_attempt": attempt.number,
        "event": started.event,
        "status": attempt.status,
        "conclusion": attempt.conclusion,
        "head_branch": started.branch,
        "head_sha": started.sha,
        "head_commit": commits.simple_commit(repo.objects.commit(started.sha)),
        "pull_requests": _pulls_at(repo, started.sha),
        "actor": user(repo.github, started.actor),
        "triggering_actor": user(repo.github, attempt.actor),
        "created_at": time(started.created_at),
        "run_started_at": time(attempt.started_at),
        "updated_at": time(attempt.updated_at),
        "url": started.url,
        "html_url": started.html_url,
        "previous_attempt_url": f"{started.url}/attempts/{attempt.number - 1}"
        if attempt.number > 1
        else None,
        "check_suite_id": started.suite_id,
        "check_suite_node_id": node_id("CS", started.suite_id),
        "check_suite_url": f"{repo.url}/check-suites/{started.suite_id}",
        "repository": repository(repo),
        "head_repository": repository(started.head_repository),
    }


def _progress(check: CheckRun) -> Json:
    return {
        **identity("CR", check.id),
        "name": check.name,
        "head_sha": check.sha,
        "status": check.status,
        "conclusion": check.conclusion,
        "started_at": time(check.started_at),
        "completed_at": time(check.completed_at),
        "html_url": check.html_url,
    }


def job(work: Job) -> Json:
    repo, assigned = work.repository, work.status != "queued"
    times = {"started_at": time(work.started_at), "completed_at": time(work.completed_at)}
    return {
        **_progress(work),
        "run_id": work.run.id,
        "run_url": work.run.url,
        "run_attempt": work.attempt,
        "workflow_name": work.run.name,
        "head_branch": work.run.branch,
        "url": f"{repo.url}/actions/jobs/{work.id}",
        "check_run_url": f"{repo.url}/check-runs/{work.id}",
        "created_at": time(work.run.attempts[work.attempt - 1].started_at),
        "labels": list(work.labels),
        "runner_id": 1 if assigned else None,
        "runner_name": work.runner if assigned else None,
        "runner_group_id": 1 if assigned else None,
        "runner_group_name": "Default" if assigned else None,
        "steps": [
            {"name": name, "number": number, "status": "completed", "conclusion": conclusion, **times}
            for number, (name, conclusion) in enumerate(work.steps, 1)
        ],
    }


def artifact(upload: Artifact) -> Json:
    source, repo = upload.run, upload.run.repository
    url = f"{repo.url}/actions/artifacts/{upload.id}"
    return {
        **identity("AR", upload.id),
        **dict.fromkeys(("created_at", "updated_at"), time(upload.created_at)),
        "name": upload.name,
        "size_in_bytes": len(upload.archive),
        "url": url,
        "archive_download_url": f"{url}/zip",
        "expired": upload.expired or upload.created_at + RETENTION <= repo.github.now(),
        "expires_at": time(upload.created_at + RETENTION),
        "workflow_run": {
            "id": source.id,
            "repository_id": repo.id,
            "head_repository_id": source.head_repository.id,
            "head_branch": source.branch,
            "head_sha": source.sha,
        },
    }


def check_run(check: CheckRun) -> Json:
    repo = check.repository
    url = f"{repo.url}/check-runs/{check.id}"
    return {
        **_progress(check),
        "url": url,
        "details_url": check.details_url or check.html_url,
        "external_id": check.external_id,
        "check_suite": {"id": check.suite_id},
        "app": app(repo.github, check.app),
        "pull_requests": _pulls_at(repo, check.sha),
        "output": {
            **{key: check.output.get(key) for key in ("title", "summary", "text")},
            "annotations_count": len(check.annotations),
            "annotations_url": f"{url}/annotations",
        },
    }


def annotation(check: CheckRun, given: Json) -> Json:
    optional = dict.fromkeys(("start_column", "end_column", "title", "raw_details"))
    return optional | given | {"blob_href": f"{check.repository.html_url}/blob/{check.sha}/{given['path']}"}


def check_suite(repo: Repository, suite_id: int, owner: App, sha: str, progress: Json) -> Json:
    url = f"{repo.url}/check-suites/{suite_id}"
    return {
        **identity("CS", suite_id),
        **dict.fromkeys(("created_at", "updated_at"), time(repo.objects.commit(sha).committer.date)),
        **progress,
        "head_sha": sha,
        "before": None,
        "after": sha,
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "latest_check_runs_count": sum(check.suite_id == suite_id for check in repo.checks.on(sha)),
        "app": app(repo.github, owner),
        "head_commit": commits.simple_commit(repo.objects.commit(sha)),
        "pull_requests": _pulls_at(repo, sha),
        "repository": repository(repo),
    }


def _status_fields(reported: Status) -> Json:
    return {
        **dict.fromkeys(("created_at", "updated_at"), time(reported.created_at)),
        "id": reported.id,
        "state": reported.state,
        "context": reported.context,
        "description": reported.description,
        "target_url": reported.target_url,
        "avatar_url": None,
    }


def status(repo: Repository, reported: Status) -> Json:
    return {
        **_status_fields(reported),
        "node_id": node_id("SC", reported.id),
        "url": f"{repo.url}/statuses/{reported.sha}",
        "creator": user(repo.github, reported.creator),
    }


def status_event(repo: Repository, reported: Status) -> Json:
    tips = [name for name, sha in repo.branches.items() if sha == reported.sha]
    tip = {"sha": reported.sha, "url": f"{repo.url}/commits/{reported.sha}"}
    return {
        **_status_fields(reported),
        "sha": reported.sha,
        "name": repo.full_name,
        "commit": commits.commit(repo, repo.objects.commit(reported.sha)),
        "branches": [
            {"name": name, "commit": tip, "protected": bool(repo.protection(name))} for name in tips
        ],
    }
