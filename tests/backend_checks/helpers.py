import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from backend_checks.results import CellResult, Metrics, Results, parse_results, status_of

ROOT = Path(__file__).parents[2]
COMMIT = "c0ffee12" * 5
ALL_PASSED = dict.fromkeys(("export", "quantize", "lower", "compile", "compare"), "passed")


def cell(name="arm-tosa-int/add", *, stages=None, metrics=None, **fields):
    """A result that passed, but for the `stages` given."""
    target, case = name.split("/")
    stages = ALL_PASSED | (stages or {})
    fields = {"status": status_of(stages), "suites": ("operators",)} | fields
    return CellResult(target=target, case=case, stages=stages, metrics=Metrics(**metrics or {}), **fields)


def failed(name="arm-tosa-int/add", cause="the output differs", **fields):
    return cell(name, stages={"compare": "failed"}, reasons={"compare": cause}, **fields)


def partial(name="arm-tosa-int/add", **fields):
    return cell(name, stages={"compare": "unavailable"}, reasons={"compare": "no simulator"}, **fields)


def results(*cells, **fields):
    return Results(cells=cells, **fields)


def save(folder, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(content.model_dump_json())
    return folder


def backends(*arguments, cwd, **options):
    """`lamplighter backends`, in a process of its own."""
    command = [sys.executable, "-P", "-m", "bot", "backends", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False, **options)


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


@dataclass
class Run:
    """A finished `backends run`, indexed by cell."""

    process: subprocess.CompletedProcess
    out: Path

    def __post_init__(self):
        assert (self.out / "results.json").exists(), self.process.stderr
        self.results = parse_results((self.out / "results.json").read_bytes())

    def __getitem__(self, name):
        return {result.name: result for result in self.results.cells}[name]


def install_vendor(folder, targets, code=""):
    """Makes `folder`, once on the path, hold a package that adds `targets` through the entry point."""
    info = folder / "acme_npu-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-npu\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[lamplighter.backends]\nacme = acme_targets:TARGETS\n")
    (folder / "acme_targets.py").write_text(
        f"from backend_checks.spec import Target, Tool\nTARGETS = {targets}"
    )
    (folder / "acme_backend.py").write_text(code)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
