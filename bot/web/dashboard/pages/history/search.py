"""Finds a cause by its text, and a test or a job by its name."""

import re
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import Query

from bot.model.tests import identity
from bot.store.cause_search import CauseSearch
from bot.triage.failure_rates import fullest_names
from bot.triage.logs.signatures import steady
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.view import View

_PAGE_SIZE = 30
_MOST_NAMES = 100
_MOST_WORDS = 40
_WORD = re.compile(r"\d+(?:\.\d+)+|\w+")


class CauseFound(View):
    signature: str
    text: str
    """As it first read."""
    test: str | None
    commits: int
    """On how many it showed."""
    first_seen: datetime
    last_seen: datetime


class SearchPage(View):
    q: str
    loosely: bool
    """No cause has every word, so those that change from run to run were left out: numbers, ids and times."""
    causes: list[CauseFound]
    """Those with the whole phrase first, then the last to be seen."""
    tests: list[str]
    """Up to 100 that have failed."""
    jobs: list[str]
    """Up to 100, of each workflow's latest runs."""
    paging: Paging


def search_causes(
    bot: Bot,
    repo: Repo,
    q: Annotated[str, Query(max_length=2000, description="Words, or a line from a log.")] = "",
    page: PageNumber = 1,
) -> SearchPage:
    """The causes, tests and jobs that have all the given words. Without any, the latest causes."""
    store, line = CauseSearch(bot.db, repo.name), q.replace("##[error]", " ").strip()
    phrase = line.casefold()
    words = _words(line) or phrase.split()[:_MOST_WORDS]
    steady_words = set(_words(steady(line))) - {"0"}
    lasting = [word for word in words if word in steady_words]
    loosely = bool(lasting) and lasting != words and not store.has_cause(words)
    found, paging = paged(partial(store.causes, lasting if loosely else words, phrase), page, _PAGE_SIZE)
    has_names = bool(words) and page == 1
    return SearchPage(
        q=q,
        loosely=loosely and bool(found),
        causes=list(map(CauseFound.model_validate, found)),
        tests=_each_once(store.tests(words, 2 * _MOST_NAMES))[:_MOST_NAMES] if has_names else [],
        jobs=store.jobs(words)[:_MOST_NAMES] if has_names else [],
        paging=paging,
    )


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text.casefold())))[:_MOST_WORDS]


def _each_once(tests: list[str]) -> list[str]:
    """A log and a JUnit report spell one test differently."""
    fullest = fullest_names(set(map(identity, tests)))
    return list({fullest[identity(name)]: name for name in tests}.values())
