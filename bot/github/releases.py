"""GitHub Releases, and the listings that release notes need."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any, cast

from github.GitRelease import GitRelease
from github.Repository import Repository
from github.Requester import Requester

from bot.github.api import Api
from bot.github.lag import PRESENT
from bot.github.payloads import parse_pull
from bot.model.pulls import Pull

NOTES_LIMIT = 125_000


def pulls_closed_since(api: Api, since: datetime) -> Iterator[Pull]:
    """A hundred to a request. It includes those that were closed earlier and touched since."""
    listed = map(parse_pull, api.pages("pulls", state="closed", sort="updated", direction="desc"))
    return takewhile(lambda pull: pull.updated_at >= since, listed)


def find_release(api: Api, tag: str) -> GitRelease | None:
    """Only the listing has drafts. A published release comes before a draft of the same tag."""
    found = [
        GitRelease(_requester(api), {}, data, completed=True)
        for data in api.pages("releases")
        if data["tag_name"] == tag
    ]
    api.own_writes.confirm({_subject(tag): PRESENT} if found else {}, lists=_subject(tag))
    return min(found, key=lambda release: (release.draft, release.id), default=None)


def draft_release(api: Api, tag: str, commit: str, notes: str) -> GitRelease | None:
    """None in shadow mode. GitHub takes any number of drafts for one tag, so ask `find_release` first."""
    repository = Repository(_requester(api), {}, {"url": f"/repos/{api.repo}"}, completed=True)
    with api.own_writes.making({_subject(tag): PRESENT}):
        # With `legacy`, a patch of an old series does not become the latest release.
        made = repository.create_git_release(
            tag, tag, notes, draft=True, target_commitish=commit, make_latest="legacy"
        )
    return made if made.html_url else None


class _ThroughApi:
    """Sends the writes of PyGithub's objects by `Api`, so that the budget and shadow mode hold for them."""

    is_lazy, is_not_lazy = True, False

    def __init__(self, api: Api) -> None:
        self._api = api
        self.base_url = api.connection.transport.base_url

    def requestJsonAndCheck(self, verb: str, url: str, *, input: Any = None) -> tuple[Any, Any]:
        return {}, self._api.write(verb, url, input, stand_in={})


def _requester(api: Api) -> Requester:
    return cast(Requester, _ThroughApi(api))


def _subject(tag: str) -> str:
    return f"releases/{tag}"
