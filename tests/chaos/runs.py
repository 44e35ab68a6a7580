"""One history, played calmly or in a storm."""

import random
import sqlite3
import threading
import time
from contextlib import closing, suppress
from datetime import timedelta

import httpx

from bot.app import App
from bot.model.events import Delivery
from bot.routes.deliveries import work_for
from bot.settings import Settings
from bot.sim.state.base import LOCK
from bot.store.database import DatabaseUnavailable
from bot.store.deliveries import Deliveries
from bot.store.failures import Failures
from bot.web.intake import record
from tests.chaos import evidence, flakes, history, incidents, landing, outcome, shipping, stacks
from tests.chaos.nursery import SharedClock
from tests.postgres import free_port
from tests.processes import PATIENCE, SECRET, settings_for

_FURTHER_STORIES = (evidence, flakes, incidents, stacks, landing, shipping)
_CLOCK_JUMP_LIMIT = 50
_STARTED = {
    "sqlite": "SELECT json_extract(work, '$.id') FROM queued_work WHERE started",
    "postgresql": "SELECT (args ->> 'work')::json ->> 'id' FROM procrastinate_jobs WHERE attempts > 0",
}


def history_of(seed):
    """Two seeds share each history, so that it can be played on both engines."""
    return seed // 2


def _stories(history_seed):
    begun = [one for one in _FURTHER_STORIES if history_seed >= one.FIRST_HISTORY]
    return max(begun, key=lambda one: one.FIRST_HISTORY, default=history)


class Calm:
    """The bot runs in this process, one task at a time, and nothing goes wrong."""

    def __init__(self, github, folder, database_url, history_seed):
        github.reset()
        self.github, self.history_seed = github, history_seed
        self.clock = SharedClock(folder / "clock")
        self.clock.set(github.now())
        github.clock = self.clock
        # The sweep comes only when a story calls for it, so that it cannot hide what webhooks get wrong.
        self.settings = settings_for(github, folder / "data", database_url=database_url, sweep_minutes=1440)
        self.app = App(Settings(_env_file=None, **self.settings), self.clock)
        self.repo = history.create_repository(github)
        github.webhooks.connect(self.deliver, SECRET, hold=True)

    def play(self):
        """How GitHub ended, and what went wrong on the way."""
        approved = {}
        with closing(self):
            self.rest()
            for steps in _stories(self.history_seed).phases(
                self.repo, self.history_seed, lambda sha: approved.update({sha: self._asked()})
            ):
                self.phase(steps)
            self.wait(3600)
            self.app.enqueue_sweeps()
            self.wait(60)
            gave_up = [
                f"{one.work.task} gave up: {one.error}" for one in Failures(self.app.services.db).newest()
            ]
        unapproved = outcome.unapproved_tags(self.github, self.repo, approved)
        return outcome.describe(self.repo), gave_up + unapproved + outcome.harmful_messages(self.repo)

    def close(self):
        self.app.close()

    def phase(self, steps):
        for step in steps:
            self.advance(1)
            step()
        self.wait(60)

    def deliver(self, body, headers):
        delivery = Delivery(headers["X-GitHub-Delivery"], headers["X-GitHub-Event"], body)
        record(self.app.services, [(delivery, work_for(delivery))])
        return 202

    def rest(self):
        while self.github.webhooks.flush() + self.app.run_due():
            pass

    def wait(self, seconds):
        """Lets `seconds` pass, and then however long it takes until no work waits for a retry."""
        self.rest()
        for _ in range(_CLOCK_JUMP_LIMIT):
            self.advance(seconds)
            self.rest()
            retries = [one.due_at for one in self.retrying(self.app.services.queue.backlog(100))]
            if not retries:
                return
            seconds = (max(retries) - self.clock()).total_seconds() + 1
        raise AssertionError("the bot never stops retrying")

    def retrying(self, backlog):
        """The work that has started and waits to go on. It holds its lock."""
        db = self.app.services.db
        with db.read() as connection:
            started = set(connection.exec_driver_sql(_STARTED[db.engine.dialect.name]).scalars())
        return [one for one in backlog if one.work.id in started and one.due_at > self.clock()]

    def advance(self, seconds):
        self.clock.set(self.clock() + timedelta(seconds=seconds))

    def _asked(self):
        return len(self.github.requests)


