"""Who may see what. Pages get their repository only through here."""

import hmac
import math
import secrets
from datetime import timedelta
from functools import partial
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from bot.comments.text import count
from bot.model.pulls import Repository
from bot.store.catalog import Catalog
from bot.store.database import DatabaseUnavailable
from bot.store.repositories import Repositories
from bot.store.sign_ins import SignIns
from bot.tasks.context import Services
from bot.web.dashboard.guesses import Guesses

SESSION_COOKIE = "lamplighter_session"
SESSION_LENGTH = timedelta(days=14)

# Declares the scheme in the OpenAPI description. `_has_credentials` does the checking.
_BEARER = HTTPBearer(auto_error=False, description="The server's `LAMPLIGHTER_DASHBOARD_TOKEN`.")


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Bot = Annotated[Services, Depends(services_of)]


def dashboard_token(bot: Services) -> bytes:
    """Empty if none is set, and then nobody is authorised."""
    token = bot.settings.dashboard_token
    return token.get_secret_value().strip().encode() if token else b""


def is_token(bot: Services, offered: bytes) -> bool:
    token = dashboard_token(bot)
    return bool(token) and hmac.compare_digest(token, offered.strip())


def new_session(bot: Services) -> str:
    """A cookie's value. It is random, so trying one is no guess at the token."""
    session = secrets.token_urlsafe(32)
    SignIns(bot.db).add(_signed(bot, "session", session), bot.clock() + SESSION_LENGTH)
    return session


def end_session(request: Request) -> None:
    bot = services_of(request)
    if session := request.cookies.get(SESSION_COOKIE):
        SignIns(bot.db).end(_signed(bot, "session", session))


def form_key(request: Request, salt: str | None = None) -> str:
    """Shows that a form came from a page of this sign-in. Salted, lest a compressed page's size betray it."""
    salt = salt or secrets.token_hex(8)
    return f"{salt}.{_signed(services_of(request), f'form {salt}', request.cookies.get(SESSION_COOKIE, ''))}"


def is_authorised(request: Request) -> bool:
    try:
        return _has_credentials(request)
    except (HTTPException, DatabaseUnavailable):
        return False


def throttled(request: Request, offered: bytes, *, right: bool) -> bool:
    """`right`, unless this client has guessed too often. Every check of a token passes through here."""
    guesses: Guesses = request.app.state.guesses
    if wait := guesses.weigh(request.client.host if request.client else "", offered, right=right):
        seconds = math.ceil(wait.total_seconds())
        advice = f"Try again in {count(math.ceil(seconds / 60), 'minute')}."
        raise HTTPException(
            429, f"Too many wrong tokens came from your address. {advice}", {"Retry-After": str(seconds)}
        )
    return right


def has_bearer_token(request: Request) -> bool:
    scheme, _, offered = request.headers.get("authorization", "").encode("latin-1").partition(b" ")
    return scheme.lower() == b"bearer" and throttled(
        request, offered, right=is_token(services_of(request), offered)
    )


def _has_credentials(request: Request) -> bool:
    bot, session = services_of(request), request.cookies.get(SESSION_COOKIE, "")
    # First, so that others' guesses from the same address never lock out someone who is signed in.
    if (
        session
        and dashboard_token(bot)
        and SignIns(bot.db).holds(_signed(bot, "session", session), bot.clock())
    ):
        return True
    return has_bearer_token(request)


def _signed(bot: Services, purpose: str, session: str) -> str:
    """Keyed by the token, so that changing it ends every sign-in."""
    return hmac.digest(dashboard_token(bot), f"{purpose} {session}".encode(errors="replace"), "sha256").hex()


def _authorised(request: Request, _scheme: Annotated[object, Depends(_BEARER)]) -> bool:
    """Whoever must wait to offer a token still sees what needs none."""
    try:
        return _has_credentials(request)
    except HTTPException:
        return False


Authorised = Annotated[bool, Depends(_authorised)]


def _as_operator(request: Request, bot: Bot, _scheme: Annotated[object, Depends(_BEARER)]) -> Services:
    if not _has_credentials(request):
        raise HTTPException(401, "This page needs the dashboard token.", {"WWW-Authenticate": "Bearer"})
    return bot


OperatorsBot = Annotated[Services, Depends(_as_operator)]
"""The services, for a page that only those with the token may see."""


def _visible_repository(
    owner: str, name: str, request: Request, bot: Bot, authorised: Authorised
) -> Repository:
    find = partial(Catalog(bot.db).repository, with_private=authorised)
    repository = find(f"{owner}/{name}")
    # Status comments from before a rename still link to the old name.
    if repository is None and f"{owner}{name}".isprintable():
        renamed = Repositories(bot.db).renamed_from(f"{owner}/{name}")
        repository = find(renamed.repository.name) if renamed else None
    if repository is None:
        _has_credentials(request)  # Tells whoever must wait that they must.
        # One answer for private and unknown, so that it does not tell which names exist.
        known = "is not served here" if authorised else "is private, or is not served here"
        raise HTTPException(404, f"This repository {known}.")
    request.state.repository = repository
    return repository


Repo = Annotated[Repository, Depends(_visible_repository)]
