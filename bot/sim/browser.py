"""GitHub beyond its API: the storage host for downloads, and the form that registers an App."""

import json
import re
import secrets
from urllib.parse import parse_qsl, urlencode

from bot.sim.rest.routing import Call, Reply, Routes
from bot.sim.state.base import ApiError, found, invalid

routes = Routes()


@routes("GET /_downloads/{key}")
def download(call: Call) -> Reply:
    if "authorization" in call.request.headers:
        raise ApiError(400, "The storage host must not be sent a GitHub token.")
    stored = found(call.github.downloads.get(call.params["key"]))
    if stored.expires_at <= call.github.now():
        raise ApiError(403, "The signed URL has expired.")
    return Reply(stored.content, headers={"content-type": stored.content_type})


@routes("POST /settings/apps/new")
@routes("POST /organizations/{org}/settings/apps/new")
def register_app(call: Call) -> Reply:
    """The manifest flow, as if the person had pressed "Create GitHub App" at once."""
    form = call.query | dict(parse_qsl(str(call.request.body)))
    try:
        manifest = json.loads(form["manifest"])
        back = manifest["redirect_url"]
    except (KeyError, TypeError, ValueError):
        raise invalid("The manifest must be JSON with a redirect_url") from None
    if "url" not in manifest or "url" not in manifest.get("hook_attributes", manifest):
        raise invalid('"url" wasn\'t supplied')
    slug = re.sub(r"[^a-z0-9]+", "-", manifest.get("name", "app").lower()).strip("-")
    app = call.github.create_app(slug, owner=call.params.get("org", "maintainer"))
    app.manifest = manifest
    app.permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
    app.events = manifest.get("default_events", [])
    code = secrets.token_hex(20)
    call.github.manifest_codes[code] = app
    query = urlencode({"code": code} | ({"state": form["state"]} if "state" in form else {}))
    return Reply(status=302, headers={"location": f"{back}{'&' if '?' in back else '?'}{query}"})
