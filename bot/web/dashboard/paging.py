"""Long listings come a page at a time."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from fastapi import Query

from bot.web.dashboard.view import View

T = TypeVar("T")

PageNumber = Annotated[int, Query(ge=1, le=100_000, description="Which page of the listing, from 1.")]


class Paging(View):
    page: int
    has_more: bool


def paged(fetch: Callable[[int, int], Sequence[T]], page: int, size: int) -> tuple[Sequence[T], Paging]:
    """`fetch` takes a limit and an offset."""
    items = fetch(size + 1, (page - 1) * size)
    return items[:size], Paging(page=page, has_more=len(items) > size)
