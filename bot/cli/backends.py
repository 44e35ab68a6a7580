"""`lamplighter backends`. Cells run in other processes, so nothing here imports torch."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from backend_checks import catalog, plan, report
from backend_checks.compare import Changes, compare
from backend_checks.jobs import LOG_FILE, Limits, cell_folder
from backend_checks.known_failures import load_known_failures
from backend_checks.results import LABEL_LIMIT, RESULTS_FILE, CellResult, Results, Shard
from backend_checks.runner import Runner
from backend_checks.spec import SUITES, BadInput, Cell, Suite, Target
from backend_checks.targets import all_targets, select_targets
from backend_checks.text_files import decode, read_bytes
from bot.comments.backend_summary import changes_summary, summary
from bot.config.backends import BackendsConfig
from bot.config.schema import CONFIG
from bot.model.errors import InputError

_OUTPUTS = (RESULTS_FILE, "junit.xml", "summary.md")
_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING = click.Path(exists=True, path_type=Path)


def _split(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for value in values for name in value.replace(",", " ").split()))


def _suites(context: click.Context, option: click.Parameter, values: Sequence[str]) -> list[Suite]:
    return [click.Choice(SUITES).convert(name, option, context) for name in _split(context, option, values)]


def _shard(_context: click.Context, _option: click.Parameter, value: str) -> slice:
    match = re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"'{value}' is not like 2/3, the second of three parts")
    return slice(int(match[1]) - 1, None, int(match[2]))


def _commit(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", value):
        raise click.BadParameter(f"'{value}' is not a full commit id")
    return value and value.lower()


_target_option = click.option(
    "--target", "targets", multiple=True, callback=_split, metavar="NAME", help="A target or a vendor."
)
_suite_option = click.option(
    "--suite", "suites", multiple=True, callback=_suites, metavar="NAME", help=f"{', '.join(SUITES)}."
)
_cases_option = click.option(
    "--cases", "files", multiple=True, type=_EXISTING, help=f"A file of cases besides {catalog.USER_CASES}."
)
_commit_option = click.option("--commit", callback=_commit, help="The commit that the results belong to.")
_out_option = click.option("--out", required=True, type=_FOLDER, help="Where the results go.")
_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BadInput as error:
            raise InputError(str(error)) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise InputError(f"{error.filename}: {error.strerror}") from None


@click.group(cls=_Group)
def command() -> None:
    """Compile cases for ExecuTorch's backends and compare what they compute.

    Options that take names can be repeated, or take several separated by commas.
    """


@command.command()
@_target_option
@click.option("--case", "names", multiple=True, callback=_split, metavar="NAME", help="A case.")
@_suite_option
@_cases_option
@click.option("--source", type=_FOLDER, help="A checkout of ExecuTorch whose backends are to be tested.")
@_out_option
@click.option(
    "--workers", type=click.IntRange(1), help="Cells at once.  [default: one for each core, up to 8]"
)
@click.option("--timeout", type=click.IntRange(1), default=900, show_default=True, help="Seconds for a cell.")
@click.option("--memory", type=click.IntRange(1), default=8192, show_default=True, help="MiB for a cell.")
@click.option(
    "--shard", default="1/1", callback=_shard, metavar="I/N", help="Run one of N parts of the cells."
)
@_commit_option
@_json_option
def run(
    targets: list[str],
    names: list[str],
    suites: list[Suite],
    files: Sequence[Path],
    source: Path | None,
    out: Path,
    workers: int | None,
    timeout: int,
    memory: int,
    shard: slice,
    commit: str | None,
    as_json: bool,
) -> int:
    """Run cells: by default, the smoke suite on every target.

    Writes results.json, junit.xml, summary.md, and each cell's log and artifacts under cells/.
    Exits 1 if a cell failed, or could not run at all.
    """
    chosen = _or_all(targets)
    cases = catalog.all_cases(files)
    cells = catalog.select_cells(chosen, cases, names, suites)[shard]
    versions = report.installed_versions()
    known = load_known_failures(versions.get("executorch", "0"))
    limits = Limits(workers=workers or min(os.cpu_count() or 1, 8), seconds=timeout, memory_mib=memory)
    with Runner(chosen, out, source, known) as runner:
        _clear(out)
        finished = _run_with_progress(runner, cells, limits, as_json)
    results = report.this_run(commit).model_copy(update={"cells": finished, "versions": versions})
    _write(results, out, source, files)
    for cell in results.failed:
        click.echo(f"\n{cell.name} failed at {cell.failed_stage}: {cell.cause}", err=as_json)
        click.echo(f"  log: {cell_folder(out, cell.name) / LOG_FILE}", err=as_json)
        click.echo(f"  run again: {cell.reproduce(source, files)}", err=as_json)
    return _conclude(results, out, err=as_json)


@command.command("list")
@_cases_option
@_json_option
def list_(files: Sequence[Path], as_json: bool) -> None:
    """List the targets and the cases."""
    cases = catalog.all_cases(files)
    if as_json:
        for target in all_targets():
            _echo_json(target=target.name, vendor=target.vendor, description=target.description)
        for case in cases:
            _echo_json(case=case.name, suites=case.suites, only=case.only, description=case.description)
        return
    _table([("TARGET", "VENDOR", ""), *((t.name, t.vendor, t.description) for t in all_targets())])
    click.echo()
    rows = [(c.name, ", ".join(c.suites), ", ".join(c.only) or "all", c.description) for c in cases]
    _table([("CASE", "SUITES", "FOR", ""), *rows])


@command.command()
@_target_option
@_json_option
def doctor(targets: list[str], as_json: bool) -> int:
    """Say what each target lacks, and how to get it. Exits 1 if a target cannot run at all."""
    missing = {
        target.name: [tool for tool in target.tools if not tool.present()] for target in _or_all(targets)
    }
    states = {
        name: "ready" if not lacks else "partial" if all(tool.stage for tool in lacks) else "unavailable"
        for name, lacks in missing.items()
    }
    for name, lacks in missing.items():
        if as_json:
            described = [{"tool": tool.name, "stage": tool.stage, "remedy": tool.remedy} for tool in lacks]
            _echo_json(target=name, status=states[name], missing=described)
            continue
        click.echo(f"{name}: {states[name]}")
        for tool in lacks:
            click.echo(f"  {f'no {tool.stage} stage. ' if tool.stage else ''}{tool.complaint}")
    return int("unavailable" in states.values())


@command.command("plan")
@click.argument("paths", nargs=-1)
@click.option("--changed", type=click.File("rb"), help="A file of changed paths, one a line; - for stdin.")
@click.option("--label", "labels", multiple=True, help="A label of the pull request.")
@_target_option
@_suite_option
@_json_option
def plan_(
    paths: Sequence[str],
    changed: Any,
    labels: Sequence[str],
    targets: list[str],
    suites: list[Suite],
    as_json: bool,
) -> None:
    """Turn changed PATHS and labels into an Actions matrix. Given none and no target, plan every target.

    \b
    git diff --name-only --no-renames main... | lamplighter backends plan --changed -
    """
    listed = decode(changed.read(), "--changed").splitlines() if changed else []
    # Git quotes a path that is not ASCII.
    cleaned = [line.strip().strip('"').removeprefix("./") for line in (*paths, *listed)]
    config = _config()
    reasons = plan.affected_vendors(cleaned, labels, config.routing())
    chosen = select_targets([*targets, *reasons]) if paths or changed or labels else _or_all(targets)
    jobs = plan.matrix([target.name for target in chosen], suites or config.suites)
    if as_json:
        _echo_json(include=[job.model_dump() for job in jobs])
        return
    for vendor, reason in reasons.items():
        click.echo(f"{vendor}, because of {reason}")
    _table(
        [(job.target, job.suite, f"{job.shard}/{job.shards}") for job in jobs]
        or [("No vendor is affected.",)]
    )


@command.command("report")
@click.argument("folder", type=_FOLDER)
@click.option("--plan", "plan_file", required=True, type=_EXISTING, help="What `plan --json` printed.")
@_out_option
@_commit_option
@click.option("--request", default="", help="An id to record in the results.")
def report_(folder: Path, plan_file: Path, out: Path, commit: str | None, request: str) -> int:
    """Merge the results that a matrix's jobs left in FOLDER/cells-TARGET-SUITE-SHARD.

    Exits 1 if a cell failed or could not run, or a planned job left no usable results.
    """
    try:
        planned = TypeAdapter(dict[str, list[Shard]]).validate_json(decode(read_bytes(plan_file), plan_file))
        jobs = planned["include"]
    except (ValidationError, KeyError):
        raise InputError(f"{plan_file}: not what `lamplighter backends plan --json` prints") from None
    results, problems = report.merge(report.this_run(commit, request[:LABEL_LIMIT] or None), jobs, folder)
    for problem in problems:
        click.echo(" ".join(problem.split()), err=True)
    _clear(out)
    _write(results, out)
    return _conclude(results, out)


@command.command("compare")
@click.argument("base", type=_EXISTING)
@click.argument("head", type=_EXISTING)
@_json_option
def compare_(base: Path, head: Path, as_json: bool) -> int:
    """Show what moved from BASE to HEAD, each a results.json or the folder that holds one.

    Exits 1 if a cell newly fails or is no longer checked, an operator fell off the accelerator, or a figure
    is over its budget.
    """
    before, after = report.read_results(base), report.read_results(head)
    if not {cell.name for cell in before.cells} & {cell.name for cell in after.cells}:
        raise InputError(f"{base} and {head} have no cell in common")
    changes = compare(before, after, _config().limits())
    if as_json:
        _echo_changes(changes)
    else:
        click.echo(changes_summary(changes).rstrip())
    return int(changes.regressed)


def _config() -> BackendsConfig:
    """Of the repository in the current folder."""
    file = Path(CONFIG.path)
    return CONFIG.parse(decode(read_bytes(file), file) if file.exists() else "", CONFIG.path).backends


def _or_all(names: Sequence[str]) -> tuple[Target, ...]:
    return select_targets(names) if names else all_targets()


def _run_with_progress(
    runner: Runner, cells: Sequence[Cell], limits: Limits, as_json: bool
) -> tuple[CellResult, ...]:
    click.echo(f"Loading ExecuTorch, then running {len(cells)} cells, {limits.workers} at a time", err=True)
    finished: dict[str, CellResult] = {}
    for result in runner.run(cells, limits):
        finished[result.name] = result
        note = "" if result.status == "passed" else f"  {(result.cause or '')[:100]}"
        progress = f"[{len(finished)}/{len(cells)}] {result.name} {result.status} in {result.seconds:.1f} s"
        click.echo(progress + note, err=True)
        if as_json:
            click.echo(result.model_dump_json())
    return tuple(finished[cell.name] for cell in cells)


def _clear(out: Path) -> None:
    """So that a run which is interrupted does not leave an earlier run's results as its own."""
    out.mkdir(parents=True, exist_ok=True)
    for name in _OUTPUTS:
        (out / name).unlink(missing_ok=True)


