"""Whether a repository's Actions policies let `pull_request_target` start the Action, and how to allow it."""

import json
from fnmatch import fnmatchcase

from bot.action import WORKFLOW_FILE
from bot.github.client import GitHub
from bot.github.errors import GitHubError
from bot.github.payloads import Json

WORKFLOW_PATH = f".github/workflows/{WORKFLOW_FILE}"
# A policy lists every event that may start the workflow, so it must name the others too.
EVENTS = (
    "issue_comment",
    "issues",
    "pull_request_review",
    "pull_request_target",
    "push",
    "schedule",
    "workflow_dispatch",
    "workflow_run",
)
DEFAULT_POLICY = "GitHub's default for public repositories"
POLICY = {
    "name": "Lamplighter",
    "enforcement": "active",
    "conditions": {"workflow_path": {"include": [WORKFLOW_PATH], "exclude": []}},
    "rules": [{"type": "restrict_action_events", "parameters": {"allowed_events": list(EVENTS)}}],
}


def how_to_allow(repo: str) -> str:
    return (
        "Without that event the bot works, but sees a label added by hand only at the next workflow run, "
        "command or hourly sweep. An administrator can allow it, for this workflow alone, in the Actions "
        "policies of the repository's settings, or with:\n"
        f"  echo '{json.dumps(POLICY)}' | gh api repos/{repo}/actions/policies --input -"
    )


def blocked_events(github: GitHub, *, private: bool) -> dict[str, str] | None:
    """Each of the Action's events that cannot start it, with what blocks it. None if GitHub will not say."""
    try:
        listed = list(github.api.pages("actions/policies", "policies"))
        # The listing leaves out the rules.
        active = [github.api.get(f"actions/policies/{one['id']}") for one in listed if _is_active(one)]
    except GitHubError:
        return None
    allowed = {
        f"the policy {policy['name']!r} of {policy['source']}": rule.get("parameters") or {}
        for policy in filter(_covers_the_action, active)
        for rule in policy.get("rules") or ()
        if rule["type"] == "restrict_action_events"
    }
    if not allowed and not private:
        return {"pull_request_target": DEFAULT_POLICY}
    return {
        event: name
        for name, parameters in allowed.items()
        for event in EVENTS
        if event not in parameters.get("allowed_events", ())
    }


def _is_active(policy: Json) -> bool:
    return bool(policy["enforcement"] == "active")


def _covers_the_action(policy: Json) -> bool:
    paths = (policy.get("conditions") or {}).get("workflow_path") or {}

    def named(patterns: list[str]) -> bool:
        return any(one == "~ALL" or fnmatchcase(WORKFLOW_PATH, one) for one in patterns)

    return named(paths.get("include") or ["~ALL"]) and not named(paths.get("exclude") or [])
