"""Actions policies, which say what events may start a repository's workflows."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from bot.sim.state.base import Json


def permits(policies: Iterable[Json], event: str, path: str, *, private: bool) -> bool:
    """Every active policy on events must list it. With none, a public repository blocks one event."""
    lists = [
        rule["parameters"]["allowed_events"]
        for policy in policies
        if policy["enforcement"] == "active" and _covers(policy, path)
        for rule in policy["rules"]
        if rule["type"] == "restrict_action_events"
    ]
    if not lists:
        return private or event != "pull_request_target"
    return all(event in allowed for allowed in lists)


def _covers(policy: Json, path: str) -> bool:
    paths = policy["conditions"]["workflow_path"]
    included = any(one == "~ALL" or fnmatchcase(path, one) for one in paths["include"] or ["~ALL"])
    return included and not any(fnmatchcase(path, one) for one in paths["exclude"])
