"""`POST /webhook`."""

import hashlib
import hmac
import re
from urllib.parse import parse_qs

import structlog
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from bot.metrics import WEBHOOKS
from bot.model.errors import InputError
from bot.model.events import Delivery
from bot.routes.deliveries import admit
from bot.store.database import DatabaseUnavailable
from bot.tasks.context import Services
from bot.web.intake import Intake

log = structlog.get_logger()

# GitHub's own cap is "25 MB"; this is the larger reading of it.
BODY_LIMIT = 25 * 1024 * 1024
_HEADER_VALUE = re.compile(r"[!-~]{1,200}")


def webhook_router(services: Services) -> APIRouter:
    secret = services.settings.require_webhook_secret()
    intake = Intake(services)

    async def receive(request: Request) -> Response:
        try:
            await store(request)
        except HTTPException as refusal:
            WEBHOOKS.labels(refusal.status_code).inc()
            named = request.headers.get("x-github-delivery", "")[:200]
            log.warning("delivery_refused", delivery=named, status=refusal.status_code, reason=refusal.detail)
            return JSONResponse({"detail": refusal.detail}, refusal.status_code)
        WEBHOOKS.labels(202).inc()
        return Response(status_code=202)

    async def store(request: Request) -> None:
        body = await _read_capped(request)
        expected = f"sha256={hmac.digest(secret, body, hashlib.sha256).hex()}".encode()
        if not hmac.compare_digest(expected, request.headers.get("x-hub-signature-256", "").encode()):
            raise HTTPException(401, "the X-Hub-Signature-256 header is missing or wrong")
        delivery = Delivery(
            _header(request, "X-GitHub-Delivery"), _header(request, "X-GitHub-Event"), _payload(request, body)
        )
        try:
            await intake.accept(*admit(delivery))
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        except DatabaseUnavailable:
            raise HTTPException(503, "the database is unavailable; send the delivery again") from None

    router = APIRouter()
    router.add_route("/webhook", receive, methods=["POST"], include_in_schema=False)
    return router


async def _read_capped(request: Request) -> bytes:
    declared = request.headers.get("content-length", "")
    too_large = HTTPException(413, "the body is larger than 25 MB")
    if declared.isdecimal() and int(declared) > BODY_LIMIT:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > BODY_LIMIT:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


def _header(request: Request, name: str) -> str:
    value = request.headers.get(name, "")
    if not _HEADER_VALUE.fullmatch(value):
        raise HTTPException(400, f"the {name} header is missing or malformed")
    return value


def _payload(request: Request, body: bytes) -> bytes:
    if request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        # curl sends JSON under this type unless told otherwise.
        return parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode() or body
    return body
