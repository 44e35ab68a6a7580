"""Signing in and out, for browsers."""

import re

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from bot.web.dashboard.access import (
    SESSION_COOKIE,
    SESSION_LENGTH,
    Bot,
    end_session,
    is_token,
    new_session,
    throttled,
)
from bot.web.dashboard.forms import read_form
from bot.web.dashboard.rendering import render, root_of

# Browsers take `//host` and `/\host` for other sites, and drop tabs and line breaks first.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter(include_in_schema=False)


@router.get("/login")
def sign_in_form(request: Request, to: str = "/") -> Response:
    return render(request, "login", to=to, wrong=False)


@router.post("/login")
async def sign_in(request: Request, bot: Bot) -> Response:
    # The database is asked in a thread, so that webhooks do not wait for it.
    return await run_in_threadpool(_sign_in, request, bot, await read_form(request))


def _sign_in(request: Request, bot: Bot, form: dict[str, str]) -> Response:
    to, offered = form.get("to", "/"), form.get("token", "").encode()
    if not throttled(request, offered, right=is_token(bot, offered)):
        return render(request, "login", code=401, to=to, wrong=True)
    end_session(request)  # The new cookie replaces it, and nothing could end it then.
    response = RedirectResponse(root_of(request) + (to if _OWN_PATH.fullmatch(to) else "/"), 303)
    response.set_cookie(
        SESSION_COOKIE,
        new_session(bot),
        max_age=int(SESSION_LENGTH.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https://"),
    )
    return response


@router.post("/logout", dependencies=[Depends(read_form)])
def sign_out(request: Request) -> Response:
    end_session(request)
    response = RedirectResponse(f"{root_of(request)}/", 303)
    response.delete_cookie(SESSION_COOKIE)
    return response
