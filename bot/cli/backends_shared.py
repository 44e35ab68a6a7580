"""The options and the output that the `lamplighter backends` commands share."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import click

from backend_checks import catalog, report
from backend_checks.jobs import LOG_FILE, cell_folder
from backend_checks.results import RESULTS_FILE, CellResult, Results
from backend_checks.spec import CASE_SUITES, CaseSuite, Target
from backend_checks.targets import all_targets, select_targets
from backend_checks.text_files import decode, read_bytes
from bot.comments.backend_summary import summary
from bot.config.backends import BackendsConfig
from bot.config.schema import CONFIG

_OUTPUTS = (RESULTS_FILE, "junit.xml", "summary.md")
FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)


def split_names(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for value in values for name in value.replace(",", " ").split()))


def _suites(context: click.Context, option: click.Parameter, values: Sequence[str]) -> list[CaseSuite]:
    return [
        click.Choice(CASE_SUITES).convert(name, option, context)
        for name in split_names(context, option, values)
    ]


def _shard(_context: click.Context, _option: click.Parameter, value: str) -> slice:
    match = re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"'{value}' is not like 2/3, the second of three parts")
    return slice(int(match[1]) - 1, None, int(match[2]))


def _commit(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", value):
        raise click.BadParameter(f"'{value}' is not a full commit id")
    return value and value.lower()


target_option = click.option(
    "--target", "targets", multiple=True, callback=split_names, metavar="NAME", help="A target or a vendor."
)
suite_option = click.option(
    "--suite", "suites", multiple=True, callback=_suites, metavar="NAME", help=f"{', '.join(CASE_SUITES)}."
)
cases_option = click.option(
    "--cases", "files", multiple=True, type=EXISTING, help=f"A file of cases besides {catalog.USER_CASES}."
)
commit_option = click.option("--commit", callback=_commit, help="The commit that the results belong to.")
out_option = click.option("--out", required=True, type=FOLDER, help="Where the results go.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
changed_option = click.option(
    "--changed", type=click.File("rb"), help="A file of changed paths, one a line; - for stdin."
)
workers_option = click.option(
    "--workers", type=click.IntRange(1), help="Cells at once.  [default: one for each core, up to 8]"
)
memory_option = click.option(
    "--memory", type=click.IntRange(1), default=8192, show_default=True, help="MiB for a cell."
)
shard_option = click.option(
    "--shard", default="1/1", callback=_shard, metavar="I/N", help="Run one of N parts of the cells."
)


def or_each_core(workers: int | None) -> int:
    return workers or min(len(os.sched_getaffinity(0)), 8)


def changed_paths(paths: Sequence[str], changed: BinaryIO | None) -> list[str]:
    listed = decode(changed.read(), "--changed").splitlines() if changed else []
    # Git quotes a path that is not ASCII.
    return [line.strip().strip('"').removeprefix("./") for line in (*paths, *listed) if line.strip()]


def read_config() -> BackendsConfig:
    """Of the repository in the current folder."""
    file = Path(CONFIG.path)
    return CONFIG.parse(decode(read_bytes(file), file) if file.exists() else "", CONFIG.path).backends


def targets_or_all(names: Sequence[str]) -> tuple[Target, ...]:
    return select_targets(names) if names else all_targets()


def clear_results(out: Path) -> None:
    """So that a run which is interrupted does not leave an earlier run's results as its own."""
    out.mkdir(parents=True, exist_ok=True)
    for name in _OUTPUTS:
        (out / name).unlink(missing_ok=True)


def write_results(
    results: Results, out: Path, source: Path | None = Path(), files: Sequence[Path] = ()
) -> None:
    contents = (
        results.model_dump_json().encode(),
        report.junit_xml(results),
        summary(results, source, files).encode(),
    )
    for name, content in zip(_OUTPUTS, contents, strict=True):
        (out / name).write_bytes(content)


def conclude(results: Results, out: Path, err: bool = False) -> int:
    for cell in results.cells:
        if cell.unexpectedly_passed:
            click.echo(f"{cell.name} is listed as a known failure, but now passes", err=err)
    for reason in {cell.cause for cell in results.cells if cell.not_supported}:
        click.echo(reason, err=err)
    for one in results.untested:
        click.echo(f"Not tested: {one.path}: {one.explanation}", err=err)
    if results.left_out:
        click.echo(f"Not run: {results.left_out} more test files and operator cases", err=err)
    counts = Counter(cell.standing.replace("_", " ") for cell in results.cells)
    counts["without results"] = len(results.missing)
    tally = ", ".join(f"{times} {status}" for status, times in counts.most_common() if times)
    click.echo(f"\n{tally or 'Nothing ran'}; see {out / 'summary.md'}", err=err)
    return int(bool(results.missing) or any(cell.is_red for cell in results.cells))


def progress_line(cell: CellResult) -> str:
    note = "" if cell.status == "passed" else f"  {(cell.cause or '')[:100]}"
    tests = f" ({cell.tests.summary})" if cell.tests else ""
    return f"{cell.name} {cell.status} in {cell.seconds:.1f} s{tests}{note}"


def explain_failures(
    results: Results, out: Path, source: Path | None, files: Sequence[Path], err: bool
) -> None:
    for cell in results.failed:
        click.echo(f"\n{cell.name} failed at {cell.failed_stage}: {cell.cause}", err=err)
        click.echo(f"  log: {cell_folder(out, cell.name) / LOG_FILE}", err=err)
        click.echo(f"  run again: {cell.reproduce(source, files)}", err=err)
