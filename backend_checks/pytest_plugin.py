"""Runs backend cells as pytest tests. Every pytest run loads this, so it only adds options."""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lamplighter", "ExecuTorch backend cells")
    group.addoption("--backend-cells", action="store_true", help="Run cells: by default, the smoke suite.")
    for option in ("target", "case", "suite"):
        group.addoption(
            f"--backend-{option}", action="append", default=[], metavar="NAME", help=f"Run this {option}."
        )
    group.addoption("--backend-source", type=Path, metavar="DIR", help="The checkout whose backends to test.")
    group.addoption(
        "--backend-out",
        type=Path,
        default=Path("backend-results"),
        metavar="DIR",
        help="For logs and artifacts.",
    )


def pytest_configure(config: pytest.Config) -> None:
    asking = ("cells", "target", "case", "suite", "source")
    if any(config.getoption(f"backend_{option}") for option in asking):
        from backend_checks.pytest_cells import CellTests

        config.pluginmanager.register(CellTests(config))
