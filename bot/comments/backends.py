"""The backend grid, and what moved since the merge base."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from backend_checks.compare import METRIC_NAMES, Changes, FellOff, Movement
from backend_checks.grid import Square, grid
from backend_checks.results import CellResult, Results
from bot.comments.backend_summary import did_not_fit
from bot.comments.text import code, count, listing, text
from bot.model.notices import Notice
from bot.triage.cells import is_failure
from bot.triage.logs import mask_secrets

_ROW_LIMIT = 30
_LIST_LIMIT = 10


def started(targets: Sequence[str], suites: Sequence[str], *, running: bool, approved: bool) -> str:
    what = f"{listing(map(code, targets))} ({listing(suites)})"
    if not (running or approved):
        return f"I will check {what} once a maintainer has approved this commit's workflows."
    state = f"{what}: already running on this commit." if running else f"checking {what}."
    return f"{state} The results will appear in the status comment."


def not_tested(paths: Sequence[str]) -> Notice:
    folders = listing(map(code, sorted({path.partition("/")[0] + "/" for path in paths})))
    return Notice(f"Backend checks take {folders} from the wheel, so they did not run the changes there.")


def not_compiled(paths: Sequence[str]) -> Notice:
    names = [code(path, 100) for path in paths[:3]] + ([f"{len(paths) - 3:,} more"] if paths[3:] else [])
    return Notice(f"Backend checks compile no C or C++, so they did not test {listing(names)}.")


def results_notice(
    head: Results, changes: Changes | None, *, regressions_block: bool, awaits_baseline: bool = False
) -> Notice:
    """`changes` is None when the merge base has no results. With `awaits_baseline` it lacks a suite."""
    if head.cells and all(one.not_supported for one in head.cells):
        return Notice(f"Backends were not checked: {text(head.cells[0].cause or '', 200)}.")
    sections = ["### Backends", _grid(head), _failures(head), _changes(head, changes), _untested(head)]
    details = "\n\n".join(filter(None, sections))
    regressions = list(_regressions(changes)) if changes else []
    if regressions:
        summary = f"look at the backend results below: {listing(regressions)}."
        return Notice(summary, who="Author", details=details, blocking=regressions_block)
    if (changes is None or awaits_baseline) and regressions_block:
        summary = "Backends: the budgets need results on the merge base. Wait for its run, or rebase."
        return Notice(summary, details=details, blocking=True)
    tally = Square(Counter(one.standing for one in head.cells), len(head.missing)).summary
    return Notice(f"Backends: {tally or 'no cell ran'}; see the grid below.", details=details)


def _untested(results: Results) -> str:
    """C, C++ and what comes from the wheel have notices of their own."""
    files = [one for one in results.untested if one.why == "not_run"]
    lines = [f"- {code(one.path)}: {one.explanation}" for one in files[:_LIST_LIMIT]] + _more(len(files))
    if results.left_out:
        lines.append(f"- {did_not_fit(results)}")
    return "\n".join(["**Not tested**", "", *lines]) if lines else ""


def _regressions(changes: Changes) -> Iterator[str]:
    if changes.fell_off:
        yield f"operators fell off the accelerator in {count(len(changes.fell_off), 'cell')}"
    if changes.over_budget:
        yield f"{count(len(changes.over_budget), 'figure')} over budget"
    if excused := [one for one in changes.newly_failing if one.status == "known_failure"]:
        yield f"{count(len(excused), 'working cell')} now listed as known to fail"
    if changes.no_longer_checked:
        yield f"{count(len(changes.no_longer_checked), 'cell')} no longer fully checked"


def _grid(results: Results) -> str:
    table = grid(results)
    rows = [f"| Target | {' | '.join(table.suites)} |", "|---" * (len(table.suites) + 1) + "|"]
    for target, squares in list(table.rows.items())[:_ROW_LIMIT]:
        shown = [
            f"{one.icon} {one.summary}" if (one := squares.get(s)) else _gap(s, squares) for s in table.suites
        ]
        rows.append(f"| {code(target)} | {' | '.join(shown)} |")
    if len(table.rows) > _ROW_LIMIT:
        rows.append(f"\n…and {count(len(table.rows) - _ROW_LIMIT, 'more target')}.")
    if any(one.status == "partial" for one in results.cells):
        rows.append("\nPartial: all that could run passed, but a stage needs a tool that is not installed.")
    return "\n".join(rows)


def _gap(suite: str, squares: Collection[str]) -> str:
    """Test files belong to a folder and cases to a target, so some squares are not meant to be filled."""
    return "" if suite == "tests" or set(squares) == {"tests"} else "not run"


def _failures(results: Results) -> str:
    failed = [one for one in results.cells if is_failure(one)]
    return "\n".join([*map(_failure, failed[:_LIST_LIMIT]), *_more(len(failed))])


def _failure(failed: CellResult) -> str:
    cause = code(mask_secrets(failed.cause or "no reason given"), 200)
    return f"- {code(failed.name)}: {cause}\n  Reproduce: {code(failed.reproduce(), 600)}"


def _changes(head: Results, changes: Changes | None) -> str:
    revived = [one for one in head.cells if one.unexpectedly_passed]
    lines = list(_named("Listed as known to fail, but passing", revived))
    if changes is None or not (changes.compared or changes.no_longer_checked):
        return "\n".join([*lines, "", "The merge base has no results to compare with."]).strip()
    lines += [
        *_named("Newly failing", changes.newly_failing),
        *_named("Failing on the merge base too", changes.still_failing),
        *_named("Newly passing", changes.newly_passing),
        *_named("No longer fully checked", changes.no_longer_checked),
        *map(_fell_off, changes.fell_off[:_LIST_LIMIT]),
        *_more(len(changes.fell_off)),
    ]
    if changes.movements:
        lines += ["", "| Cell | Figure | Merge base | Now | Change |", "|---|---|--:|--:|---|"]
        lines += [*map(_movement, changes.movements[:_LIST_LIMIT]), "", *_more(len(changes.movements))]
    if changes.no_baseline:
        lines = lines or [f"- Nothing moved in the {count(changes.compared, 'cell')} that it ran too."]
        lines += ["", *_named("No baseline, as the merge base did not run them", changes.no_baseline)]
    if not lines:
        return "Nothing moved since the merge base."
    return "\n".join(["**Since the merge base**", "", *lines]).strip()


def _named(heading: str, cells: Sequence[CellResult]) -> Iterator[str]:
    if cells:
        names = [code(one.name) for one in cells[:_LIST_LIMIT]]
        rest = [f"{len(cells) - _LIST_LIMIT:,} more"] if len(cells) > _LIST_LIMIT else []
        yield f"- {heading}: {listing([*names, *rest])}"


def _fell_off(fallen: FellOff) -> str:
    operators = listing(code(name, 60) for name in list(fallen.operators)[:5])
    return f"- Fell off the accelerator in {code(fallen.cell.name)}: {operators}"


def _movement(moved: Movement) -> str:
    base, head = (
        f"{value:.2g}" if moved.metric == "error" else f"{value:,.0f}" for value in (moved.base, moved.head)
    )
    change = "from zero" if moved.percent is None else f"{moved.percent:+.1f}%"
    flag = " ⚠️ over budget" if moved.over_budget else ""
    return f"| {code(moved.cell.name)} | {METRIC_NAMES[moved.metric]} | {base} | {head} | {change}{flag} |"


def _more(total: int) -> list[str]:
    return [f"- …and {total - _LIST_LIMIT:,} more, in the run's artifact."] if total > _LIST_LIMIT else []
