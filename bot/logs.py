"""Structured logs on standard error, the libraries' included, with credentials hidden."""

import logging
import re
import sys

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


class _Writer(structlog.WriteLogger):
    """A log that takes no more, as on a full disk, must not stop what is being logged."""

    def msg(self, message: str) -> None:
        try:
            super().msg(message)
        except OSError:
            LOG_LINES_LOST.inc()

    debug = info = warning = error = critical = exception = msg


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
        logger_factory=lambda *_: _Writer(sys.stderr),
    )
    handler = logging.StreamHandler()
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
