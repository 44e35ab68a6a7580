"""Starts real `serve` and `worker` processes by forking one that has already imported the bot.

They read the time from a file, which the test writes.
"""

import gc
import json
import mmap
import os
import signal
import struct
import subprocess
import sys
import threading
import traceback
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from bot.app import App
from bot.cli.running import run_until_signalled
from bot.logs import configure_logs
from bot.routes.deliveries import TASKS
from bot.settings import Settings
from bot.store.migrate import latest_revision
from bot.triage.logs import explain
from bot.web.server import create_web_app
from tests.chaos.history import FAILURE


class SharedClock:
    def __init__(self, file):
        with Path(file).open("a+b") as opened:
            opened.truncate(8)
            self._memory = mmap.mmap(opened.fileno(), 8)

    def __call__(self):
        return datetime.fromtimestamp(struct.unpack("d", self._memory)[0], UTC)

    def set(self, moment):
        self._memory[:] = struct.pack("d", moment.timestamp())


def lean_environment():
    """`requests` searches the whole environment for proxies at every call."""
    return {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}


class Nursery:
    def __init__(self):
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tests.chaos.nursery"],
            cwd=Path(__file__).parents[2],
            env=lean_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def start(self, settings, clock_file, log_file, port):
        """The id of a new `serve`, or with no port a `worker`."""
        return self._ask({"settings": settings, "clock": clock_file, "log": log_file, "port": port})

    def kill(self, pid):
        self._ask({"kill": pid})

    def close(self):
        self._process.communicate()

    def _ask(self, request):
        with self._lock:
            print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
            return int(self._process.stdout.readline())


def _become_the_bot(settings, clock, log, port):
    try:
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
        os.dup2(2, 1)
        configure_logs("json")
        app = App(Settings(_env_file=None, **settings), SharedClock(clock))
        run_until_signalled(app, create_web_app, port and ("127.0.0.1", port))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _kill(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def _main():
    # Whatever is loaded on first use would be loaded again by every child.
    for module in (
        "bot.queue.postgres",
        "sqlalchemy.dialects.postgresql.psycopg",
        "uvloop",
        "uvicorn.protocols.http.httptools_impl",
    ):
        import_module(module)
    latest_revision()
    explain([FAILURE.encode()])
    for task in TASKS.values():
        task._parameters  # noqa: B018
    gc.freeze()
    children = set()
    try:
        for request in map(json.loads, sys.stdin):
            if pid := request.get("kill"):
                children.remove(pid)
                _kill(pid)
            elif pid := os.fork():
                children.add(pid)
            else:
                _become_the_bot(**request)
            print(pid, flush=True)
    finally:
        for pid in children:
            _kill(pid)


if __name__ == "__main__":
    _main()
