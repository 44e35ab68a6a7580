"""Refuses a request's body unless its keys, and the kinds of their values, are those that GitHub takes."""

from bot.sim.rest.routing import REPO, Call, Route
from bot.sim.state.base import ApiError

_RERUN = "enable_debug_logging"
_CHECK = "actions completed_at conclusion details_url external_id name output started_at status"
_ISSUE = "assignee assignees body issue_field_values labels milestone title type"
_RELEASE = "body discussion_category_name draft make_latest name prerelease tag_name target_commitish"

PERMITTED_KEYS = {
    (method, f"{REPO}/{path}"): set(keys.split())
    for method, path, keys in (
        ("POST", "labels", "color description name"),
        ("POST", "issues", f"{_ISSUE} parent_issue_id"),
        ("PATCH", "issues/{issue_number}", f"{_ISSUE} duplicate_issue_id state state_reason"),
        ("POST", "issues/{issue_number}/labels", "labels"),
        ("PUT", "issues/{issue_number}/labels", "labels"),
        ("POST", "issues/{issue_number}/comments", "body"),
        ("PATCH", "issues/comments/{comment_id}", "body"),
        ("POST", "issues/comments/{comment_id}/reactions", "content"),
        ("POST", "pulls", "base body draft head head_repo issue maintainer_can_modify title"),
        ("PATCH", "pulls/{pull_number}", "base body maintainer_can_modify state title"),
        ("POST", "pulls/{pull_number}/reviews", "body comments commit_id event"),
        ("PUT", "pulls/{pull_number}/merge", "commit_message commit_title merge_method sha"),
        ("POST", "actions/workflows/{workflow_id}/dispatches", "inputs ref return_run_details"),
        ("POST", "dispatches", "client_payload event_type"),
        ("POST", "actions/runs/{run_id}/rerun", _RERUN),
        ("POST", "actions/runs/{run_id}/rerun-failed-jobs", _RERUN),
        ("POST", "actions/jobs/{job_id}/rerun", f"{_RERUN} enable_debugger"),
        ("POST", "check-runs", f"{_CHECK} head_sha"),
        ("PATCH", "check-runs/{check_run_id}", _CHECK),
        ("POST", "statuses/{sha}", "context description state target_url"),
        ("POST", "releases", f"{_RELEASE} generate_release_notes"),
        ("PATCH", "releases/{release_id}", _RELEASE),
        ("POST", "git/refs", "ref sha"),
        ("PATCH", "git/refs/{ref}", "force sha"),
    )
}
_KINDS: dict[str, type] = {
    **dict.fromkeys(("base", "body", "commit_message", "commit_title", "details_url", "name", "sha"), str),
    **dict.fromkeys(("draft", "force", "maintainer_can_modify", "return_run_details"), bool),
    **dict.fromkeys(("client_payload", "inputs", "output"), dict),
    "labels": list,
}
_CHOICES = {
    "make_latest": ("true", "false", "legacy"),
    "merge_method": ("merge", "squash", "rebase"),
    "state_reason": ("completed", "not_planned", "duplicate", "reopened"),
    "status": ("queued", "in_progress", "completed"),
}
_MAX_PAYLOAD_KEYS = 10


def check(call: Call, route: Route) -> None:
    permitted = PERMITTED_KEYS.get((route.method, route.template))
    if permitted is None:
        return
    for key, value in call.body.items():
        if key not in permitted:
            raise _refused(f'"{key}" is not a permitted key.')
        if value is not None and not isinstance(value, _KINDS.get(key, object)):
            raise _refused(f"For 'properties/{key}', {value!r} is not a {_KINDS[key].__name__}.")
        if value is not None and value not in _CHOICES.get(key, (value,)):
            raise _refused(f"{value} is not a member of {list(_CHOICES[key])}.")
    if (output := call.body.get("output")) and "summary" not in output:
        raise _refused('"summary" wasn\'t supplied.')
    if len(call.body.get("client_payload") or ()) > _MAX_PAYLOAD_KEYS:
        raise _refused(f"No more than {_MAX_PAYLOAD_KEYS} properties are allowed.")


def _refused(reason: str) -> ApiError:
    return ApiError(422, f"Invalid request.\n\n{reason}")
