"""Logs and artifacts, streamed from the short-lived address that GitHub redirects to."""

import time
from collections.abc import Iterator
from functools import cache

import httpx

from bot.github.api import Api
from bot.github.errors import GitHubError, NotFound
from bot.model.errors import TryLater

_SECONDS_ALLOWED = 300
_CHUNK = 1 << 18


class TooLarge(Exception):
    """A download passed its limit. What came before has been yielded."""


def download(api: Api, path: str, limit: int) -> Iterator[bytes]:
    """The address is on another host and is itself a credential: it gets no token, and no error shows it."""
    address, request = api.location(path), f"the download of {path}"
    deadline = time.monotonic() + _SECONDS_ALLOWED
    try:
        with _client().stream("GET", address) as response:
            _check(response.status_code, request)
            gathered = bytearray()
            # Asked for chunks of a size, httpx would wait for each to fill, however long that took.
            for arrived in response.iter_bytes():
                gathered += arrived[:limit]
                limit -= len(arrived)
                if limit < 0 or len(gathered) >= _CHUNK:
                    yield bytes(gathered)
                    gathered.clear()
                if limit < 0:
                    raise TooLarge(request)
                if time.monotonic() > deadline:
                    raise TryLater(f"{request} took too long")
            if gathered:
                yield bytes(gathered)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TryLater(f"{request} failed ({type(error).__name__})") from None


@cache
def _client() -> httpx.Client:
    # Left uncompressed, a few bytes on the wire cannot become gigabytes in one chunk.
    return httpx.Client(timeout=30, follow_redirects=True, headers={"Accept-Encoding": "identity"})


def _check(status: int, request: str) -> None:
    if status in (404, 410):
        raise NotFound(status, "absent or expired", request)
    if status in (403, 408, 429) or status >= 500:  # 403: the address has outlived its minute.
        raise TryLater(f"{request} was answered with {status}")
    if status != 200:
        raise GitHubError(status, "refused", request)
