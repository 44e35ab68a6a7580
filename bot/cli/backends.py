"""`lamplighter backends`. Cells run in other processes, so nothing here imports torch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from backend_checks import catalog, checkout, plan, report
from backend_checks.compare import Changes, compare
from backend_checks.jobs import GENERATOR, Limits
from backend_checks.known_failures import load_known_failures
from backend_checks.results import LABEL_LIMIT, CellResult, Shard
from backend_checks.runner import Runner
from backend_checks.spec import BadInput, Cell, Suite
from backend_checks.targets import all_targets, select_targets
from backend_checks.text_files import decode, read_bytes
from bot.cli.backends_check import check, test
from bot.cli.backends_shared import (
    EXISTING,
    FOLDER,
    cases_option,
    changed_option,
    changed_paths,
    clear_results,
    commit_option,
    conclude,
    explain_failures,
    json_option,
    memory_option,
    or_each_core,
    out_option,
    progress_line,
    read_config,
    shard_option,
    split_names,
    suite_option,
    target_option,
    targets_or_all,
    workers_option,
    write_results,
)
from bot.comments.backend_summary import changes_summary
from bot.model.errors import InputError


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


@click.group(cls=_Group, commands=[check, test])
def command() -> None:
    """Compile cases for ExecuTorch's backends and compare what they compute.

    Options that take names can be repeated, or take several separated by commas.
    """


@command.command()
@target_option
@click.option("--case", "names", multiple=True, callback=split_names, metavar="NAME", help="A case.")
@suite_option
@cases_option
@click.option("--source", type=FOLDER, help="A checkout of ExecuTorch whose Python is to be tested.")
@out_option
@workers_option
@click.option("--timeout", type=click.IntRange(1), default=900, show_default=True, help="Seconds for a cell.")
@memory_option
@shard_option
@commit_option
@json_option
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
    chosen = targets_or_all(targets)
    cases = catalog.all_cases(files)
    cells = catalog.select_cells(chosen, cases, names, suites)
    versions = report.installed_versions()
    known = load_known_failures(versions.get("executorch", "0"))
    limits = Limits(workers=or_each_core(workers), seconds=timeout, memory_mib=memory)
    generates = "generated" in suites or any("generated" in cell.case.suites for cell in cells)
    with Runner(chosen, out, source, known, preload=[GENERATOR] if generates else []) as runner:
        clear_results(out)
        cells += runner.generated_cells(limits) if "generated" in suites else []
        finished = _run_with_progress(runner, list(dict.fromkeys(cells))[shard], limits, as_json)
    found = {"cells": finished, "versions": versions, "from_checkout": checkout.supplied(source)}
    results = report.this_run(commit).model_copy(update=found)
    write_results(results, out, source, files)
    explain_failures(results, out, source, files, as_json)
    return conclude(results, out, err=as_json)


@command.command("list")
@cases_option
@json_option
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


@command.command("known-failures")
@json_option
def known_failures(as_json: bool) -> None:
    """List what is known to fail in the installed ExecuTorch, each with the command that reproduces it."""
    for entry in load_known_failures(report.installed_versions().get("executorch", "0")):
        if as_json:
            _echo_json(**entry.model_dump(), commands=entry.commands)
        else:
            click.echo(
                "\n  ".join([f"{', '.join(entry.cells)} ({entry.stage}): {entry.reason}", *entry.commands])
            )


@command.command()
@target_option
@json_option
def doctor(targets: list[str], as_json: bool) -> int:
    """Say what each target lacks, and how to get it. Exits 1 if a target cannot run at all."""
    missing = {
        target.name: [tool for tool in target.tools if not tool.present()]
        for target in targets_or_all(targets)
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
@changed_option
@click.option("--label", "labels", multiple=True, help="A label of the pull request.")
@target_option
@suite_option
@click.option(
    "--tests",
    type=click.Choice(list(plan.TEST_SHARDS)),
    help="Add jobs for the checkout's own tests: those that bear on the change, or all.",
)
@json_option
def plan_(
    paths: Sequence[str],
    changed: Any,
    labels: Sequence[str],
    targets: list[str],
    suites: list[Suite],
    as_json: bool,
    tests: str | None = None,
) -> None:
    """Turn changed PATHS and labels into an Actions matrix. Given none and no target, plan every target.

    \b
    git diff --name-only --no-renames main... | lamplighter backends plan --changed -
    """
    config = read_config()
    reasons = plan.affected_vendors(changed_paths(paths, changed), labels, config.routing())
    chosen = select_targets([*targets, *reasons]) if paths or changed or labels else targets_or_all(targets)
    jobs = plan.matrix([target.name for target in chosen], suites or config.suites)
    jobs += plan.test_jobs(tests) if tests else []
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
@click.argument("folder", type=FOLDER)
@click.option("--plan", "plan_file", required=True, type=EXISTING, help="What `plan --json` printed.")
@out_option
@commit_option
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
    clear_results(out)
    write_results(results, out)
    return conclude(results, out)


@command.command("compare")
@click.argument("base", type=EXISTING)
@click.argument("head", type=EXISTING)
@json_option
def compare_(base: Path, head: Path, as_json: bool) -> int:
    """Show what moved from BASE to HEAD, each a results.json or the folder that holds one.

    Exits 1 if a cell newly fails or is no longer checked, an operator fell off the accelerator, or a figure
    is over its budget.
    """
    before, after = report.read_results(base), report.read_results(head)
    if not {cell.name for cell in before.cells} & {cell.name for cell in after.cells}:
        raise InputError(f"{base} and {head} have no cell in common")
    changes = compare(before, after, read_config().limits())
    if as_json:
        _echo_changes(changes)
    else:
        click.echo(changes_summary(changes).rstrip())
    return int(changes.regressed)


def _run_with_progress(
    runner: Runner, cells: Sequence[Cell], limits: Limits, as_json: bool
) -> tuple[CellResult, ...]:
    click.echo(f"Loading ExecuTorch, then running {len(cells)} cells, {limits.workers} at a time", err=True)
    finished: dict[str, CellResult] = {}
    for result in runner.run(cells, limits):
        finished[result.name] = result
        click.echo(f"[{len(finished)}/{len(cells)}] {progress_line(result)}", err=True)
        if as_json:
            click.echo(result.model_dump_json())
    return tuple(finished[cell.name] for cell in cells)


def _echo_changes(changes: Changes) -> None:
    kinds = ("newly_failing", "still_failing", "newly_passing", "no_longer_checked", "no_baseline")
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
