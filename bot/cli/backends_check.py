"""`lamplighter backends check` and `test`: the checkout's own tests, held against a base."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import click

from backend_checks import catalog, checkout, plan, report
from backend_checks.change import read_changes
from backend_checks.check import Check, Plan, plan_for_change, plan_for_tests
from backend_checks.jobs import Limits
from backend_checks.known_failures import load_known_failures
from backend_checks.targets import select_targets
from backend_checks.targets import vendors as known_vendors
from bot.cli import backends_shared as shared

_LEAST_TEST_SECONDS, _MOST_TEST_SECONDS = 20, 300


@dataclass(frozen=True)
class _Options:
    source: Path
    base: Path | None
    out: Path
    minutes: float
    first: bool
    workers: int | None
    timeout: int | None
    memory: int
    commit: str | None
    as_json: bool

    def __post_init__(self) -> None:
        for folder in filter(None, (self.source, self.base)):
            checkout.require_checkout(folder)

    @property
    def limits(self) -> Limits:
        seconds = self.timeout or min(max(self.minutes * 60 / 4, _LEAST_TEST_SECONDS), _MOST_TEST_SECONDS)
        return Limits(workers=shared.or_each_core(self.workers), seconds=seconds, memory_mib=self.memory)


def _with_options(function: Any) -> Any:
    minutes = click.FloatRange(0, 24 * 60, min_open=True)
    for option in reversed(
        [
            click.option("--source", required=True, type=shared.FOLDER, help="The checkout to test."),
            click.option("--base", type=shared.FOLDER, help="A checkout on which each failure is tried too."),
            shared.out_option,
            click.option("--minutes", type=minutes, default=20, show_default=True, help="How long to go on."),
            click.option("--first", is_flag=True, help="Stop at the first regression."),
            shared.workers_option,
            click.option(
                "--timeout",
                type=click.IntRange(1),
                help="Seconds for one test.  [default: a quarter of the time, from 20 to 300]",
            ),
            shared.memory_option,
            shared.commit_option,
            shared.json_option,
        ]
    ):
        function = option(function)
    return function


@click.command()
@click.argument("paths", nargs=-1)
@shared.changed_option
@_with_options
def check(paths: Sequence[str], changed: BinaryIO | None, **given: Any) -> int:
    """Run what bears on the changed PATHS, the most telling first.

    That is the test files among them, the checkout's other tests that share most with the change, and then
    the operator cases of the affected vendors. Exits 1 if something fails that does not fail on the base, or
    without --base, that is no known failure: neither listed, nor a test that fails in the installed release.
    """
    started, options = time.time(), _Options(**given)
    if not (paths or changed):
        raise click.UsageError("name the changed paths, or give --changed")
    changes = read_changes(shared.changed_paths(paths, changed), options.source, options.base)
    for change in changes:
        if not any(root and (root / change.path).exists() for root in (options.source, options.base)):
            click.echo(f"Warning: no checkout has {change.path}", err=True)
    vendors = plan.affected_vendors([one.path for one in changes], (), shared.read_config().routing())
    targets = select_targets(vendor for vendor in vendors if vendor in known_vendors())
    cells = catalog.select_cells(targets, catalog.all_cases(repository=options.source), (), ["operators"])
    return _carry_out(plan_for_change(options.source, changes, cells), options, started)


@click.command()
@click.argument("tests", nargs=-1)
@shared.shard_option
@_with_options
def test(tests: Sequence[str], shard: slice, **given: Any) -> int:
    """Run the checkout's own TESTS: folders, files or FILE::TEST. By default, all of them.

    Exits 1 if one fails that does not fail on the base, or without --base, that is not a listed failure.
    """
    started, options = time.time(), _Options(**given)
    return _carry_out(plan_for_tests(options.source, tests, shard), options, started)


def _carry_out(chosen: Plan, options: _Options, started: float) -> int:
    versions = report.installed_versions()
    known = load_known_failures(versions.get("executorch", "0"), options.source)
    with Check(chosen, options.source, options.base, options.out, options.limits, known) as running:
        shared.clear_results(options.out)
        click.echo(f"From {options.source}: {', '.join(checkout.supplied(options.source))}", err=True)
        click.echo(f"From the wheel: {checkout.FROM_THE_WHEEL}", err=True)
        _follow(running, started + options.minutes * 60, options)
    found = {
        "cells": running.cells,
        "versions": versions,
        "from_checkout": checkout.supplied(options.source),
        "untested": running.untested,
        "left_out": running.left_out,
    }
    results = report.this_run(options.commit).model_copy(update=found)
    shared.write_results(results, options.out, options.source)
    for cell in results.cells if options.as_json else ():
        click.echo(cell.model_dump_json())
    shared.explain_failures(results, options.out, options.source, (), options.as_json)
    shared.conclude(results, options.out, err=options.as_json)
    return int(bool(results.failed))


def _follow(running: Check, deadline: float, options: _Options) -> None:
    for cell in running.run(deadline):
        click.echo(shared.progress_line(cell), err=True)
        if options.first and cell.status == "failed":
            return