def _write(results: Results, out: Path, source: Path | None = Path(), files: Sequence[Path] = ()) -> None:
    contents = (
        results.model_dump_json().encode(),
        report.junit_xml(results),
        summary(results, source, files).encode(),
    )
    for name, content in zip(_OUTPUTS, contents, strict=True):
        (out / name).write_bytes(content)


def _conclude(results: Results, out: Path, err: bool = False) -> int:
    for cell in results.cells:
        if cell.unexpectedly_passed:
            click.echo(f"{cell.name} is listed as a known failure, but now passes", err=err)
    counts = Counter(cell.status.replace("_", " ") for cell in results.cells)
    counts["without results"] = len(results.missing)
    tally = ", ".join(f"{times} {status}" for status, times in counts.most_common() if times) or "No cells"
    click.echo(f"\n{tally}; see {out / 'summary.md'}", err=err)
    return int(bool(counts["failed"] or counts["unavailable"] or results.missing))


def _echo_changes(changes: Changes) -> None:
    kinds = ("newly_failing", "still_failing", "newly_passing", "no_longer_checked")
    _echo_json(
        regressed=changes.regressed,
        **{kind: [cell.name for cell in getattr(changes, kind)] for kind in kinds},
        fell_off={fallen.cell.name: fallen.operators for fallen in changes.fell_off},
        movements=[vars(movement) | {"cell": movement.cell.name} for movement in changes.movements],
    )


def _echo_json(**fields: object) -> None:
    click.echo(json.dumps(fields))


def _table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
