"""What every part of the state shares."""

from collections.abc import Callable, Mapping
from functools import wraps
from threading import RLock
from typing import Any, ParamSpec, TypeVar

Json = dict[str, Any]
Files = Mapping[str, str | bytes | None]
"""Paths and their new contents; None deletes."""

ZERO_SHA = "0" * 40
LOCK = RLock()

_P = ParamSpec("_P")
_T = TypeVar("_T")


def atomic(change: Callable[_P, _T]) -> Callable[_P, _T]:
    """Keep a story's step from being seen half done by a request on another thread."""

    @wraps(change)
    def locked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        with LOCK:
            return change(*args, **kwargs)

    return locked


class ApiError(Exception):
    """GitHub's refusal: an error reply over HTTP, an exception in a story."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        detail: str | None = None,
    ) -> None:
        super().__init__(f"{status} {message}" + (f": {detail}" if detail else ""))
        self.status = status
        self.message = message
        self.headers = dict(headers or {})
        self.detail = detail


def invalid(detail: str) -> ApiError:
    return ApiError(422, "Validation Failed", detail=detail)


def found(thing: _T | None, message: str = "Not Found") -> _T:
    if thing is None:
        raise ApiError(404, message)
    return thing


def capped(text: str | None, limit: int, field: str) -> None:
    if text is not None and len(text) > limit:
        raise invalid(f"{field} is too long (maximum is {limit} characters)")
