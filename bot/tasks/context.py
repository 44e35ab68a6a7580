"""What a task has at hand."""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar
from urllib.parse import urlsplit

from bot.comments.text import COMMENT_LIMIT, marker, shorten
from bot.config.reading import ConfigFile
from bot.config.schema import CONFIG, Config
from bot.git.mirror import Mirror, Mirrors
from bot.github.api import Api, Connection
from bot.github.client import GitHub
from bot.github.lag import wait_until_shown
from bot.model.clock import Clock
from bot.model.commits import Person
from bot.model.notices import Notice
from bot.model.pulls import Comment, Pull, Repository
from bot.model.snapshots import ExtraJobs, Quarantine
from bot.model.verdicts import Report
from bot.model.work import Priority, Work
from bot.queue import Queue
from bot.redaction import redact
from bot.settings import Settings
from bot.store.database import Database
from bot.store.pulls import PullIndex
from bot.store.repositories import Repositories, Watched
from bot.store.shadow import ShadowMode, ShadowPeriod
from bot.tasks.configuration import load_file
from bot.tasks.renames import Names

T = TypeVar("T")

# With no memory, the bot has always just come. This spans a few of the Action's hourly sweeps.
_SERVERLESS_LOOKBACK = timedelta(hours=3)


@dataclass(frozen=True)
class StatusHooks:
    """How a feature takes part in the status comment. Hooks run on every refresh, so they spare requests."""

    notices: tuple[Callable[["Context", Pull], Iterable[Notice]], ...] = ()
    extra_jobs: tuple[Callable[["Context", Pull, str | None], ExtraJobs], ...] = ()
    """Also given the merge base."""
    on_report: tuple[Callable[["Context", Pull, Report], None], ...] = ()
    """Called when the report has changed."""
    reviews: tuple[Callable[["Context", Pull, Report], Report], ...] = ()
    """Amend the verdicts, once they are made."""
    on_trunk: tuple[Callable[["Context"], None], ...] = ()
    """Called when trunk has new results and their logs are read."""
    quarantines: tuple[Callable[["Context", str], Iterable[Quarantine]], ...] = ()
    """Given the change's description."""


@dataclass(frozen=True)
class Services:
    """What a process has one of."""

    settings: Settings
    clock: Clock
    db: Database
    queue: Queue
    github: Connection
    mirrors: Mirrors
    status_hooks: tuple[StatusHooks, ...] = ()


class Context:
    """One run of one piece of work, in one repository."""

    def __init__(self, services: Services, work: Work) -> None:
        self.services = services
        self.settings = services.settings
        self.db = services.db
        self.work = work
        self.repo = work.repo
        self.github = GitHub(Api(services.github, work.repo, work.priority))
        self.known_pulls = PullIndex(services.db, work.repo)

    def now(self) -> datetime:
        return self.services.clock()

    @cached_property
    def watched(self) -> Watched:
        known = Repositories(self.db).get(self.repo)
        return known if known and known.active else self.refresh_repository()

    @property
    def repository(self) -> Repository:
        return self.watched.repository

    @property
    def names(self) -> Names:
        return Names(self.db, self.services.queue, self.now())

    @property
    def all_names(self) -> tuple[str, ...]:
        """The repository's name, and those by which older text may link to it."""
        return self.repo, *self.watched.former_names

    def relinked(self, text: str) -> str:
        """`text`, with its links to the repository's former names brought up to date."""
        for former in self.watched.former_names:
            linked = rf"(?<![\w.-]){re.escape(former)}(?=/(?:pull|issues|commit)/|#\d)"
            text = re.sub(linked, self.repo, text, flags=re.IGNORECASE)
        return text

    @cached_property
    def shadow_period(self) -> ShadowPeriod | None:
        return ShadowMode(self.db).last_period()

    def refresh_repository(self) -> Watched:
        """Reads the repository's facts from GitHub again, and its configuration when next needed."""
        self.watched = self.names.watch(self.repo, self.github.repository())
        vars(self).pop("config", None)
        return self.watched

    @cached_property
    def config(self) -> Config:
        return self.file(CONFIG)

    def file(self, file: ConfigFile[T]) -> T:
        """The default branch's `file`; while that is broken, its last good version."""
        return load_file(file, self.watched, self.github, Repositories(self.db))

    def pull(self, number: int) -> Pull:
        """The pull request as GitHub has it now."""
        pull = self.github.pulls.get(number)
        known = self.known_pulls.get(number)
        if known and known.updated_at > pull.updated_at:  # A webhook has told of a later state.
            wait_until_shown(known.updated_at, self.now())
        if pull != known:
            self.known_pulls.save(pull)
        return pull

    def known_pull(self, number: int) -> Pull:
        """As last seen, which spares a request where the next webhook would put a mistake right."""
        return self.known_pulls.get(number) or self.pull(number)

    def is_active(self, pull: Pull) -> bool:
        """Whether it has changed since the bot came. Installing must not stir every dormant pull request."""
        since = self.now() - _SERVERLESS_LOOKBACK if self.settings.serverless else self.watched.since
        return pull.updated_at >= since

    def enqueue(self, work: Work, delay: float = 0) -> None:
        """What a sweep wants for a pull request is as patient as the sweep: it may want it for thousands."""
        if self.work.priority is Priority.SWEEP and work.number is not None:
            work = replace(work, priority=Priority.SWEEP)
        self.enqueue_awaited(work, delay)

    def enqueue_awaited(self, work: Work, delay: float = 0) -> None:
        """For work that someone has asked for. It keeps its priority, even if a sweep came across it."""
        self.services.queue.add(replace(work, delivery=self.work.delivery), delay)

    def reply(self, number: int, key: str, body: str) -> Comment | None:
        """Says `body` on an issue or pull request, in the one comment that `key` names."""
        return self.github.issues.put_comment(
            number, marker(key), shorten(redact(body), COMMENT_LIMIT - 1000)
        )

    @property
    def committer(self) -> Person:
        """The bot, as commits name it."""
        host = urlsplit(self.repository.html_url).hostname
        return Person(self.github.login, f"{self.github.login}@users.noreply.{host}")

    def mirror(self) -> AbstractContextManager[Mirror]:
        return self.services.mirrors.open(self.repo, self.repository.clone_url, self.github.token)
