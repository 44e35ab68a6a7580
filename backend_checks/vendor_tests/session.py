"""Runs some of one file's tests with pytest, in a process that the fork server made for them."""

import faulthandler
import os
import random
import sys
import time
import zlib
from collections import Counter
from collections.abc import Generator
from importlib import import_module
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

import numpy
import pytest
import torch

from backend_checks import source
from backend_checks.jobs import describe_error, one_line
from backend_checks.vendor_tests.areas import area_of
from backend_checks.vendor_tests.missing_tools import missing_tool, names_a_tool
from backend_checks.vendor_tests.ranking import words, worth
from backend_checks.vendor_tests.visits import JOURNAL_FILE, WHOLE_FILE, Entry, Outcome, Visit

# Loading a file costs more than many of its tests, so a visit goes on for a while whatever their rank.
_LEAST_SECONDS = 3
# Its failures are tried on the base when it ends.
_MOST_SECONDS, _MOST_FAILURES = 15, 5
_PARAMETERS_TO_HALVE = 4
_UNLIKELY_TO_TELL = 0.4


def run(argument: str) -> None:
    visit = Visit.model_validate_json(argument)
    session = _Session(visit)
    session.watch(WHOLE_FILE)
    file = visit.checkout / visit.path
    sys.path.append(str(file.parent))  # A test may import its neighbours.
    os.environ.pop("PYTEST_ADDOPTS", None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    try:
        conftests = _conftests(visit)
    except Exception as error:
        session.write(outcome=session.failure(WHOLE_FILE, error))
        return
    options = ["--noconftest", "--tb=short", "-q", "-p", "pytest_mock", "-p", "no:cacheprovider"]
    options += ["-p", "no:faulthandler", "-p", "no:warnings", "--capture=sys", "--show-capture=no"]
    places = [f"--config-file={os.devnull}", f"--rootdir={visit.checkout}", f"--confcutdir={visit.checkout}"]
    pytest.main([*options, *places, "--basetemp=tmp", str(file)], [*conftests, session])


def _conftests(visit: Visit) -> list[ModuleType]:
    area = area_of(visit.path)
    for name in ("executorch.exir", *(area.stand_ins if area else ())):
        source.load(name)
    folders = reversed(PurePosixPath(visit.path).parents[:-1])
    files = (folder / "conftest.py" for folder in folders)
    return [_import(file) for file in files if (visit.checkout / file).exists()]


def _import(path: PurePosixPath) -> ModuleType:
    """Under its name in the package. pytest's own name would import `exir` a second time."""
    return import_module(source.module_name(str(path)))


class _Module(pytest.Module):
    def _getobj(self) -> ModuleType:
        return _import(PurePosixPath(self.path.relative_to(self.config.rootpath)))


class _Session:
    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.journal = Path(JOURNAL_FILE).absolute()
        self.errors = os.dup(2)
        self.done = dict(visit.done)
        self.outcome: Outcome | None = None

    def write(self, **fields: Any) -> None:
        with self.journal.open("a", encoding="utf-8") as journal:
            journal.write(f"{Entry(**fields).model_dump_json()}\n")

    def watch(self, test: str, next_priority: float | None = None) -> None:
        """The test gets the same random numbers on both sides, and the process ends if it hangs."""
        self.write(started=test, next_priority=next_priority)
        faulthandler.dump_traceback_later(self.visit.test_seconds, exit=True, file=self.errors)
        seed = zlib.crc32(test.encode(errors="replace"))
        for seeder in (random.seed, numpy.random.seed, torch.manual_seed):
            seeder(seed)

    def failure(self, test: str, error: BaseException) -> Outcome:
        if tool := missing_tool(error, self.visit.checkout):
            complaint, certain = tool
            status = "unavailable" if certain else "failed"
            return Outcome(test=test, status=status, cause=one_line(complaint), lacks_tool=True)
        return Outcome(test=test, status="failed", cause=one_line(describe_error(error)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Collector:
        return pytest.Dir.from_parent(parent, path=path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> pytest.Module:
        return _Module.from_parent(parent, path=module_path)

    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: Any) -> None:
        if isinstance(node, pytest.Collector):
            self.outcome = self.failure(WHOLE_FILE, call.excinfo.value)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self.outcome = _not_run(WHOLE_FILE, report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if self.outcome is None or (report.failed and self.outcome.status != "failed"):
            if report.failed and call.excinfo:
                self.outcome = self.failure(_name(item), call.excinfo.value)
            elif report.failed:
                self.outcome = Outcome(test=_name(item), status="failed", cause=one_line(report.longreprtext))
            elif report.skipped:
                self.outcome = _not_run(_name(item), report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.outcome:
            self.write(outcome=self.outcome)
            return True
        self.write(tests=len(session.items))
        self.priorities = self._priorities(session.items)
        left = [item for item in self.priorities if _name(item) not in self.done]
        began, failures = time.monotonic(), 0
        item = self._take_best(left)
        while item:
            following = self._take_best(left)
            self._run(item, following)
            failures += self.done[_name(item)] == "failed"
            if following and self._should_stop(following, time.monotonic() - began, failures):
                break
            item = following
        return True

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> None:
        self.watch(_name(item), self.priorities[following] if following else None)
        started, self.outcome = time.monotonic(), None
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        outcome = self.outcome or Outcome(test=_name(item), status="passed")
        self.done[outcome.test] = outcome.status
        self.write(outcome=outcome.model_copy(update={"seconds": time.monotonic() - started}))

    def _should_stop(self, following: pytest.Item, seconds: float, failures: int) -> bool:
        if time.time() > self.visit.until:
            return True
        outranked = seconds > _LEAST_SECONDS and self.priorities[following] < self.visit.floor
        return self.visit.only is None and (
            outranked or seconds > _MOST_SECONDS or failures >= _MOST_FAILURES
        )

    def _priorities(self, items: list[pytest.Item]) -> dict[pytest.Item, float]:
        """Each further parameter of one function counts for less, so that no function takes all the time."""
        if (only := self.visit.only) is not None:
            places = {item: [n for n, name in enumerate(only) if _is_within(item, name)] for item in items}
            return {item: -found[0] for item, found in places.items() if found}
        scores = {item: self._score(item) for item in items}
        earlier: Counter[str] = Counter()
        for item in sorted(items, key=lambda item: -scores[item]):
            scores[item] /= 1 + earlier[_function(_name(item))] / _PARAMETERS_TO_HALVE
            earlier[_function(_name(item))] += 1
        return scores

    def _score(self, item: pytest.Item) -> float:
        # `parameterized` adds to a function's name, as pytest does in brackets.
        function = max(filter(item.name.startswith, self.visit.functions), key=len, default="")
        score = self.visit.functions.get(function, self.visit.score)
        return score + worth(words(item.name.removeprefix(function)), self.visit.weights)

    def _take_best(self, left: list[pytest.Item]) -> pytest.Item | None:
        """A function that did not pass with one parameter will hardly pass with the next."""
        doubtful = {_function(name) for name, status in self.done.items() if status != "passed"}
        doubted = [item for item in left if self.visit.only is None and _function(_name(item)) in doubtful]
        weighed = {item: self.priorities[item] for item in left}
        weighed |= {item: self.priorities[item] * _UNLIKELY_TO_TELL for item in doubted}
        best = max(weighed, key=weighed.__getitem__, default=None)
        if best:
            left.remove(best)
            self.priorities[best] = weighed[best]
        return best


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def _is_within(item: pytest.Item, name: str) -> bool:
    """As with pytest, a class or a function stands for all of its tests."""
    return _name(item) == name or _name(item).startswith((f"{name}[", f"{name}::"))


def _function(test: str) -> str:
    return test.partition("[")[0]


def _not_run(test: str, report: Any) -> Outcome:
    """A skip, or a failure that its authors expect."""
    reason = getattr(report, "wasxfail", None)
    if reason is None:
        reason = report.longrepr[2].removeprefix("Skipped: ")
    lacks_tool = names_a_tool(reason) or reason.startswith("could not import")
    return Outcome(test=test, status="unavailable" if lacks_tool else "skipped", cause=one_line(reason))
