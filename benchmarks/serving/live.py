"""Measures of a real `lamplighter serve` on SQLite, in real time."""

import re
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.serving import stories
from benchmarks.serving.load import Load, as_request, send, serve_signature_only
from bot.sim import Simulator
from bot.sim.state.issues import Comment
from bot.sim.state.traffic import LoggedRequest
from tests.processes import SECRET, Process, eventually, settings_for

_UNLIMITED = {"content_per_minute": 10**6, "content_per_hour": 10**6}
# What a backlog has put off is not yet due when the bot first comes to rest, but is part of the cost.
_HELD_SECONDS = 4


@dataclass(frozen=True)
class Cost:
    processor_seconds: float
    peak_megabytes: float


class Stage:
    """The simulator in this process; the bot and the load generator each in one of their own."""

    def __init__(self, github: Simulator, bot: Process, generator: ProcessPoolExecutor) -> None:
        self.github, self.bot, self._generator = github, bot, generator
        self.port = int(bot.url.rpartition(":")[2])
        self.repo = stories.create_repository(github)
        github.limits.lift()
        github.webhooks.connect(bot.deliver, SECRET, hold=True)
        self.last_write_to: dict[str, float] = {}
        github.faults.fail("*", "/comments", when=self._time)

    def _time(self, request: LoggedRequest) -> bool:
        """A fault that never strikes. The simulator's own log has only whole seconds."""
        if request.method != "GET":
            self.last_write_to[request.path] = time.time()
        return False

    def take(self, *names: str) -> list[bytes]:
        """Empties the pending webhooks, and returns those with these names, or all, as requests."""
        webhooks = self.github.webhooks
        wanted = [event for event in webhooks.pending if not names or event.name in names]
        webhooks.pending.clear()
        webhooks.events.clear()
        return [as_request(*webhooks.signed(event)) for event in wanted]

    def send(self, requests: list[bytes], port: int | None = None) -> Future[Load]:
        return self._generator.submit(send, port or self.port, requests)

    def settle(self) -> None:
        """Delivers what is pending, and waits until the bot has done all that is due."""
        self.send(self.take()).result()
        while True:
            before = self.metric("lamplighter_work_total")
            time.sleep(0.3)
            busy = self.metric("lamplighter_(?:unhandled_deliveries|running_work|queue_delay_seconds)")
            if not busy and self.metric("lamplighter_work_total") == before:
                break
        if self.metric("lamplighter_failed_work") or self.bot.logged("work_failed"):
            raise RuntimeError(f"work failed: {self.bot.logged('work_failed')[:3]}")

    def metric(self, name: str) -> float:
        found = re.findall(rf"^{name}(?:{{.*}})? (\S+)$", self.bot.http.get("/metrics").text, re.MULTILINE)
        return sum(map(float, found))

    def cost_of(self, happenings: Callable[[], object]) -> Cost:
        self.settle()
        happenings()
        before = self.metric("process_cpu_seconds_total")
        self.settle()
        time.sleep(_HELD_SECONDS)
        self.settle()
        status = Path(f"/proc/{self.bot.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
        return Cost(self.metric("process_cpu_seconds_total") - before, peak)

    def pushes(self, count: int) -> list[bytes]:
        """The `workflow_job` events of pushes with 300 jobs, three for each job."""
        jobs = [stories.start_ci(pull, 300) for pull in self._open_pulls(count)]
        for of_one_push in jobs:
            stories.run_ci(of_one_push)
        return self.take("workflow_job")

    def _open_pulls(self, count: int) -> list[stories.Pull]:
        pulls = [stories.open_pull(self.repo) for _ in range(count)]
        self.settle()
        return pulls


@contextmanager
def stage() -> Iterator[Stage]:
    with Simulator() as github, TemporaryDirectory() as folder:
        settings = settings_for(github, Path(folder, "data"), **_UNLIMITED)
        with (
            Process(Path(folder), settings) as bot,
            ProcessPoolExecutor(1, get_context("spawn")) as generator,
        ):
            yield Stage(github, bot, generator)


@dataclass(frozen=True)
class Intake:
    bot: Load
    bare: Load
    request_bytes: float
    processor_seconds: float
    """The bot's, until every delivery was handled and every comment written."""


def intake(on: Stage) -> Intake:
    requests = on.pushes(12)[:10_000]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = get_context("spawn").Process(target=serve_signature_only, args=(listener, SECRET))
        server.start()
        try:
            on.send(requests[:100], listener.getsockname()[1]).result()
            bare = on.send(requests, listener.getsockname()[1]).result()
        finally:
            server.kill()
            server.join()
    before = on.metric("process_cpu_seconds_total")
    load = on.send(requests).result()
    on.settle()
    size = sum(map(len, requests)) / len(requests)
    return Intake(load, bare, size, on.metric("process_cpu_seconds_total") - before)


def reaction_times(on: Stage) -> list[float]:
    """Commands come ten a second, from the start of a burst until its last event has been handled."""
    issues = [on.repo.open_issue(f"Fault {index}", "") for index in range(40)]
    requests = on.pushes(6)[:5000]
    accepted = on.metric("lamplighter_webhooks_total")
    burst, written = on.send(requests), {}
    eventually(lambda: on.metric("lamplighter_webhooks_total") > accepted)
    for issue in issues:
        if burst.done() and not on.metric("lamplighter_unhandled_deliveries"):
            break
        at = time.time()
        written[issue.comment("@pytorchbot help", by=f"user-{issue.number}").id] = at
        on.github.webhooks.flush()
        time.sleep(0.1)
    burst.result()
    on.settle()
    path = f"/repos/{on.repo.full_name}/issues/comments/{{}}/reactions"
    return [on.last_write_to[path.format(comment)] - at for comment, at in written.items()]


def time_to_final_comment(on: Stage) -> float:
    """The last hundred of 300 jobs finish together, so the very last one's event waits behind the others'."""
    pull = stories.open_pull(on.repo)
    jobs = stories.start_ci(pull, 300)
    stories.run_ci(jobs[:200])
    on.settle()
    stories.run_ci(jobs[200:])
    finished = time.time()
    on.settle()
    comment = _final_comment(pull, 300)
    return on.last_write_to[f"/repos/{on.repo.full_name}/issues/comments/{comment.id}"] - finished


def cost(*, jobs: int = 30, pulls: int = 1, history: int = 0) -> Cost:
    """Of CI on `pulls` pull requests, after `history` commits of trunk have had theirs."""
    with stage() as on:
        stories.run_ci(stories.start_ci(stories.open_pull(on.repo), 30))  # So that all code is loaded.
        for index in range(history):
            on.repo.commit({"ops.py": f"ADD = {index}\n"})
            stories.run_ci(stories.start_ci(on.repo, jobs))

        def happenings() -> None:
            for _ in range(pulls):
                stories.run_ci(stories.start_ci(stories.open_pull(on.repo), jobs))

        found = on.cost_of(happenings)
        for pull in on.repo.pulls[1:]:
            _final_comment(pull, jobs)
        return found


def _final_comment(pull: stories.Pull, jobs: int) -> Comment:
    """A figure counts only if the bot has done the whole work."""
    (comment,) = [one for one in pull.comments if "drci-comment-start" in one.body]
    passed = jobs - sum(map(stories.is_failing, range(jobs)))
    if f"{passed:,} passed" not in comment.body or "pending" in comment.body:
        raise RuntimeError(f"the comment is not final:\n{comment.body}")
    return comment
