"""What `serve` and `worker` share: running until a signal, and then draining."""

import gc
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from types import FrameType

import click
import structlog
import uvicorn
from fastapi import FastAPI

from bot.app import App
from bot.model.errors import InputError
from bot.tasks.context import Services

log = structlog.get_logger()

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# GitHub gives up on a delivery after this long.
_REQUEST_SECONDS = 10
# While a task computes, the web server waits this long for the interpreter at each of its many steps.
_SWITCH_SECONDS = 0.0005
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def run_until_signalled(
    app: App, web_app: Callable[[Services], FastAPI], address: tuple[str, int] | None
) -> None:
    """At the first signal, finishes the requests and tasks under way. A second one ends the process."""
    signalled = threading.Event()

    def begin_draining(_number: int, _frame: FrameType | None) -> None:
        signalled.set()
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    for number in _SIGNALS:
        signal.signal(number, begin_draining)
    with closing(app), app.working(), ExitStack() as serving:
        if address:
            _serve(serving, web_app(app.services), _listen(*address), signalled)
        sys.setswitchinterval(_SWITCH_SECONDS)
        calm_the_collector()
        log.info("started", workers=app.services.settings.workers, shadow=app.services.settings.shadow)
        while not signalled.wait(0.5):
            pass
        log.info("draining")
    log.info("stopped")


def calm_the_collector() -> None:
    """By default it runs many times in one request, and each full run walks all the imported code."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info("listening", host=host, port=listener.getsockname()[1])
    return listener


def _serve(serving: ExitStack, web_app: FastAPI, listener: socket.socket, ended: threading.Event) -> None:
    config = uvicorn.Config(
        web_app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # Longer than a proxy's, which would otherwise send into a closing socket.
        timeout_graceful_shutdown=_REQUEST_SECONDS,
    )
    server = uvicorn.Server(config)

    def run() -> None:
        try:
            server.run([listener])
        finally:
            ended.set()

    def stop() -> None:
        died = not thread.is_alive()
        server.should_exit = True
        thread.join()
        if died:
            raise click.ClickException("the web server stopped by itself; see the log")

    # In a thread, so that uvicorn leaves the signals alone: it would raise them again before tasks drain.
    thread = threading.Thread(target=run, name="web", daemon=True)
    thread.start()
    serving.callback(stop)