class Lagging(Calm):
    """The bot acts on each step at once, while GitHub's reads do not show it yet."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.github.lag()

    def phase(self, steps):
        for step in steps:
            self.advance(1)
            step()
            self.rest()
        for _ in range(10):
            self.advance(1)
            self.rest()
        self.wait(60)


class Storm(Lagging):
    """The bot is real processes: one on SQLite, and on PostgreSQL a `serve` and a `worker`."""

    def __init__(self, github, folder, database_url, seed, nursery, cluster=None):
        super().__init__(github, folder, database_url, history_of(seed))
        self.struck = []
        self._folder, self._nursery, self._cluster = folder, nursery, cluster
        self._chance, self._striking = random.Random(f"{seed} webhooks"), random.Random(f"{seed} requests")
        self._port = free_port()
        self._http = httpx.Client(trust_env=False, verify=False, timeout=PATIENCE)
        self._pids = dict.fromkeys([self._port, None] if cluster else [self._port])
        self._left = {"kill before": 1, "kill after": 2, "stop the database": 1, "exhaust": 1, "throttle": 1}
        self._raging = self._lose_the_answer = self._must_sweep = False
        self._outage = None
        self._mending = threading.RLock()
        self._limited_until = self.clock()
        github.faults.fail("*", "", times=10**9, when=self._strike)
        github.faults.fail("*", "", times=10**9, after=True, when=lambda request: self._lose_the_answer)

    def close(self):
        self._raging = False
        self._end_outage()
        for port in self._pids:
            self._kill(port)
        self._http.close()
        super().close()

    def phase(self, steps):
        self._raging = True
        for step in steps:
            self.advance(1)
            step()
            if self._chance.random() < 0.5:
                self._send_badly()
        self._send_badly()
        self.rest()
        self.advance(3)
        self.rest()
        self._raging = False
        self.advance(max(0, (self._limited_until - self.clock()).total_seconds()))
        self._recover()
        if self._must_sweep:
            self._must_sweep = False
            self.app.enqueue_sweeps()
        self.wait(60)

    def deliver(self, body, headers):
        try:
            return self._http.post(
                f"http://127.0.0.1:{self._port}/webhook", content=body, headers=headers
            ).status_code
        except httpx.TransportError:
            return 0

    def rest(self):
        def is_resting():
            self._mend()
            sent = self.github.webhooks.flush()
            busy = self._has_work_to_do()
            return not (sent or busy or self.github.webhooks.pending or None in self._pids.values())

        self._until(is_resting, "the bot never comes to rest")

    def _has_work_to_do(self):
        backlog = self.app.services.queue.backlog(100)
        holders = [one.work for one in self.retrying(backlog) if one.work.lock]
        return any(
            one.running
            or (
                one.due_at <= self.clock()
                and not any(h.lock == one.work.lock and h.priority >= one.work.priority for h in holders)
            )
            for one in backlog
        )

    def _until(self, look, otherwise):
        started = time.monotonic()
        while True:
            with suppress(DatabaseUnavailable):
                if look():
                    return
            waited = time.monotonic() - started
            assert waited < 2 * PATIENCE, otherwise
            time.sleep(min(1, 0.1 + waited / 4))

    def _send_badly(self):
        webhooks, chance = self.github.webhooks, self._chance
        for event in list(webhooks.pending):
            luck = chance.random()
            if luck < 0.1:
                webhooks.drop(event)
            elif luck < 0.13 and event.name != "pull_request_review":
                # Not even in GitHub's log. Only that log can bring back a command in a review.
                webhooks.pending.remove(event)
                self._must_sweep = True
            elif luck < 0.3:
                webhooks.pending.append(event)
        with LOCK:
            chance.shuffle(webhooks.pending)
        webhooks.flush()

    def _recover(self):
        """The bot looks at GitHub's log of deliveries every two minutes."""
        store, log = Deliveries(self.app.services.db), self.github.webhooks.deliveries

        def has_all():
            self._mend()
            if all(store.seen(one.event.guid) for one in log if one.status != 202):
                return True
            if time.monotonic() > self._advanced_at + 2:
                self._advanced_at = time.monotonic()
                self.advance(121)
            return False

        self._advanced_at = 0
        self._until(has_all, "missed deliveries were never recovered")

    def _strike(self, request):
        """Runs in the simulator, just before a request of the bot's. True fails it before it takes effect."""
        self._lose_the_answer = False
        writes = request.method != "GET" and not request.path.endswith("upload-pack")
        if not self._raging or self._striking.random() > (0.3 if writes else 0.03):
            return False
        strike = self._striking.choice(
            [*("fail before", "fail after") * 3, "expire tokens", *(s for s, n in self._left.items() if n)]
        )
        self.struck.append(f"{strike}: {request.method} {request.path}")
        if strike in self._left:
            self._left[strike] -= 1
        if strike.startswith("kill"):
            for port in self._pids:
                if port or self._striking.random() < 0.5:
                    self._kill(port)
        elif strike == "stop the database":
            self._begin_outage()
        elif strike == "expire tokens":
            self.github.expire_tokens()
        elif strike in ("exhaust", "throttle"):
            getattr(self.github.limits, strike)(300)
            self._limited_until = self.clock() + timedelta(seconds=302)
        self._lose_the_answer = strike == "fail after"
        return strike.endswith("before")

    def _kill(self, port):
        with self._mending:
            if pid := self._pids[port]:
                self._pids[port] = None
                self._nursery.kill(pid)

    def _begin_outage(self):
        with self._mending:
            if self._cluster:
                self._cluster.stop()
                self._outage = (time.monotonic() + 0.5, self._cluster.start)
            else:
                # Another program holds the file, now and then for longer than the bot waits for it.
                holder = sqlite3.connect(self.app.services.db.file, timeout=PATIENCE, check_same_thread=False)
                holder.execute("BEGIN IMMEDIATE")
                ending = threading.Timer(self._striking.choice((0.5, 0.5, 9)), holder.close)
                ending.start()
                self._outage = (0, ending.join)

    def _end_outage(self):
        with self._mending:
            if self._outage:
                (until, end), self._outage = self._outage, None
                time.sleep(max(0, until - time.monotonic()))
                end()

    def _mend(self):
        """Does what an operator's supervisor would."""
        with self._mending:
            self._end_outage()
            for port in [port for port, pid in self._pids.items() if pid is None]:
                log = self._folder / f"{time.monotonic_ns()}-{'serve' if port else 'worker'}.log"
                log.touch()
                settings = self.settings | {"takeover_seconds": 6}
                self._pids[port] = self._nursery.start(settings, self._folder / "clock", log, port)
                self._until(lambda log=log: '"started"' in log.read_text(), f"the bot did not start: {log}")
