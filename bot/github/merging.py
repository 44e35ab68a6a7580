"""Merging, branch protection, and how two commits relate."""

from collections.abc import Mapping
from datetime import datetime

from bot.github.api import Api, segment
from bot.github.lag import PRESENT
from bot.github.payloads import moment


class Merging:
    def __init__(self, api: Api) -> None:
        self._api = api

    def merge(self, number: int, sha: str, method: str, title: str, message: str) -> str | None:
        """The commit that landed; None in shadow mode. GitHub answers 409 unless `sha` is still the head."""
        body = {"sha": sha, "merge_method": method, "commit_title": title, "commit_message": message}
        with self._api.own_writes.making({f"merged/{number}": PRESENT}):
            answer = self._api.write("PUT", f"pulls/{number}/merge", body)
        return answer["sha"] if answer else None

    def opened_at(self, number: int) -> datetime:
        return moment(self._api.get(f"pulls/{number}")["created_at"])

    def is_protected(self, branch: str) -> bool:
        return bool((self._api.find(f"branches/{segment(branch, slashes=True)}") or {}).get("protected"))

    def tips_forced_away(self, branch: str, limit: int) -> list[str]:
        """Where the branch was before each of its latest forced pushes. Older servers keep no such record."""
        found = self._api.find(
            "activity", ref=f"refs/heads/{branch}", activity_type="force_push", per_page=limit
        )
        return [activity["before"] for activity in found or ()]

    def dispatch_event(self, event: str, payload: Mapping[str, object]) -> None:
        """Starts the workflows that listen for this `repository_dispatch`."""
        self._api.write("POST", "dispatches", {"event_type": event, "client_payload": dict(payload)})

    def lag(self, sha: str, tip: str) -> tuple[int, int]:
        """How many commits `tip` has that `sha` lacks, and the other way round."""
        comparison = self._api.get(f"compare/{segment(sha)}...{segment(tip)}", per_page=1)
        return comparison["ahead_by"], comparison["behind_by"]
