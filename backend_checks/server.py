"""The fork server: imports everything once, then forks one process for each cell.

It reads a `Batch` a line and answers with an `Ending` a line. It and its cells stop when its input closes.
"""

import argparse
import contextlib
import faulthandler
import gc
import json
import os
import resource
import select
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from backend_checks import source, worker
from backend_checks.jobs import Batch, Ending, Errand, Job, Limits

_POLL_SECONDS = 0.02


@dataclass
class _Child:
    index: int
    started: float
    timed_out: bool = False


def _preload(backends: list[str], modules: list[str]) -> None:
    # Each cell that needs what failed here reports the error.
    with contextlib.suppress(Exception):
        source.load("executorch.exir")
        source.load("backend_checks.pipeline")
        for backend in backends:
            with contextlib.suppress(Exception):
                source.load_backend(backend).warm_up()
        source.load("backend_checks.speedups").warm_up()
    for module in modules:
        with contextlib.suppress(Exception):
            source.load(module)
    gc.freeze()  # Or every collection in a child would copy the pages that it visits.
    gc.enable()


def _run_batch(batch: Batch) -> Iterator[Ending]:
    waiting = list(enumerate(batch.jobs))
    running: dict[int, _Child] = {}
    try:
        while waiting or running:
            while waiting and len(running) < batch.limits.workers:
                index, job = waiting.pop(0)
                running[os.fork() or _become_cell(job, batch.limits)] = _Child(index, time.monotonic())
            if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
                return  # Nothing is sent during a batch, so the runner has gone.
            for pid in list(running):
                if ending := _check_on(pid, running[pid], batch.limits):
                    del running[pid]
                    yield ending
    finally:
        for pid in running:
            _signal_cell(pid, signal.SIGKILL)


def _check_on(pid: int, child: _Child, limits: Limits) -> Ending | None:
    seconds = time.monotonic() - child.started
    ended, status = os.waitpid(pid, os.WNOHANG)
    if ended:
        _signal_cell(pid, signal.SIGKILL)  # Compilers that it left running.
        code = os.waitstatus_to_exitcode(status)
        return Ending(index=child.index, exit_code=code, timed_out=child.timed_out, seconds=seconds)
    if seconds > limits.seconds:
        # The first signal puts the stack in the log; the second comes if that does not end it.
        if not child.timed_out or seconds > limits.seconds + 2:
            _signal_cell(pid, signal.SIGKILL if child.timed_out else signal.SIGTERM)
        child.timed_out = True
    return None


def _signal_cell(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, number)


def _become_cell(job: Job | Errand, limits: Limits) -> NoReturn:
    try:
        os.setpgid(0, 0)  # So that its compilers can be ended with it.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.close(_ANSWERS)
        faulthandler.register(signal.SIGTERM, chain=True)
        ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
        memory = limits.memory_mib * 2**20
        if ceiling == resource.RLIM_INFINITY or memory < ceiling:
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        worker.run(job)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--source", type=Path)
    parser.add_argument("--preload", action="append", default=[])
    parser.add_argument("--watch", action="append", default=[], type=json.loads)
    parser.add_argument("backends", nargs="*")
    arguments = parser.parse_args()
    gc.disable()  # Imports make millions of objects and almost no garbage.
    source.use_checkout(arguments.source, dict(arguments.watch))
    _preload(arguments.backends, arguments.preload)
    os.write(_ANSWERS, b"ready\n")
    for line in sys.stdin:
        for ending in _run_batch(Batch.model_validate_json(line)):
            os.write(_ANSWERS, f"{ending.model_dump_json()}\n".encode())


if __name__ == "__main__":
    _ANSWERS = os.dup(1)
    os.dup2(2, 1)  # Libraries print.
    main()
    os._exit(0)  # Tearing torch down takes seconds.
