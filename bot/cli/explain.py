"""`lamplighter explain`: names the causes of failure in CI logs."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

import click

from bot.model.causes import Cause, Explanation
from bot.model.errors import InputError
from bot.triage.logs import RULES_PATH, RuleSet, explain, load_rules, read_baseline

SHOWN_BY_DEFAULT = 10

_CHUNK = 1 << 20
_LONG_FILE = 32 << 20
_PROGRESS_EVERY = 100 << 20
_ARCHIVES = (b"PK\x03\x04", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"BZh91AY")  # zip, xz, zstd, bzip2
_LOG = click.Path(exists=True, dir_okay=False, allow_dash=True)
_JSON_KEYS = ("line", "text", "signature", "kind", "excerpt", "specific", "test", "report")
_UNPRINTABLE = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], " ")


@click.command()
@click.argument("logs", nargs=-1, required=True, type=_LOG, metavar="LOG...")
@click.option("--baseline", type=_LOG, metavar="PASSING_LOG", help="A passing log of the same job.")
@click.option("--rules", "rule_file", type=_LOG, metavar="FILE", help=f"More rules, as in {RULES_PATH}.")
@click.option("--all", "show_all", is_flag=True, help=f"Show every cause, not the first {SHOWN_BY_DEFAULT}.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a log, with every cause.")
def command(
    logs: tuple[str, ...], baseline: str | None, rule_file: str | None, show_all: bool, as_json: bool
) -> None:
    """Name the causes of failure in CI logs, the most likely first.

    A LOG may be plain text, UTF-16 or gzip; - is standard input. What PASSING_LOG holds too is not taken
    for a cause. Exits 0 once every log is read, whatever it held.

    \b
    Example:
      lamplighter explain --baseline passing.log failing.log
    """
    if [*logs, baseline, rule_file].count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    rules = _read_rules(rule_file) if rule_file else None
    passing = read_baseline(_read(baseline)) if baseline else None
    for path in logs:
        explanation = explain(_read(path), baseline=passing, rules=rules, fork=_is_worth_a_process(path))
        causes = [cause for cause in explanation.causes if not cause.routine]
        if as_json:
            click.echo(json.dumps(_as_json(path, causes, explanation)))
        else:
            shown = len(causes) if show_all else SHOWN_BY_DEFAULT
            lines = _describe(click.format_filename(path), causes, shown, explanation)
            click.echo("\n".join(lines))


def _read(path: str) -> Iterator[bytes]:
    size = 0
    try:
        with click.open_file(path, "rb") as stream:
            while chunk := stream.read(_CHUNK):
                if not size and chunk.startswith(_ARCHIVES):
                    raise InputError(f"{path}: this is an archive, not a log; unpack it first")
                size += len(chunk)
                if size % _PROGRESS_EVERY == 0 and sys.stderr.isatty():
                    click.echo(f"{path}: {size >> 20} MiB read", err=True)
                yield chunk
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _is_worth_a_process(path: str) -> bool:
    is_long = path != "-" and Path(path).stat().st_size > _LONG_FILE
    return is_long and sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


def _read_rules(path: str) -> RuleSet:
    from bot.config.reading import decode  # Slow to load, and needed only here.

    return load_rules(decode(next(_read(path), b""), path), path)


def _as_json(path: str, causes: list[Cause], explanation: Explanation) -> dict[str, object]:
    return {
        "path": path,
        "line": causes[0].line if causes else None,
        "text": causes[0].text if causes else None,
        "causes": [{key: getattr(cause, key) for key in _JSON_KEYS} for cause in causes],
        "complete": explanation.complete,
        "reached_tests": explanation.reached_tests,
        "stopped_early": explanation.stopped_early,
        "signature_version": explanation.signature_version,
    }


def _describe(path: str, causes: list[Cause], shown: int, explanation: Explanation) -> Iterator[str]:
    if not causes:
        yield f"{path}: no cause found"
    for cause in causes[:shown]:
        title = cause.kind if cause.specific else "no specific cause"
        title += f" {cause.test}" if cause.test else ""
        yield click.style(f"{path}:{cause.line}: {title}".translate(_UNPRINTABLE), bold=True)
        yield indent((cause.excerpt or cause.text).translate(_UNPRINTABLE), "    ") + "\n"
    if len(causes) > shown:
        yield f"{path}: {len(causes) - shown:,} more; --all shows them"
    if explanation.stopped_early:
        yield f"{path}: not every test ran: {explanation.stopped_early}"
    if not explanation.complete:
        yield f"{path}: the log is damaged or has too many failures to list, so some may be missing"
