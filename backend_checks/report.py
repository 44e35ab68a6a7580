"""Puts results together: from cells, from the jobs of a matrix, and as JUnit XML."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

from backend_checks.results import (
    RESULTS_FILE,
    SIZE_LIMIT,
    UNTESTED_LIMIT,
    CellResult,
    Results,
    Shard,
    parse_results,
)
from backend_checks.spec import BadInput
from backend_checks.text_files import read_bytes

_PACKAGES = (
    "lamplighter",
    "executorch",
    "torch",
    "ethos-u-vela",
    "ai-ml-sdk-model-converter",
    "ai-edge-litert",
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def installed_versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    return {"python": platform.python_version(), **{name: d.version for name, d in found.items() if d}}


def this_run(commit: str | None, request: str | None = None) -> Results:
    """Results with no cells yet, tied to `commit` and, on Actions, to the run."""
    run_id, attempt = (os.environ.get(name, "") for name in ("GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"))
    return Results(
        commit=commit,
        run_id=int(run_id) if run_id.isdecimal() else None,
        run_attempt=int(attempt) if attempt.isdecimal() else None,
        request=request,
        cells=(),
    )


def read_results(path: Path, *, commit: str | None = None, run_id: int | None = None) -> Results:
    """From a file, or from the folder that a run wrote."""
    file = path / RESULTS_FILE if path.is_dir() else path
    content = read_bytes(file, SIZE_LIMIT + 1)
    try:
        return parse_results(content, commit=commit, run_id=run_id)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def merge(run: Results, planned: Sequence[Shard], folder: Path) -> tuple[Results, list[str]]:
    """The results that the `planned` jobs left under `folder`, and why any are missing."""
    cells: dict[str, CellResult] = {}
    parts: list[Results] = []
    missing: dict[Shard, str] = {}
    for shard in planned:
        try:
            part = read_results(folder / shard.name / RESULTS_FILE, commit=run.commit, run_id=run.run_id)
            _require_own_cells(shard, part)
        except BadInput as error:
            missing[shard] = f"{shard.name} left no usable results: {error}"
            continue
        parts.append(part)
        for cell in part.cells:
            # A case in two suites runs twice, and a failure in either stands.
            if cell.name not in cells or cell.status == "failed":
                cells[cell.name] = cell
    merged = {
        "cells": tuple(cells.values()),
        "planned": tuple(planned),
        "missing": tuple(missing),
        "versions": next((part.versions for part in parts if part.versions), {}),
        "from_checkout": next((part.from_checkout for part in parts), ()),
        "untested": tuple(one for part in parts for one in part.untested)[:UNTESTED_LIMIT],
        "left_out": sum(part.left_out for part in parts),
    }
    return run.model_copy(update=merged), list(missing.values())


def _require_own_cells(shard: Shard, part: Results) -> None:
    if shard.suite == "tests":
        return  # The change decides what that job runs, which may be nothing.
    if not part.cells and shard.shard == 1:
        raise BadInput("it holds no cell")
    for cell in part.cells:
        if cell.target != shard.target or shard.suite not in cell.suites:
            raise BadInput(f"{cell.name} is not one of its cells")


def junit_xml(results: Results) -> bytes:
    """JUnit has no word for partial or known to fail. Neither is a pass, so both count as skipped."""
    root = ElementTree.Element("testsuites", name="backend checks")
    targets = [cell.target for cell in results.cells] + [shard.target for shard in results.missing]
    for target in dict.fromkeys(targets):
        suite = ElementTree.SubElement(root, "testsuite", name=target)
        suite.extend([_test_case(cell) for cell in results.cells if cell.target == target])
        for shard in (shard for shard in results.missing if shard.target == target):
            test = ElementTree.SubElement(suite, "testcase", classname=target, name=shard.name)
            ElementTree.SubElement(test, "error", message="the job left no usable results")
        _count(suite)
    _count(root)
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return content


def _test_case(cell: CellResult) -> ElementTree.Element:
    test = ElementTree.Element("testcase", classname=cell.target, name=cell.case, time=f"{cell.seconds:.2f}")
    if cell.status == "failed":
        message = _printable([f"{cell.failed_stage}:", cell.cause])
        ElementTree.SubElement(test, "failure", message=message).text = cell.reproduce()
    elif cell.standing != "passed":
        reason = cell.known_failure if cell.status == "known_failure" else cell.cause
        ElementTree.SubElement(test, "skipped", message=_printable([f"{cell.standing}:", reason]))
    return test


def _count(element: ElementTree.Element) -> None:
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    element.attrib.update({name: str(len(element.findall(f".//{tag}"))) for name, tag in totals.items()})


def _printable(words: Iterable[str | None]) -> str:
    return _NOT_XML.sub(" ", " ".join(filter(None, words)))
