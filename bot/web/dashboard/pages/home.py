"""What needs someone, and how each repository stands."""

from collections import Counter

from pydantic import Field

from bot.features.outlook.model import MergeState
from bot.model.pulls import Repository
from bot.store.catalog import Catalog, Search
from bot.store.releases import Releases
from bot.store.repositories import Repositories
from bot.store.viable import ViableRecord
from bot.web.dashboard.access import Authorised, Bot
from bot.web.dashboard.pages.needs import Need, needs
from bot.web.dashboard.pages.pull_outlook import merge_states
from bot.web.dashboard.pages.pulls import PullRow, PullsPage, PullState, pull_rows, pulls, state_of
from bot.web.dashboard.pages.release import ReleaseRow, newest_releases
from bot.web.dashboard.paging import PageNumber, Paging, page_of
from bot.web.dashboard.view import View

__all__ = ["HomePage", "PullRow", "PullState", "PullsPage", "RepositoryRow", "home", "pulls", "state_of"]

_REPOSITORIES_A_PAGE = 10
_PREVIEWED = 8
_RELEASES_PREVIEWED = 2


class ViableLag(View):
    branch: str
    behind: int | None
    """Null until it has reached a green commit."""


class RepositoryRow(View):
    name: str
    private: bool
    html_url: str
    open_pulls: int
    pulls: list[PullRow]
    """The open ones that were updated last."""
    releases: list[ReleaseRow]
    """The newest."""
    merge_states: dict[MergeState, int] = Field(default_factory=dict)
    """How many open pull requests are in each."""
    viable: ViableLag | None = None


class HomePage(View):
    repositories: list[RepositoryRow]
    paging: Paging
    needs: list[Need] = Field(default_factory=list)
    """Of every repository that the caller may see. Work that gave up is listed only with the token."""


def home(bot: Bot, authorised: Authorised, page: PageNumber = 1) -> HomePage:
    """What needs someone, and the repositories that the caller may see."""
    visible = Catalog(bot.db).repositories(with_private=authorised)
    shown, paging = page_of(visible, page, _REPOSITORIES_A_PAGE)
    served = set(Repositories(bot.db).active_names())
    return HomePage(
        repositories=[_repository(bot, repo) for repo in shown],
        paging=paging,
        needs=needs(bot, [repo.name for repo in visible if repo.name in served], as_operator=authorised),
    )


def _repository(bot: Bot, repo: Repository) -> RepositoryRow:
    states, viable = merge_states(bot, repo.name, Search()), ViableRecord(bot.db, repo.name).get()
    return RepositoryRow(
        name=repo.name,
        private=repo.private,
        html_url=repo.html_url,
        open_pulls=len(states),
        pulls=pull_rows(bot, repo.name, Catalog(bot.db).listed(repo.name, list(states)[:_PREVIEWED])),
        releases=newest_releases(Releases(bot.db, repo.name), _RELEASES_PREVIEWED),
        merge_states=Counter(states.values()),
        viable=ViableLag.model_validate(viable) if viable else None,
    )
