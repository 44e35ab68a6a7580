"""Backend results as a page of Markdown, for a workflow's step summary and for `backends compare`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from backend_checks.checkout import FROM_THE_WHEEL
from backend_checks.compare import METRIC_NAMES, Changes, Movement
from backend_checks.grid import grid
from backend_checks.results import CellResult, Results
from bot.comments.text import cell, code, listing, text

# GitHub drops a step summary of more than 1 MiB.
_ROW_LIMIT = 100


def summary(results: Results, source: Path | None, case_files: Sequence[Path]) -> str:
    """`source` and `case_files` go into the commands that reproduce a failure."""
    squares = grid(results)
    rows = [
        [
            code(target),
            *(f"{row[s].icon} {row[s].summary}" if s in row else "" for s in squares.suites),
        ]
        for target, row in squares.rows.items()
    ]
    failed = [[code(c.name), _cause(c), code(c.reproduce(source, case_files), 1000)] for c in results.failed]
    fixed = [[code(c.name), text(c.known_failure or "")] for c in results.cells if c.unexpectedly_passed]
    excused = [(c, c.known_failure) for c in results.cells if c.status == "known_failure"]
    known = [
        [_some_of(group), text(reason, 500), code(group[0].reproduce(source, case_files), 1000)]
        for reason, group in _by_reason(excused).items()
    ]
    lacking = _by_reason(
        (c, f"{stage}: {c.reasons.get(stage, 'unavailable')}")
        for c in results.cells
        for stage, status in c.stages.items()
        if status == "unavailable"
    )
    unchecked = [[_some_of(group), text(reason, 500)] for reason, group in lacking.items()]
    untested = [[code(one.path), one.explanation] for one in results.untested]
    test_files = [[code(c.test_file), c.tests.summary] for c in results.cells if c.test_file and c.tests]
    return "".join(
        [
            _section("Backend checks", ["Target", *squares.suites], rows) or "No test or case ran.\n\n",
            f"{origins(results)}\n\n",
            _section("Failed", ["Cell", "Cause", "Reproduce"], failed),
            _section("Jobs that left no results", ["Job"], [[code(shard.name)] for shard in results.missing]),
            _section("Listed as known failures, but passing", ["Cell", "Listed reason"], fixed),
            _section("Known failures", ["Cells", "Reason", "Reproduce the first"], known),
            _section("Changed, but not tested", ["File", "Why"], untested),
            f"{did_not_fit(results)}\n\n" if results.left_out else "",
            _section("Test files", ["File", "Tests"], test_files),
            _section("Not checked", ["Cells", "Stage and reason"], unchecked),
            _section("Vela's estimates", ["Cell", "Cycles", "SRAM", "Flash", "Slowest"], _estimates(results)),
        ]
    )


def origins(results: Results) -> str:
    if not results.from_checkout:
        return "No checkout was tested: all code came from the installed wheel."
    folders = listing(code(f"{folder}/", 40) for folder in results.from_checkout)
    return f"{folders} came from the checkout. The wheel supplied the rest: {FROM_THE_WHEEL}."


def did_not_fit(results: Results) -> str:
    return f"{results.left_out:,} more test files and operator cases did not fit into the time."


def changes_summary(changes: Changes) -> str:
    fell_off = [
        [
            code(fallen.cell.name),
            ", ".join(f"{code(name)} ({times})" for name, times in fallen.operators.items()),
        ]
        for fallen in changes.fell_off
    ]
    failing = [[code(c.name), _cause(c), code(c.reproduce())] for c in changes.newly_failing]
    sections = [
        _section("Newly failing", ["Cell", "Cause", "Reproduce"], failing),
        _section("Fell off the accelerator", ["Cell", "Operators"], fell_off),
        _section("No longer checked in full", ["Cell"], [[code(c.name)] for c in changes.no_longer_checked]),
        _section("Moved", ["Cell", "Figure", "Base", "Head", "Change"], list(map(_moved, changes.movements))),
        _section("Newly passing", ["Cell"], [[code(c.name)] for c in changes.newly_passing]),
        _section(
            "Still failing", ["Cell", "Cause"], [[code(c.name), _cause(c)] for c in changes.still_failing]
        ),
        _section("No baseline", ["Cell", "Now"], [[code(c.name), c.status] for c in changes.no_baseline]),
    ]
    return "".join(sections) or "Nothing moved.\n"


def _cause(result: CellResult) -> str:
    return f"{result.failed_stage}: {code(result.cause or 'no cause given', 500)}"


def _moved(movement: Movement) -> list[str]:
    style = ".3g" if movement.metric == "error" else ",.0f"
    change = "from zero" if movement.percent is None else f"{movement.percent:+.1f}%"
    return [
        code(movement.cell.name),
        METRIC_NAMES[movement.metric],
        format(movement.base, style),
        format(movement.head, style),
        f"{change}, **over budget**" if movement.over_budget else change,
    ]


def _by_reason(cells: Iterable[tuple[CellResult, str | None]]) -> dict[str, list[CellResult]]:
    groups: dict[str, list[CellResult]] = {}
    for result, reason in cells:
        groups.setdefault(reason or "", []).append(result)
    return groups


def _some_of(cells: Sequence[CellResult]) -> str:
    return ", ".join(code(c.name) for c in cells[:3]) + (f" and {len(cells) - 3} more" if cells[3:] else "")


def _estimates(results: Results) -> list[list[str]]:
    rows = []
    for result in results.cells:
        if slowest := max(result.operator_costs, key=lambda cost: cost.cycles, default=None):
            figures = (result.metrics.cycles, result.metrics.sram_bytes, result.metrics.flash_bytes)
            operator = f"{code(slowest.operator)}, {slowest.cycles:,} cycles"
            rows.append([code(result.name), *("" if n is None else f"{n:,}" for n in figures), operator])
    return rows


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    table = [header, ["---"] * len(header), *rows[:_ROW_LIMIT]]
    lines = [f"| {' | '.join(map(cell, row))} |" for row in table]
    if len(rows) > _ROW_LIMIT:
        lines += ["", f"And {len(rows) - _ROW_LIMIT:,} more."]
    return f"### {title}\n\n" + "\n".join(lines) + "\n\n"
