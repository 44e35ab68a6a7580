"""The part of the pytest plugin that is loaded only when cells are asked for."""

import warnings
from pathlib import Path
from typing import Any

import pytest

from backend_checks import catalog
from backend_checks.jobs import LOG_FILE, Limits, cell_folder
from backend_checks.known_failures import load_known_failures
from backend_checks.report import installed_versions
from backend_checks.runner import Runner
from backend_checks.spec import BadInput, Cell
from backend_checks.targets import all_targets, select_targets


class CellTests:
    def __init__(self, config: pytest.Config) -> None:
        options = config.option
        self.out: Path = options.backend_out.absolute()
        self.source: Path | None = options.backend_source
        try:
            targets = select_targets(options.backend_target) or all_targets()
            self.cells = catalog.select_cells(
                targets, catalog.all_cases(), options.backend_case, options.backend_suite
            )
            known = load_known_failures(installed_versions().get("executorch", "0"))
            self.runner = Runner(targets, self.out, self.source and self.source.absolute(), known)
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None
        config.add_cleanup(self.runner.close)
        if "generated" in options.backend_suite:
            self.cells = list(dict.fromkeys([*self.cells, *self.runner.generated_cells(Limits())]))

    def pytest_ignore_collect(self, config: pytest.Config) -> bool | None:
        """Other tests run beside the cells only if their paths are given."""
        return None if config.args_source == pytest.Config.ArgsSource.ARGS else True

    @pytest.hookimpl(tryfirst=True)  # Before -k chooses among them.
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        for cell in self.cells:
            item = CellItem.from_parent(session, name=cell.name, nodeid=f"backends::{cell.name}")
            item.cell, item.tests = cell, self
            session.ihook.pytest_itemcollected(item=item)
            items.append(item)


class CellItem(pytest.Item):
    cell: Cell
    tests: CellTests

    def runtest(self) -> None:
        [result] = self.tests.runner.run([self.cell], Limits())
        self.user_properties += result.metrics.model_dump(exclude_none=True).items()
        if result.unexpectedly_passed:
            warnings.warn(f"{result.name} is listed as a known failure, but now passes", stacklevel=1)
        if result.status == "known_failure":
            pytest.xfail(result.known_failure or "")
        if result.status == "partial":
            pytest.skip(f"partial: {result.cause}")
        if result.status != "passed":
            log = cell_folder(self.tests.out, result.name) / LOG_FILE
            again = result.reproduce(self.tests.source)
            stage = result.failed_stage or result.status
            pytest.fail(f"{stage}: {result.cause}\nlog: {log}\nrun again: {again}", pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.cell.case.file, 0, self.name
