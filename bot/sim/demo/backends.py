"""Stands in for Actions when the bot dispatches the backend workflow, by really running the checks."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from backend_checks import catalog, report
from backend_checks.results import ARTIFACT_NAME, RESULTS_FILE, CellResult, Results
from backend_checks.spec import BadInput, Cell
from backend_checks.targets import select_targets
from backend_checks.tools import INSTALL_EXTRA
from bot.sim.state.actions import Run
from bot.sim.state.repository import Repository


class BackendWorkflow:
    """The story's commits cannot change the installed ExecuTorch, so each cell is compiled only once."""

    def __init__(self, folder: Path, tell: Callable[[str], None], *, wanted: bool) -> None:
        self._folder = folder
        self._tell = tell
        self._compiled: dict[str, CellResult] = {}
        self.unavailable: str | None = None
        """Why nothing can be compiled."""
        if find_spec("executorch") is None:
            self.unavailable = f"ExecuTorch is missing. To install it, {INSTALL_EXTRA}"
        elif not wanted:
            self.unavailable = f"--no-backends was given. To install them, {INSTALL_EXTRA}"

    def attend(self, repo: Repository) -> int:
        """Carry out the dispatched runs that wait, and say how many there were."""
        waiting = [run for run in repo.dispatched if run.status != "completed"]
        for run in waiting:
            self._carry_out(run)
        return len(waiting)

    def _carry_out(self, run: Run) -> None:
        try:
            targets = select_targets(run.inputs.get("targets", "").split(","))
            cells = catalog.select_cells(
                targets, catalog.all_cases(repository=self._folder), [], run.inputs["suites"].split(",")
            )
            results = Results(
                commit=run.inputs["commit"],
                run_id=run.id,
                run_attempt=run.attempt,
                request=run.inputs.get("request"),
                versions=report.installed_versions(),
                cells=tuple(self._results(cells)),
            )
        except (BadInput, KeyError, ValueError) as error:
            self._tell(f"The backend workflow failed: {error}")
            run.finish("failure")
            return
        run.upload(
            ARTIFACT_NAME, {RESULTS_FILE: results.model_dump_json(), "junit.xml": report.junit_xml(results)}
        )
        run.finish(
            "failure"
            if any(cell.status in ("failed", "unavailable") for cell in results.cells)
            else "success"
        )

    def _results(self, cells: Sequence[Cell]) -> list[CellResult]:
        if self.unavailable:
            return [_not_run(cell, self.unavailable) for cell in cells]
        if fresh := [cell for cell in cells if cell.name not in self._compiled]:
            self._compile(fresh)
        return [self._compiled[cell.name] for cell in cells]

    def _compile(self, cells: Sequence[Cell]) -> None:
        self._tell(f"Compiling {len(cells)} backend cells with ExecuTorch. Later runs reuse these results.")
        command = [sys.executable, "-P", "-m", "bot", "backends", "run", "--out", str(self._folder)]
        command += ["--target", ",".join(cell.target.name for cell in cells)]
        command += ["--case", ",".join(cell.case.name for cell in cells)]
        # Its exit code only repeats what the results say. Its progress goes to our standard error.
        subprocess.run(command, cwd=self._folder.parent, stdout=subprocess.DEVNULL, check=False)
        self._compiled |= {cell.name: cell for cell in report.read_results(self._folder).cells}


def _not_run(cell: Cell, why: str) -> CellResult:
    return CellResult(
        target=cell.target.name,
        case=cell.case.name,
        suites=cell.case.suites,
        status="unavailable",
        stages={"lower": "unavailable"},
        reasons={"lower": why},
    )
