"""Chooses the few stories that are enough to run every store's SQL on PostgreSQL.

`--note-stores FILE` records which store functions ran SQL in each test. `--cover-stores FILE` then keeps only
enough PostgreSQL stories to reach the same functions, and those marked `on_postgres`. It fails if some store
module has run no SQL on PostgreSQL in either run. So a new store is covered as soon as any story uses it.
"""

import json
import re
import sys
from functools import cache
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

_STORES = ("bot/store/*.py", "bot/features/*/*store.py", "bot/features/*/store/*.py")
_RUNS_SQL = re.compile(r"\.(?:execute|exec_driver_sql|scalars?|upsert)\((?!\"VACUUM)")


def pytest_addoption(parser):
    parser.addoption("--note-stores", type=Path, metavar="FILE", help="record what SQL each test runs")
    parser.addoption("--cover-stores", type=Path, metavar="FILE", help="run enough stories to reach the same")


def pytest_configure(config):
    if config.option.note_stores or config.option.cover_stores:
        config.pluginmanager.register(StoreCoverage(config))


def enough_stories(stories, reached):
    """Few of `stories`, which maps each to its functions, that reach all that is not `reached` yet."""
    missing, chosen = set().union(*stories.values()) - reached, set()
    while missing:
        best = max(sorted(stories), key=lambda story: len(missing.intersection(stories[story])))
        chosen.add(best)
        missing.difference_update(stories[best])
    return chosen


class StoreCoverage:
    def __init__(self, config):
        self._config = config
        files = [file for pattern in _STORES for file in config.rootpath.glob(pattern)]
        self._modules = {
            file.resolve(): str(file.relative_to(config.rootpath))
            for file in files
            if _RUNS_SQL.search(file.read_text())
        }
        self._module_of = cache(lambda filename: self._modules.get(Path(filename).resolve()))
        self._running = {"sqlite": set(), "postgresql": set()}
        self._stories, self._on_postgres = {}, set()
        if config.option.cover_stores:
            noted = json.loads(config.option.cover_stores.read_text())
            self._stories, self._on_postgres = noted["stories"], set(noted["on_postgres"])
        event.listen(Engine, "before_cursor_execute", self._note_callers)

    def _note_callers(self, connection, *statement):
        frame = sys._getframe()
        while frame := frame.f_back:
            if module := self._module_of(frame.f_code.co_filename):
                self._running[connection.dialect.name].add(f"{module}:{frame.f_code.co_qualname}")

    def pytest_collection_modifyitems(self, items):
        if self._config.option.cover_stores:
            chosen = enough_stories(self._stories, self._on_postgres)
            kept = {
                item for item in items if _story(item) in chosen or item.get_closest_marker("on_postgres")
            }
            self._config.hook.pytest_deselected(items=[item for item in items if item not in kept])
            items[:] = [item for item in items if item in kept]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        """A report's attributes are what reaches the first process from the others."""
        report = yield
        ran, self._running = self._running, {"sqlite": set(), "postgresql": set()}
        report.story, report.stores = _story(item), {name: sorted(ran[name].copy()) for name in ran}
        return report

    def pytest_runtest_logreport(self, report):
        if hasattr(report, "stores"):  # The report of a process that crashed has none.
            self._on_postgres.update(report.stores["postgresql"])
            if report.story:
                known = self._stories.get(report.story, ())
                self._stories[report.story] = sorted({*known, *report.stores["sqlite"]})

    def pytest_sessionfinish(self, session):
        if hasattr(self._config, "workerinput"):
            return
        if self._config.option.note_stores:
            noted = {"stories": self._stories, "on_postgres": sorted(self._on_postgres)}
            self._config.option.note_stores.write_text(json.dumps(noted))
        elif self._unreached():
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for module in self._unreached() if self._config.option.cover_stores else ():
            terminalreporter.line(
                f"No test ran {module}'s SQL on PostgreSQL. Write a story that uses it.", red=True
            )

    def _unreached(self):
        return sorted(set(self._modules.values()) - {name.partition(":")[0] for name in self._on_postgres})


def _story(item):
    """A name that a story's two runs share. None for any other test."""
    if "world" not in item.fixturenames:
        return None
    return re.sub(r"(?<=[\[-])(?:sqlite|postgres)(?=[]-])", "*", f"{item.parent.nodeid}::{item.name}")
