"""Keeps what Vela writes for each partition, and reads its estimates."""

import csv
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from backend_checks.lowering import CompilerFailed
from backend_checks.results import LABEL_LIMIT, OperatorCost

FLAGS = ("--enable-debug-db", "--verbose-performance")


@dataclass(frozen=True)
class Run:
    index: int
    tosa: bytes
    folder: Path


@contextmanager
def recording(delegate: Any, folder: Path) -> Iterator[dict[bytes, Run]]:
    """Vela's runs for `delegate`, by the bytes that each became.

    The backend's own dump folder will not do: each partition overwrites the last, and a space in its path
    ends Vela. So Vela works in its temporary folder, which is copied before it goes.
    """
    from ethosu.vela import vela  # Only the Ethos-U targets need it installed.

    history: list[Run] = []
    runs: dict[bytes, Run] = {}
    main, preprocess = vela.main, delegate.preprocess

    def compile_and_keep(arguments: list[str]) -> None:
        tosa = Path(arguments[-1] if arguments[-1].endswith(".tosa") else arguments[-2])
        run = Run(len(history), tosa.read_bytes(), folder / f"partition-{len(history)}")
        history.append(run)
        try:
            status = main(arguments)
        except (Exception, SystemExit) as error:
            raise CompilerFailed(f"Vela failed on partition {run.index}: {error!r}") from error
        finally:
            shutil.copytree(tosa.parent, run.folder)
        if status:
            raise CompilerFailed(f"Vela refused partition {run.index}; its message is in the log")

    def preprocess_and_note(*arguments: Any) -> Any:
        result = preprocess(*arguments)
        runs[result.processed_bytes] = history[-1]
        return result

    with (
        patch.object(vela, "main", compile_and_keep),
        patch.object(delegate, "preprocess", preprocess_and_note),
    ):
        yield runs


def read_estimates(runs: Sequence[Run]) -> tuple[dict[str, int], list[OperatorCost]]:
    """Partitions run one after another, so their cycles and flash add up, while they share their SRAM."""
    if not runs:
        return {}, []
    totals = [_table(run, "*_summary_*.csv")[0] for run in runs]
    estimates = {
        "cycles": sum(round(float(total["cycles_total"])) for total in totals),
        "sram_bytes": max(_bytes(total, "sram") for total in totals),
        "flash_bytes": sum(
            _bytes(total, "on_chip_flash") + _bytes(total, "off_chip_flash") for total in totals
        ),
    }
    costs = [
        OperatorCost(
            partition=run.index,
            operator=row["NNG Operator"],
            name=row["Name"][:LABEL_LIMIT],
            cycles=round(float(row["Op Cycles"])),
            sram_bytes=int(row["Staging Usage"]),
            macs=int(row["MAC Count"]),
        )
        for run in runs
        for row in _table(run, "*_per-layer.csv")
    ]
    return estimates, costs


def _bytes(total: dict[str, str], memory: str) -> int:
    return round(1024 * float(total[f"{memory}_memory_used"]))


def _table(run: Run, pattern: str) -> list[dict[str, str]]:
    for file in run.folder.rglob(pattern):
        return list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))
    raise CompilerFailed(f"Vela wrote no {pattern} for partition {run.index}")
