"""The repositories, and each one's pull requests."""

from datetime import datetime
from functools import partial
from typing import Literal

from bot.model.pulls import Pull
from bot.model.verdicts import State
from bot.store.catalog import Catalog, ListedPull
from bot.store.releases import Releases
from bot.web.dashboard.access import Authorised, Bot, Repo
from bot.web.dashboard.pages.release import ReleaseRow, newest_releases
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.view import View

_PAGE_SIZE = 50
_REPOSITORIES_A_PAGE = 10
_PREVIEWED = 8
_RELEASES_PREVIEWED = 2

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


class RepositoryRow(View):
    name: str
    private: bool
    html_url: str
    open_pulls: int
    pulls: list[PullRow]
    """The open ones that were updated last."""
    releases: list[ReleaseRow]
    """The newest."""


class HomePage(View):
    repositories: list[RepositoryRow]
    paging: Paging


class PullsPage(View):
    state: Literal["open", "closed"]
    open_pulls: int
    pulls: list[PullRow]
    paging: Paging


def home(bot: Bot, authorised: Authorised, page: PageNumber = 1) -> HomePage:
    """The repositories that the caller may see."""
    catalog = Catalog(bot.db)
    visible = catalog.repositories(with_private=authorised)
    shown, paging = paged(lambda limit, offset: visible[offset:][:limit], page, _REPOSITORIES_A_PAGE)
    rows = [
        RepositoryRow(
            name=repo.name,
            private=repo.private,
            html_url=repo.html_url,
            open_pulls=catalog.count_open_pulls(repo.name),
            pulls=[_row(pull) for pull in catalog.pulls(repo.name, True, _PREVIEWED)],
            releases=newest_releases(Releases(bot.db, repo.name), _RELEASES_PREVIEWED),
        )
        for repo in shown
    ]
    return HomePage(repositories=rows, paging=paging)


def pulls(bot: Bot, repo: Repo, state: Literal["open", "closed"] = "open", page: PageNumber = 1) -> PullsPage:
    """A repository's pull requests, the most recently updated first."""
    catalog = Catalog(bot.db)
    listed, paging = paged(partial(catalog.pulls, repo.name, state == "open"), page, _PAGE_SIZE)
    open_pulls = catalog.count_open_pulls(repo.name)
    return PullsPage(state=state, open_pulls=open_pulls, pulls=list(map(_row, listed)), paging=paging)


def state_of(pull: Pull | ListedPull) -> PullState:
    if pull.is_open:
        return "draft" if pull.draft else "open"
    return "merged" if pull.merged else "closed"


def _row(pull: ListedPull) -> PullRow:
    return PullRow(
        number=pull.number,
        title=pull.title,
        author=pull.author,
        state=state_of(pull),
        updated_at=pull.updated_at,
        ci=State(pull.ci) if pull.ci else None,
        counts=pull.counts,
    )
