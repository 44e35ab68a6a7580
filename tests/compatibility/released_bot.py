"""The released bot, in a process of its own, worked step by step as `World` works today's.

Run as a script, this file is that process, and its `bot` is the released one.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace


class ReleasedBot:
    def __init__(self, tree, settings, clock):
        self._clock = clock
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            cwd=tree,
            env=os.environ | {"PYTHONPATH": str(tree)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._call("start", settings)

    def deliver(self, body, headers):
        return self._call("deliver", body, dict(headers))

    def run_due(self):
        return self._call("run_due")

    def enqueue_sweeps(self):
        return self._call("enqueue_sweeps")

    def backlog(self, limit):
        return [SimpleNamespace(task=task, due_at=due_at) for task, due_at in self._call("backlog", limit)]

    def close(self):
        self._process.communicate()

    def _call(self, step, *arguments):
        pickle.dump((self._clock(), step, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)


class _Steps:
    now = None

    def start(self, settings):
        from fastapi import FastAPI
        from fastapi.testclient import TestClient

        from bot import app
        from bot.settings import Settings
        from bot.web.webhook import webhook_router

        assert Path(app.__file__).parents[1].samefile("."), "this is not the released bot"
        self._app = app.App(Settings(_env_file=None, **settings), lambda: self.now)
        self._web = TestClient(FastAPI(routes=webhook_router(self._app.services).routes))

    def deliver(self, body, headers):
        return self._web.post("/webhook", content=body, headers=headers).status_code

    def run_due(self):
        return self._app.run_due()

    def enqueue_sweeps(self):
        self._app.enqueue_sweeps()

    def backlog(self, limit):
        return [(one.work.task, one.due_at) for one in self._app.services.queue.backlog(limit)]


if __name__ == "__main__":
    steps, answers, sys.stdout = _Steps(), sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            steps.now, step, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(steps, step)(*arguments), answers)
            answers.flush()
