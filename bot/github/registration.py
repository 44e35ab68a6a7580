"""What the App needs from GitHub, and the manifest flow that registers it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from bot.github.api import segment
from bot.github.payloads import Json
from bot.github.transport import Transport

PERMISSIONS: Mapping[str, str] = {
    "actions": "write",  # Logs, reruns, cancellations and dispatches.
    "checks": "write",
    "contents": "write",  # Picks, tags, merges and rebases.
    "issues": "write",
    "members": "read",  # Teams in merge rules.
    "merge_queues": "read",  # Only to hear `merge_group`.
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
    "workflows": "write",  # Pushing a commit that changes a workflow.
}
_LEVELS = ("none", "read", "write", "admin")


@dataclass(frozen=True, slots=True)
class Registration:
    app_id: int
    private_key: str
    webhook_secret: str
    html_url: str


def lacking_permissions(granted: Mapping[str, str]) -> list[str]:
    return [
        f"{name}: {level}"
        for name, level in PERMISSIONS.items()
        if granted.get(name) not in _LEVELS[_LEVELS.index(level) :]
    ]


def manifest(name: str, public_url: str, redirect_url: str, events: Iterable[str]) -> Json:
    return {
        "name": name,
        "url": public_url,
        "hook_attributes": {"url": f"{public_url}/webhook"},
        "redirect_url": redirect_url,
        "public": False,
        "default_permissions": dict(PERMISSIONS),
        "default_events": sorted(events),
    }


def registration_page(api_url: str, organisation: str | None, state: str) -> str:
    """Where a browser posts the manifest."""
    api = urlsplit(api_url)
    site = f"{api.scheme}://{api.netloc.removeprefix('api.')}"
    owner = f"/organizations/{segment(organisation)}" if organisation else ""
    return f"{site}{owner}/settings/apps/new?{urlencode({'state': state})}"


def complete_registration(transport: Transport, code: str) -> Registration:
    """Trades the code for the App's secrets. GitHub tells them only this once."""
    reply = transport.send("POST", f"/app-manifests/{segment(code)}/conversions", None)
    app = transport.check(reply, "the request for the App's secrets").json()
    return Registration(app["id"], app["pem"], app["webhook_secret"], app["html_url"])
