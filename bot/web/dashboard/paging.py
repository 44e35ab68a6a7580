"""Long listings come a page at a time, and a filter that names nothing says so."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, TypeVar

from fastapi import HTTPException, Query

from bot.comments.text import listing, shorten
from bot.web.dashboard.view import View

T = TypeVar("T")

PageNumber = Annotated[int, Query(ge=1, le=100_000, description="Which page of the listing, from 1.")]

_CHOICES_NAMED = 20


class Paging(View):
    page: int
    has_more: bool
    past_the_end: bool = False
    """The listing ends before this page. The layout then says so, in place of the page's content."""


def paged(fetch: Callable[[int, int], Sequence[T]], page: int, size: int) -> tuple[Sequence[T], Paging]:
    """`fetch` takes a limit and an offset."""
    items = fetch(size + 1, (page - 1) * size)
    return items[:size], Paging(page=page, has_more=len(items) > size, past_the_end=page > 1 and not items)


def page_of(items: Sequence[T], page: int, size: int) -> tuple[Sequence[T], Paging]:
    return paged(lambda limit, offset: items[offset : offset + limit], page, size)


def unknown_filter(name: str, value: str, known: Iterable[str]) -> HTTPException:
    """To be raised. An empty listing would look as if all were well."""
    choices = [f"“{one}”" for one in sorted(set(known))]
    rest = [f"{len(choices) - _CHOICES_NAMED:,} more"] if choices[_CHOICES_NAMED:] else []
    instead = f" It has {listing([*choices[:_CHOICES_NAMED], *rest])}." if choices else ""
    return HTTPException(404, f"This page has no {name} “{shorten(value, 200)}”.{instead}")
