"""An App's view of itself, and who is calling."""

import secrets
from datetime import timedelta

from bot.sim.render import accounts as render
from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.accounts import Installation
from bot.sim.state.base import ApiError, Json, found
from bot.sim.state.webhooks import Delivery

routes = Routes("jwt")
_DELIVERIES_KEPT = timedelta(days=3)


def _installations(call: Call) -> list[Installation]:
    return [installation for installation in call.github.installations if installation.app is call.app]


def _installation(call: Call) -> Installation:
    return found(next((i for i in _installations(call) if i.id == call.params["installation_id"]), None))


@routes("GET /app")
def get_app(call: Call) -> Json:
    return render.app(call.github, found(call.app)) | {"installations_count": len(_installations(call))}


@routes("GET /app/installations")
def list_installations(call: Call) -> Reply:
    return call.page(
        _installations(call), lambda installation: render.installation(call.github, installation)
    )


@routes("GET /app/installations/{installation_id:int}")
def get_installation(call: Call) -> Json:
    return render.installation(call.github, _installation(call))


@routes(f"GET {REPO}/installation")
def get_repository_installation(call: Call) -> Json:
    installation = call.repository.installation
    return render.installation(
        call.github, found(installation if installation in _installations(call) else None)
    )


@routes("POST /app/installations/{installation_id:int}/access_tokens")
def create_token(call: Call) -> Reply:
    installation = _installation(call)
    token = call.github.installation_token(installation)
    granted = {"permissions": dict(installation.app.permissions), "repository_selection": "selected"}
    return Reply({"token": token.value, "expires_at": render.time(token.expires_at), **granted}, 201)


@routes("GET /installation/repositories", "metadata")
def list_installed_repositories(call: Call) -> Reply:
    if call.token is None or call.token.installation is None:
        raise ApiError(403, "You must authenticate with an installation access token.")
    installed = [r for r in call.github.repositories.values() if r.installation is call.token.installation]
    return call.page(installed, render.repository, "repositories")


@routes("GET /app/hook/config")
def get_hook(call: Call) -> Json:
    url = found(call.app).manifest.get("hook_attributes", {}).get("url") or call.github.webhooks.url
    return {
        "content_type": "json",
        "insecure_ssl": "0",
        "secret": "********",
        **({"url": url} if url else {}),
    }


def _deliveries(call: Call) -> list[Delivery]:
    oldest = call.github.now() - _DELIVERIES_KEPT
    return [delivery for delivery in reversed(call.github.webhooks.deliveries) if delivery.at >= oldest]


def _delivery(call: Call) -> Delivery:
    return found(next((d for d in _deliveries(call) if d.id == call.params["delivery_id"]), None))


def _show_delivery(delivery: Delivery) -> Json:
    event = delivery.event
    failure = f"Invalid HTTP Response: {delivery.status}" if delivery.status else "failed to connect to host"
    return {
        "id": delivery.id,
        "guid": event.guid,
        "delivered_at": render.time(delivery.at),
        "redelivery": delivery.redelivery,
        "duration": round(delivery.seconds, 2),
        "status": "OK" if 200 <= delivery.status < 300 else failure,
        "status_code": delivery.status,
        "event": event.name,
        "action": event.action,
        "installation_id": event.payload.get("installation", {}).get("id"),
        "repository_id": event.payload.get("repository", {}).get("id"),
    }


@routes("GET /app/hook/deliveries")
def list_deliveries(call: Call) -> Reply:
    size, cursor = min(call.count("per_page", 30), 100), call.count("cursor", 0)
    rest = [delivery for delivery in _deliveries(call) if not cursor or delivery.id <= cursor]
    if wanted := call.query.get("status"):
        rest = [delivery for delivery in rest if (200 <= delivery.status < 400) == (wanted == "success")]
    headers = {"link": call.link("next", cursor=str(rest[size].id))} if len(rest) > size else {}
    return Reply([_show_delivery(delivery) for delivery in rest[:size]], headers=headers)


@routes("GET /app/hook/deliveries/{delivery_id:int}")
def get_delivery(call: Call) -> Json:
    delivery = _delivery(call)
    sent = {"headers": call.github.webhooks.signed(delivery.event)[1], "payload": delivery.event.payload}
    return _show_delivery(delivery) | {"request": sent, "response": {"headers": None, "payload": None}}


@routes("POST /app/hook/deliveries/{delivery_id:int}/attempts")
def redeliver(call: Call) -> Reply:
    call.github.webhooks.enqueue(_delivery(call).event)
    return Reply({}, 202)


@routes("POST /app-manifests/{code}/conversions", "none")
def convert_manifest(call: Call) -> Reply:
    github = call.github
    app = github.manifest_codes.pop(call.params["code"], None)
    if app is None or app.created_at + timedelta(hours=1) < github.now():
        raise ApiError(404, "Not Found")
    github.webhooks.secret = secrets.token_hex(20)
    credentials = {
        "client_secret": secrets.token_hex(20),
        "webhook_secret": github.webhooks.secret,
        "pem": app.private_key,
    }
    return Reply(render.app(github, app) | credentials, 201)


@routes("GET /user", "none")
def get_caller(call: Call) -> Json:
    if call.token and call.token.installation:
        raise ApiError(403, "Resource not accessible by integration")
    return render.profile(call.github, call.user)


@routes("GET /users/{username}", "none")
def get_user(call: Call) -> Json:
    return render.profile(call.github, found(call.github.users.get(call.params["username"].lower())))


@routes("GET /rate_limit", "none")
def get_rate_limit(call: Call) -> Json:
    core = call.github.limits.standing(call.payer)
    search = core | {"limit": 30, "used": 0, "remaining": 30}
    return {"rate": core, "resources": {"core": core, "search": search}}
