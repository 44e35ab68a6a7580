"""Reads what a form has sent, and refuses what another site made a browser send."""

import hmac
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import Depends, HTTPException, Request

from bot.web.dashboard.access import OperatorsBot, form_key, has_bearer_token

_FORM_LIMIT = 8192


async def read_form(request: Request) -> dict[str, str]:
    # A neighbouring subdomain is "same-site", and its requests carry the cookie.
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "This form was sent from another site, so nothing was done.")
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _FORM_LIMIT:
            raise HTTPException(413, "The form is too large.")
    return {name: values[0] for name, values in parse_qs(body.decode(errors="replace")).items()}


def _operators_form(
    request: Request, _bot: OperatorsBot, form: Annotated[dict[str, str], Depends(read_form)]
) -> dict[str, str]:
    """A browser sends its cookie unasked, but never a bearer token."""
    offered = form.get("key", "")
    expected = form_key(request, offered.partition(".")[0])
    if not (hmac.compare_digest(offered.encode(), expected.encode()) or has_bearer_token(request)):
        raise HTTPException(403, "This form is not from this sign-in, so nothing was done. Reload its page.")
    return form


OperatorsForm = Annotated[dict[str, str], Depends(_operators_form)]
"""For whatever changes something."""
