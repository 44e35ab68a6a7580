"""What shadow mode withheld from GitHub."""

import json
import re
from datetime import datetime
from typing import Annotated, Any

from fastapi import HTTPException, Path
from sqlalchemy import Row

from bot.comments.text import shorten
from bot.store.activity import Activity
from bot.web.dashboard.access import OperatorsBot
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.view import View

_PAGE_SIZE = 50
_FIRST_VISIBLE_LINE = re.compile(r"^(?!<!--)[#> ]*(\S.*)", re.MULTILINE)


class WriteRow(View):
    id: int
    repo: str
    action: str
    """A request's method and path, or a push."""
    withheld_at: datetime
    gist: str
    """A line of Markdown: how the comment begins. Empty for other writes."""
    values: str
    """How the content of any other write begins."""


class ShadowPage(View):
    enabled: bool
    writes: list[WriteRow]
    paging: Paging


class WritePage(WriteRow):
    body: str | None
    """The Markdown of a comment, an issue, a pull request or a check run."""
    content: str
    """All that would have been sent."""


def shadow(bot: OperatorsBot, page: PageNumber = 1) -> ShadowPage:
    """The writes that shadow mode withheld, newest first. Needs the token."""
    writes, paging = paged(Activity(bot.db).withheld_writes, page, _PAGE_SIZE)
    rows = [WriteRow.model_validate(dict(_described(write))) for write in writes]
    return ShadowPage(enabled=bot.settings.shadow, writes=rows, paging=paging)


def withheld_write(bot: OperatorsBot, write_id: Annotated[int, Path(ge=1, lt=2**63)]) -> WritePage:
    """One withheld write in full. Needs the token."""
    write = Activity(bot.db).withheld_write(write_id)
    if write is None:
        raise HTTPException(404, "No such write is on record.")
    return _described(write)


def _described(write: Row[Any]) -> WritePage:
    body = _markdown_in(write.content)
    first_line = _FIRST_VISIBLE_LINE.search(body or "")
    return WritePage(
        id=write.id,
        repo=write.repo,
        action=write.action,
        withheld_at=write.withheld_at,
        gist=shorten(first_line[1], 500) if first_line else "",
        values="" if first_line else shorten(" ".join(write.content[:1000].split()), 160),
        body=body,
        content=write.content,
    )


def _markdown_in(content: str) -> str | None:
    try:
        sent = json.loads(content)
    except ValueError:
        return None
    match sent:
        case {"body": str(body)}:
            return body
        case {"output": {"title": str(title), "summary": str(summary)}}:
            return f"## {title}\n\n{summary}"
    return None
