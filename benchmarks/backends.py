"""The smoke suite from the fork server, against one cold process for each cell. Both use one core.

Exits 1 unless the results and every `.pte` are the same, in at most a quarter of the time.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from backend_checks import catalog
from backend_checks.jobs import PTE_FILE, Limits, cell_folder, environment, job_for
from backend_checks.results import CellResult
from backend_checks.runner import Runner
from backend_checks.spec import Cell
from backend_checks.targets import all_targets

GOAL = 0.25

Outcomes = dict[str, tuple[CellResult, bytes | None]]


def forked(cells: Sequence[Cell], out: Path) -> list[CellResult]:
    with Runner(all_targets(), out) as runner:
        return list(runner.run(cells, Limits(workers=1)))


def cold(cells: Sequence[Cell], out: Path) -> list[CellResult]:
    """Each process imports only its own vendor, and runs the same pipeline."""
    results = []
    for number, cell in enumerate(cells, 1):
        print(f"[{number}/{len(cells)}] {cell.name}", file=sys.stderr)
        job = job_for(cell, out, None)
        job.folder.mkdir(parents=True)
        command = [sys.executable, "-m", "backend_checks.worker", job.model_dump_json()]
        subprocess.run(command, env=environment(), check=True)
        results.append(CellResult.model_validate_json(job.result_file.read_bytes()))
    return results


def measure(
    way: Callable[[Sequence[Cell], Path], list[CellResult]], cells: Sequence[Cell]
) -> tuple[float, Outcomes]:
    """The seconds taken, and for each cell its result and `.pte`."""
    with tempfile.TemporaryDirectory() as out:
        started, used = time.monotonic(), _processor_seconds()
        results = way(cells, Path(out))
        seconds = time.monotonic() - started
        print(f"{way.__name__}: {seconds:.1f} s, {_processor_seconds() - used:.1f} s of processor time")
        return seconds, {result.name: _outcome(result, Path(out)) for result in results}


def _outcome(result: CellResult, out: Path) -> tuple[CellResult, bytes | None]:
    pte = cell_folder(out, result.name) / PTE_FILE
    return result.model_copy(update={"seconds": 0}), pte.read_bytes() if pte.exists() else None


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    cells = catalog.select_cells(all_targets(), catalog.all_cases(), [], ["smoke"])
    fast, ours = measure(forked, cells)
    slow, theirs = measure(cold, cells)
    different = [name for name in ours if ours[name] != theirs[name]]
    broken = [name for name, (result, _) in ours.items() if not result.works]
    print(f"{len(cells)} cells in {fast / slow:.1%} of the time (goal: {GOAL:.0%})")
    print(f"different: {', '.join(different) or 'none'}; not working: {', '.join(broken) or 'none'}")
    return int(bool(different or broken) or fast > GOAL * slow)


if __name__ == "__main__":
    sys.exit(main())
