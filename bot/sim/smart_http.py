"""Git's smart HTTP: `git http-backend` behind GitHub's credentials and push rules."""

import base64
import gzip
import io
import re
import shlex
import subprocess
from urllib.parse import urlencode

from bot.sim.rest.gateway import live_token
from bot.sim.rest.routing import Call, Reply
from bot.sim.state.base import LOCK, ZERO_SHA, ApiError, found
from bot.sim.state.objects import GIT_ENVIRONMENT
from bot.sim.state.repository import Repository

PATH = re.compile(
    r"/(?P<owner>[^/]+)/(?P<repo>[^/]+?)(?:\.git)?/(?P<service>info/refs|git-(?:upload|receive)-pack)"
)
_MAX_ANNOUNCED_TAGS = 3


def serve(call: Call, body: bytes) -> Reply:
    service = call.params["service"]
    if call.request.headers.get("content-encoding") == "gzip":
        body = gzip.decompress(body)
    with LOCK:
        repository = _admit(call, pushing="git-receive-pack" in (service, call.query.get("service")))
        if service == "git-receive-pack":
            return _receive(call, repository, body)
    return _backend(call, repository, body, {})


def _admit(call: Call, *, pushing: bool) -> Repository:
    scheme, _, credential = call.request.headers.get("authorization", "").partition(" ")
    challenge = ApiError(
        401, "Invalid username or token.", headers={"www-authenticate": 'Basic realm="GitHub"'}
    )
    if scheme.lower() == "basic":
        try:
            name, _, password = base64.b64decode(credential).decode().partition(":")
            call.token = live_token(call.github, password or name)
        except (ApiError, ValueError):
            raise challenge from None
        call.request.actor = call.token.user.login
    known = call.github.repositories.get(f"{call.params['owner']}/{call.params['repo']}".lower())
    if call.token is None and (scheme or pushing or known is None or known.private):
        raise challenge
    repository = call.repository
    if pushing:
        user = call.user
        may_write = repository.allows(user, "write") or repository.branches_open_to(user)
        if not (may_write and found(call.token).grants("contents", "write")):
            raise ApiError(403, f"Permission to {repository.full_name}.git denied to {user.login}.")
    return repository


def _receive(call: Call, repository: Repository, body: bytes) -> Reply:
    updates, pack = _parse_push(body)
    if pack:
        # The rules look at the pushed commits, so those must be readable first.
        repository.objects.git("unpack-objects", "-q", stdin=pack)
    refusals = {}
    for ref, sha in updates.items():
        try:
            may_edit_workflows = found(call.token).grants("workflows", "write")
            repository.check_push(ref, sha, call.user, may_edit_workflows=may_edit_workflows)
        except ApiError as error:
            refusals[ref] = error.message
    reply = _backend(call, repository, body, _refusing_hook(repository, refusals) if refusals else {})
    moved = {
        ref: sha
        for ref, sha in updates.items()
        if ref not in refusals and repository.refs.on_disk(ref) == sha
    }
    many_tags = sum(ref.startswith("refs/tags/") for ref in moved) > _MAX_ANNOUNCED_TAGS
    for ref, sha in moved.items():
        repository.move(ref, sha, call.user, announce=not (many_tags and ref.startswith("refs/tags/")))
    return reply


def _parse_push(body: bytes) -> tuple[dict[str, str | None], bytes]:
    """The refs that a push wants to set or delete, and its pack."""
    stream, updates = io.BytesIO(body), {}
    while length := int(stream.read(4) or b"0", 16):
        words = stream.read(length - 4).partition(b"\0")[0].decode().split()
        if len(words) == 3:
            updates[words[2]] = None if words[1] == ZERO_SHA else words[1]
    return updates, stream.read()


def _refusing_hook(repository: Repository, refusals: dict[str, str]) -> dict[str, str]:
    """Settings under which git itself declines these refs, so that the client sees a true rejection."""
    hook = repository.path / "refusals" / "update"
    hook.parent.mkdir(exist_ok=True)
    cases = "".join(
        f"{shlex.quote(ref)}) echo {shlex.quote(f'error: {why}')} >&2; exit 1;;\n"
        for ref, why in refusals.items()
    )
    hook.write_text(f'#!/bin/sh\ncase "$1" in\n{cases}esac\n')
    hook.chmod(0o755)
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(hook.parent),
    }


def _backend(call: Call, repository: Repository, body: bytes, settings: dict[str, str]) -> Reply:
    request = call.request
    environment = {
        **GIT_ENVIRONMENT,
        **settings,
        "GIT_PROJECT_ROOT": str(repository.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": f"/{call.params['service']}",
        "QUERY_STRING": urlencode(call.query),
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": request.actor or "",
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(body)),
    }
    done = subprocess.run(
        ["git", "http-backend"], input=body, env=environment, capture_output=True, check=False
    )
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    headers = {name.lower(): value for name, value in re.findall(r"([\w-]+): ([^\r]*)", head.decode())}
    return Reply(content, int(headers.pop("status", "200")[:3]), headers)
