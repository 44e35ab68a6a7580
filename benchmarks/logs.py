"""Times `lamplighter explain` against grep on a generated log, and measures its memory on hostile ones.

python -m benchmarks.logs [--megabytes 200] [--runs 3] [LOG...]

Each LOG is joined to the others, over and over, into one more log that must be within the same limits.
"""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, cycle, repeat
from pathlib import Path

import click

TIME_LIMIT = 20
MEMORY_LIMIT_MB = 200

CAUSE = "FAILED tests/ops/test_lantern.py::test_wick[int8] - AssertionError: outputs differ"
WORDS = "lamp wick oil flame glass brass shade hook chain spark ember glow beam tensor graph kernel".split()  # noqa: SIM905


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def job_output(dice: random.Random) -> Iterator[str]:
    """Installing, compiling and testing, in colour. About one line in fifty speaks of errors or failing."""
    for number in count():
        a, b, c = dice.choices(WORDS, k=3)
        source = f"/home/runner/work/lantern/lantern/{a}/{b}/{c}_{number % 9973}"
        test = f"tests/{a}/test_{b}.py::test_{c}_{number}"
        lines = {
            f"[{number % 100:3}%] \x1b[32mBuilding CXX object {a}/CMakeFiles/{b}.dir/{c}.cpp.o\x1b[0m": 250,
            f"{test} \x1b[32mPASSED\x1b[0m [{number % 100:3}%]": 300,
            f"copying build/lib/{a}/{b}_{number}.py -> build/wheel/{a}/{b}": 200,
            f"INFO:{a}.{b}:lowered node {c}_{number} in {dice.random():.3f}s": 150,
            f"/usr/bin/c++ -O2 -Wall -fPIC -I{source} -I{source}/include -o {c}.o -c {source}.cpp": 50,
            f"Downloading {a}-{b}.whl\r 40% {number} kB\r100% {number} kB": 20,
            f"{source}.cpp:{number % 900}:7: warning: unused variable '{a}' [-Wunused-variable]": 10,
            f"{test}_raises_error \x1b[32mPASSED\x1b[0m": 10,
            f"-- Installing: {source}/include/error.h": 5,
            f"-- Performing Test HAVE_{a.upper()}_{number} - Failed": 3,
            f"WARNING:{a}:failed to fuse {b}_{number}; falling back": 2,
        }
        yield from dice.choices(list(lines), list(lines.values()), k=3)


def realistic(size: int) -> Iterator[bytes]:
    """A GitHub Actions log of one long step, with the failing test in its middle."""

    def stamped(line: str, tick: int) -> bytes:
        return f"2030-01-01T10:{tick // 60 % 60:02}:{tick % 60:02}.{tick % 10**7:07}Z {line}\n".encode()

    lines = map(stamped, job_output(random.Random(1)), count())
    yield from _up_to(size // 2, lines)
    yield stamped(CAUSE, 0)
    yield from _up_to(size // 2, lines)
    yield stamped("##[error]Process completed with exit code 1.", 0)


def hostile(size: int) -> dict[str, Callable[[], Iterable[bytes]]]:
    def numbered(form: bytes) -> Iterator[bytes]:
        return _up_to(size, (form % number for number in count()))

    test = b"____ test_%d ____\n" + b"    wide = '" + "🏮".encode() * 200 + b"'\nE   assert False\n"
    return {
        "nothing but errors": lambda: numbered(b"lamp.c:%d:7: error: no oil\n"),
        "nothing but failed tests": lambda: numbered(test),
        "nothing but failed steps": lambda: numbered(
            b"error: %d\n##[error]Process completed with exit code 1.\n"
        ),
        "one endless line": lambda: _up_to(size, repeat(b"error: " * 1000)),
        "empty lines": lambda: _up_to(size, repeat(b"\n" * 4096)),
        "colour codes": lambda: _up_to(size, repeat(b"a\x1b[m" * 1000)),
        "random bytes": lambda: _up_to(size, map(random.Random(1).randbytes, repeat(4096))),
        "gzip of 5 GiB": lambda: repeat(gzip.compress(b"x" * (8 << 20)), 640),
    }


def measure(*command: str | Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"LC_ALL": "C"}) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{command[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6, output)


def explain(log: Path) -> Run:
    return measure(sys.executable, "-m", "bot", "explain", "--json", log)


@click.command(help=__doc__)
@click.option("--megabytes", default=200, type=click.IntRange(1), help="The size of each log.")
@click.option("--runs", default=3, type=click.IntRange(1), help="The quickest of these counts.")
@click.argument("logs", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(megabytes: int, runs: int, logs: tuple[Path, ...] = ()) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "job.log")
        _write(log, realistic(megabytes * 10**6))
        ours, ratio = _against_grep("realistic", log, runs)
        answer = json.loads(ours.output)
        if answer["text"] != CAUSE or not answer["complete"]:
            raise click.ClickException(f"the wrong answer: {answer['text']}")
        peaks = [ours.megabytes]
        if logs:
            _write(log, _up_to(megabytes * 10**6, map(Path.read_bytes, cycle(logs))))
            joined, its_ratio = _against_grep("joined", log, runs)
            ratio = max(ratio, its_ratio)
            peaks.append(joined.megabytes)
        for name, content in hostile(megabytes * 10**6).items():
            _write(log, content())
            run = explain(log)
            _report(name, run)
            peaks.append(run.megabytes)
    if ratio > TIME_LIMIT or max(peaks) > MEMORY_LIMIT_MB:
        raise click.ClickException(f"over {TIME_LIMIT} times grep, or over {MEMORY_LIMIT_MB} MB")


def _against_grep(name: str, log: Path, runs: int) -> tuple[Run, float]:
    greps = (measure("grep", "-ciE", "error|fail", log) for _ in range(runs))
    grep = min(greps, key=lambda run: run.seconds)
    ours = min((explain(log) for _ in range(runs)), key=lambda run: run.seconds)
    ratio = ours.seconds / grep.seconds
    _report("grep", grep)
    _report(name, ours)
    click.echo(f"{ratio:.1f} times grep ({ours.cpu_seconds / grep.cpu_seconds:.1f} by CPU time)")
    return ours, ratio


def _up_to(size: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
    while size > 0:
        piece = next(pieces)
        size -= len(piece)
        yield piece


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def _report(name: str, run: Run) -> None:
    click.echo(f"{name:26}{run.seconds:7.2f} s{run.cpu_seconds:7.2f} s CPU{run.megabytes:6.0f} MB")


if __name__ == "__main__":
    main()
