"""What the bot asks of GitHub over hours of CI, on a simulated clock and under GitHub's real limits."""

import heapq
import random
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.serving import stories
from bot.app import App
from bot.model.events import Delivery
from bot.routes.deliveries import work_for
from bot.settings import Settings
from bot.sim import Simulator
from bot.store.failures import Failures
from bot.web.intake import record
from tests.processes import settings_for

HOUR = 3600
JOBS = 300
PULLS = 60
# Of 200 pushes, a tenth falls in each of the two busiest hours.
PUSHES_BY_HOUR = (2, 1, 1, 1, 2, 3, 4, 6, 8, 11, 14, 16, 20, 20, 17, 16, 14, 12, 10, 7, 5, 4, 3, 3)
BUSIEST_HOURS = range(12, 14)


@dataclass
class Traffic:
    """Times, in seconds from the start."""

    reads: list[float] = field(default_factory=list)
    """Of the API, also those answered 304."""
    downloads: int = 0
    """From the storage that a read redirects to, which is under no rate limit."""
    charged: list[float] = field(default_factory=list)
    writes: list[float] = field(default_factory=list)
    comment_writes: int = 0
    refused: int = 0


def most_within(times: list[float], seconds: float) -> int:
    return max((bisect_left(times, start + seconds) - index for index, start in enumerate(times)), default=0)


class Day:
    def __init__(self, github: Simulator, app: App) -> None:
        self.github, self.app = github, app
        self.repo = stories.create_repository(github)
        self.random = random.Random(8)
        self.traffic = Traffic()
        self.now = 0.0
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()

    def at(self, seconds: float, step: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (seconds, next(self._order), step))

    def start_ci(self, where: stories.Pull | stories.Repository, failing: int) -> None:
        """Jobs end within 45 minutes."""
        jobs = stories.start_ci(where, JOBS)
        failures = self.random.sample(jobs, failing)
        for job in jobs:
            ends = self.now + self.random.uniform(60, 2700)
            self.at(ends, partial(stories.finish, job, fails=job in failures))

    def play(self, tick: float, tell: Callable[[float], None] = lambda now: None) -> None:
        """The bot gets its webhooks, and does all that is due, every `tick` seconds."""
        while self._agenda or self.github.webhooks.pending:
            self.now += tick
            self.github.advance(tick)
            while self._agenda and self._agenda[0][0] <= self.now:
                heapq.heappop(self._agenda)[2]()
            self._deliver()
            self.app.run_due()
            self._count_requests()
            tell(self.now)
        if failures := Failures(self.app.services.db).newest():
            raise RuntimeError(f"work gave up: {failures[0]}")

    def _deliver(self) -> None:
        webhooks = self.github.webhooks
        deliveries = [Delivery(e.guid, e.name, webhooks.signed(e)[0]) for e in webhooks.pending]
        webhooks.pending.clear()
        webhooks.events.clear()
        record(self.app.services, [(delivery, work_for(delivery)) for delivery in deliveries])

    def _count_requests(self) -> None:
        traffic = self.traffic
        for request in self.github.requests:
            traffic.downloads += request.kind == "download"
            if request.kind != "rest" or request.path.startswith("/app"):
                continue
            (traffic.reads if request.method == "GET" else traffic.writes).append(self.now)
            if request.status != 304:
                traffic.charged.append(self.now)
            traffic.comment_writes += request.method != "GET" and "drci-comment-start" in str(request.body)
            traffic.refused += request.status in (403, 429)
        self.github.requests.clear()


@contextmanager
def _day() -> Iterator[Day]:
    with Simulator() as github, TemporaryDirectory() as folder:
        start = datetime.now(UTC)
        github.clock = lambda: start
        settings = Settings(_env_file=None, **settings_for(github, Path(folder)))
        with closing(App(settings, github.now)) as app:
            yield Day(github, app)


def one_push(failing: int) -> Traffic:
    """From the push to the last job's end, on a base whose own CI the bot has seen."""
    with _day() as day:
        day.repo.commit({"ops.py": "ADD = 2\n"})
        stories.run_ci(stories.start_ci(day.repo, JOBS))
        pull = stories.open_pull(day.repo)
        day.play(tick=5)
        day.traffic = Traffic()
        pull.push({"op.py": "N = 1\n"})
        day.start_ci(pull, failing)
        day.play(tick=10)
        return day.traffic


@dataclass(frozen=True)
class Outcome:
    pushes: int
    traffic: Traffic
    unfinished_comments: int


def busy_hours(hours: range, tell: Callable[[float], None]) -> Outcome:
    """Sixty open pull requests, with the sweep, a trunk commit for six pushes, and a command for two."""
    with _day() as day:
        pulls = [stories.open_pull(day.repo) for _ in range(PULLS)]
        day.at(2 * HOUR, lambda: None)
        day.play(tick=120)
        day.traffic, start, turns = Traffic(), day.now, count()

        def push() -> None:
            turn = next(turns)
            pull = pulls[turn % PULLS]
            pull.push({f"change_{turn}.py": "N = 1\n"})
            day.start_ci(pull, failing=day.random.choice((0, 0, 1, 2, 3, 12)))
            if turn % 2 == 0:
                pull.comment("@pytorchbot drci", by="maintainer")
            if turn % 6 == 0:
                day.repo.commit({"ops.py": f"ADD = {turn}\n"})
                day.start_ci(day.repo, failing=1)

        for offset, hour in enumerate(hours):
            for _ in range(PUSHES_BY_HOUR[hour]):
                day.at(start + (offset + day.random.random()) * HOUR, push)
        for quarter in range(4 * len(hours) + 4):
            day.at(start + quarter * 900, day.app.enqueue_sweeps)
        day.play(tick=60, tell=lambda now: tell(now - start))
        pushes = next(turns)
        bodies = [c.body for pull in pulls[:pushes] for c in pull.comments if "drci-comment-start" in c.body]
        return Outcome(pushes, day.traffic, sum("pending" in body.lower() for body in bodies))
