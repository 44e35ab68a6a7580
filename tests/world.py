"""A repository on the simulator with the real bot installed, for tests that read as stories.

Time stands still unless the story moves it, and the bot works only while the world settles.
"""

from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property

from fastapi import FastAPI
from fastapi.testclient import TestClient

from bot.app import App
from bot.github.registration import PERMISSIONS
from bot.model.work import Work
from bot.routes.app_events import SUBSCRIBED_EVENTS
from bot.settings import Settings
from bot.store.failures import Failures
from bot.tasks.context import Context
from bot.web.server import create_web_app
from bot.web.webhook import webhook_router
from tests.contract import schemas

REPO = "acme/widgets"
WEBHOOK_SECRET = "a-secret-for-tests"
STATUS_MARKER = "<!-- drci-comment-start -->"


class World:
    def __init__(self, github, data_dir, database_url=None):
        self.github = github
        start = datetime.now(UTC)
        github.clock = lambda: start
        github.limits.lift()
        # Every story also shows that what `setup` asks for is enough.
        github.app.permissions, github.app.events = dict(PERMISSIONS), sorted(SUBSCRIBED_EVENTS)
        self.repo = github.create_repository(REPO, {"README.md": "# Widgets\n", "ops.py": "ADD = 1\n"})
        self._settings = {
            "github_url": github.url,
            "app_id": github.app.id,
            "private_key": github.app.private_key,
            "webhook_secret": WEBHOOK_SECRET,
            "data_dir": data_dir,
            "database_url": database_url,
            "content_per_minute": 10**6,
            "content_per_hour": 10**6,
            "public_url": "https://lamplighter.example",
        }
        self._running = ExitStack()
        self._paused = False
        self._read = {}
        self.restart()
        github.webhooks.connect(self._deliver, WEBHOOK_SECRET, hold=True)

    def restart(self, **settings):
        """Starts the bot anew on the same database, with any `settings` changed."""
        self._running.close()
        self._settings |= settings
        self.app = App(Settings(_env_file=None, **self._settings), self.github.now)
        self._running.callback(self.app.close)
        self.services = self.app.services
        vars(self).pop("web", None)
        # Building the dashboard's routes takes longer than most stories do.
        self._webhook = self._running.enter_context(
            TestClient(FastAPI(routes=webhook_router(self.services).routes))
        )

    @cached_property
    def web(self):
        """A client of the whole web application."""
        return self._running.enter_context(TestClient(create_web_app(self.services)))

    def close(self):
        self._running.close()

    def context(self):
        """What a task would be given."""
        return Context(self.services, Work("test", REPO, {}))

    @property
    def bot_login(self):
        return self.services.github.credentials.login

    # Steps

    def configure(self, text, path=".github/lamplighter.yml"):
        self.repo.commit({path: text}, message=f"Change {path}")
        self.settle()

    def open_pull(self, **details):
        details.setdefault("by", "contributor")
        details.setdefault("files", {"ops.py": "ADD = 2\n"})
        return self.thread(self.repo.open_pull(**details))

    def open_issue(self, title="Something is wrong", body="", **details):
        return self.thread(self.repo.open_issue(title, body, **details))

    def thread(self, simulated):
        self.settle()
        return Thread(self, simulated)

    def settle(self, seconds=5):
        """Delivers webhooks and works, until nothing more is due within `seconds`."""
        if self._paused:
            return
        end = self.github.now().timestamp() + seconds
        for _ in range(10_000):
            if self.github.webhooks.flush() + self.app.run_due():
                continue
            now = self.github.now().timestamp()
            due = [queued.due_at.timestamp() for queued in self.services.queue.backlog(1000)]
            due += [step.timestamp()] if (step := self.github.agenda.soonest) else []
            soonest = min((moment for moment in due if moment > now), default=None)
            if soonest is None or soonest > end:
                return
            self.github.advance(-((now - soonest) // 1))
        raise AssertionError("the bot never comes to rest")

    def wait(self, seconds):
        """Lets time pass, with the bot working."""
        end = self.github.now().timestamp() + seconds
        self.settle(seconds)
        self.github.advance(max(0, end - self.github.now().timestamp()))
        self.settle()

    def sweep(self):
        self.settle()
        self.app.enqueue_sweeps()
        self.settle()

    @contextmanager
    def paused(self):
        """The bot sees nothing of these steps until the block ends."""
        self._paused = True
        try:
            yield
        finally:
            self._paused = False
        self.settle()

    @contextmanager
    def webhooks_lost(self):
        self.settle()
        with self.paused():
            yield
            self.github.webhooks.pending.clear()

    # Looking

    def requests(self, *methods):
        """What the bot asked of the REST API."""
        return [
            request
            for request in self.github.requests
            if request.kind == "rest" and (not methods or request.method in methods)
        ]

    def writes(self):
        changes = self.requests("POST", "PUT", "PATCH", "DELETE")
        return [request for request in changes if not request.path.endswith("/access_tokens")]

    def unread(self, simulated):
        """The bot's comments that are new or changed since they were read, but for the status comment."""
        return [
            comment
            for comment in simulated.comments
            if comment.author == self.bot_login
            and comment.body.startswith("<!-- lamplighter:")
            and STATUS_MARKER not in comment.body
            and self._read.get(comment.id) != comment.body
        ]

    def mark_read(self, comment):
        self._read[comment.id] = comment.body

    def take_failures(self):
        """Why work gave up. Unless a test takes these, they fail it."""
        store = Failures(self.services.db)
        failures = store.newest()
        for failure in failures:
            store.remove(failure.work.id)
        return [f"{failure.work.task}: {failure.error}" for failure in failures]

    def check_nothing_went_unnoticed(self):
        assert schemas.request_problems(self.github.requests) == []
        assert self.take_failures() == []
        assert [
            queued.work.task for queued in self.services.queue.backlog(1000) if queued.work.failures
        ] == []
        assert [c.body for pull in self.repo.pulls for c in self.unread(pull) if c.id not in self._read] == []

    def _deliver(self, body, headers):
        status = self._webhook.post("/webhook", content=body, headers=headers).status_code
        assert status == 202, f"{headers} was answered with {status}"
        return status


class Thread:
    """A simulated issue or pull request. After each of its steps, the world settles."""

    def __init__(self, world, simulated):
        vars(self).update(world=world, simulated=simulated)

    def __getattr__(self, name):
        found = getattr(self.simulated, name)
        if not callable(found):
            return found

        def step(*args, **kwargs):
            result = found(*args, **kwargs)
            self.world.settle()
            return result

        return step

    def __setattr__(self, name, value):
        setattr(self.simulated, name, value)

    def replies(self):
        """Reads every unread reply."""
        self.world.settle()
        unread = self.world.unread(self.simulated)
        for comment in unread:
            self.world.mark_read(comment)
        return [comment.body for comment in unread]

    def expect_reply(self, *fragments):
        """Reads the next reply, which must hold every fragment."""
        self.world.settle()
        unread = self.world.unread(self.simulated)
        assert unread, f"no reply; expected {fragments}"
        self.world.mark_read(unread[0])
        for fragment in fragments:
            assert fragment in unread[0].body
        return unread[0].body

    @property
    def status_comment(self):
        """The text of the one status comment."""
        self.world.settle()
        (body,) = [
            c.body for c in self.comments if c.author == self.world.bot_login and STATUS_MARKER in c.body
        ]
        return body
