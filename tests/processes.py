"""The real `lamplighter` command, as a process of its own, pointed at the simulator."""

import json
import os
import signal
import subprocess
import sys
import time

import httpx

SECRET = "a-webhook-secret-for-tests"
PATIENCE = 120


def eventually(look, what="the expected state"):
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"{what} never came"
        time.sleep(0.05)
    return found


def settings_for(github, data_dir, **changes):
    return {
        "github_url": github.url,
        "app_id": github.app.id,
        "private_key": github.app.private_key,
        "webhook_secret": SECRET,
        "data_dir": data_dir,
        **changes,
    }


def environment(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LAMPLIGHTER_")}
    given = {
        f"LAMPLIGHTER_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }
    return inherited | given


def run(folder, settings, *arguments):
    """Runs a command to its end in `folder`, where no developer's `.env` lies."""
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=environment(settings), capture_output=True, text=True, timeout=PATIENCE
    )


class Process:
    """`serve` or `worker`, listening on a free port once it is made."""

    def __init__(self, folder, settings, subcommand="serve"):
        self._log = folder / f"{subcommand}-{time.monotonic_ns()}.log"
        command = [sys.executable, "-m", "bot", subcommand, "--port", "0"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(command, cwd=folder, env=environment(settings), stderr=log)
        self.pid = self._process.pid
        try:
            eventually(lambda: self._process.poll() is not None or self.logged("started"), "the start")
            assert self._process.poll() is None, self.log_text
        except BaseException:
            self.kill()
            raise
        self.url = f"http://127.0.0.1:{self.logged('listening')[0]['port']}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.http.close()
        self.kill()

    @property
    def log_text(self):
        return self._log.read_text()

    def logged(self, event):
        lines = (line for line in self.log_text.splitlines(keepends=True) if line.endswith("}\n"))
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def deliver(self, body, headers):
        return self.http.post("/webhook", content=body, headers=headers).status_code

    def terminate(self):
        self._process.send_signal(signal.SIGTERM)

    def wait(self):
        return self._process.wait(PATIENCE)

    def kill(self):
        self._process.kill()
        self._process.wait()
