"""A repository's pull requests, to be searched and filtered."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import HTTPException, Query
from pydantic import Field

from bot.features.outlook.model import MergeState
from bot.model.pulls import Pull
from bot.model.verdicts import State
from bot.store.catalog import Catalog, ListedPull, Search
from bot.tasks.context import Services
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.pull_outlook import OutlookView, merge_states, outlook_views
from bot.web.dashboard.paging import PageNumber, Paging, page_of, paged
from bot.web.dashboard.view import View

_PAGE_SIZE = 50
_STATES = ("open", *MergeState, "closed")

PullState = Literal["open", "draft", "merged", "closed"]


class PullRow(View):
    number: int
    title: str
    author: str
    state: PullState
    updated_at: datetime
    ci: State | None
    """Null until the head commit has been judged."""
    counts: str | None
    """Such as "1 new failure, 40 passed"."""
    merge: OutlookView | None = None
    """Null once it is closed."""


class PullsPage(View):
    state: str
    open_pulls: int
    pulls: list[PullRow]
    paging: Paging
    q: str = ""
    author: str = ""
    found: dict[str, int] = Field(default_factory=dict)
    """How many the search finds in each state."""


def pulls(
    bot: Bot,
    repo: Repo,
    state: Annotated[str, Query(json_schema_extra={"enum": list(_STATES)})] = "open",
    page: PageNumber = 1,
    q: Annotated[str, Query(max_length=300, description="Words of a title, or a number.")] = "",
    author: Annotated[str, Query(max_length=100, description="A login, in any letter case.")] = "",
) -> PullsPage:
    """A repository's pull requests, the most recently updated first, with what `merge` would say of each."""
    if state not in _STATES:
        raise HTTPException(400, f"“state” is not usable. It must be one of {', '.join(_STATES)}.")
    catalog, search = Catalog(bot.db), Search(q, author)
    states = merge_states(bot, repo.name, search)
    if state == "closed":
        listed, paging = paged(partial(catalog.pulls, repo.name, False, search=search), page, _PAGE_SIZE)
    else:
        numbers, paging = page_of(
            [n for n, its in states.items() if state in ("open", its)], page, _PAGE_SIZE
        )
        listed = catalog.listed(repo.name, numbers)
    found = Counter[str](states.values())
    found.update(open=len(states), closed=catalog.count_pulls(repo.name, False, search))
    return PullsPage(
        state=state,
        open_pulls=catalog.count_open_pulls(repo.name),
        pulls=pull_rows(bot, repo.name, listed),
        paging=paging,
        q=q.strip(),
        author=author.strip(),
        found={name: found[name] for name in _STATES},
    )


def state_of(pull: Pull | ListedPull) -> PullState:
    if pull.is_open:
        return "draft" if pull.draft else "open"
    return "merged" if pull.merged else "closed"


def pull_rows(bot: Services, repo: str, listed: Sequence[ListedPull]) -> list[PullRow]:
    outlooks = outlook_views(bot, repo, [pull for pull in listed if pull.is_open])
    return [
        PullRow(
            number=pull.number,
            title=pull.title,
            author=pull.author,
            state=state_of(pull),
            updated_at=pull.updated_at,
            ci=State(pull.ci) if pull.ci else None,
            counts=pull.counts,
            merge=outlooks.get(pull.number),
        )
        for pull in listed
    ]
