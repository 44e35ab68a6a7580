"""Structured logs on standard error, the libraries' included, with credentials hidden."""

import io
import logging
import os
import re
import sys
import threading
from typing import TextIO, cast

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from bot.metrics import LOG_LINES_LOST
from bot.redaction import redact

# At INFO these would log each request's address, and a download's address is a credential.
_QUIET_LIBRARIES = ("alembic", "github", "httpcore", "httpx", "uvicorn")
_COMMAND_AT_LINE_START = re.compile(r"((?:^|[\r\n])[^\S\r\n]*):(?=:)")


def without_workflow_commands(output: str) -> str:
    """An Actions runner obeys `##[` anywhere, and `::` at a line's start. JSON keeps its meaning."""
    return _COMMAND_AT_LINE_START.sub(r"\1: ", output.replace("##[", "#\\u0023["))


class _StandardError(io.TextIOBase):
    """A log that takes no more, as on a full disk, must not stop what is being logged."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._mid_line = False

    def write(self, line: str) -> int:
        with self._lock:
            try:
                if sys.stderr is sys.__stderr__:
                    self._write_unbuffered(line)
                else:
                    print(line, end="", file=sys.stderr, flush=True)
            except OSError:
                LOG_LINES_LOST.inc()
        return len(line)

    def _write_unbuffered(self, line: str) -> None:
        """Python's buffer would keep what the disk refused, and turn the exit code into 120 over it."""
        # A line that was cut short must not spoil the next one.
        rest = (f"\n{line}" if self._mid_line else line).encode(sys.stderr.encoding, "backslashreplace")
        while rest:
            written = os.write(sys.stderr.fileno(), rest)
            self._mid_line, rest = not rest[:written].endswith(b"\n"), rest[written:]


_LOG = cast(TextIO, _StandardError())


def configure_logs(style: str = "auto", level: int = logging.INFO) -> None:
    """`style` is json, text, or auto: text on a terminal."""
    as_json = style == "json" or (style == "auto" and not sys.stderr.isatty())
    enrich: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.format_exc_info,  # Without local variables, which may hold a token.
        _redact_values,
    ]
    lay_out = (
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=False, timestamp_key="time", exception_formatter=structlog.dev.plain_traceback
        )
    )

    def render(logger: WrappedLogger, method: str, event: EventDict) -> str:
        return without_workflow_commands(str(lay_out(logger, method, event)))

    structlog.configure(
        processors=[*enrich, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(_LOG),
    )
    handler = logging.StreamHandler(_LOG)
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=enrich))
    logging.basicConfig(handlers=[handler], level=level)
    logging.captureWarnings(True)  # The YAML reader's warnings quote the file.
    for name in _QUIET_LIBRARIES:
        logging.getLogger(name).setLevel(logging.WARNING)


def _redact_values(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    return {
        name: value if name.startswith("_") or isinstance(value, int | float | None) else redact(str(value))
        for name, value in event.items()
    }
