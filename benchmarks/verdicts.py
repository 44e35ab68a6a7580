"""Times `lamplighter classify` where every job fails with a cause that trunk has shown in every job.

python -m benchmarks.verdicts
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import click

JOBS = 132
SECONDS_LIMIT = 1
LOG = "FAILED tests/lantern.py::test_wick - KeyError: 'oil'\n##[error]Process completed with exit code 1.\n"


def snapshot(jobs: int) -> dict[str, object]:
    def results(sha: str, first_id: int, conclusion: str) -> list[dict[str, object]]:
        failure = {"log": LOG, "failed_step": "Test"} if conclusion == "failure" else {}
        shared = {"workflow": "pull", "sha": sha, "status": "completed", "runner": "box", **failure}
        return [
            {"id": first_id + at, "name": f"models (m{at})", "conclusion": conclusion, **shared}
            for at in range(jobs)
        ]

    return {
        "pull": {"number": 1, "author": "ada", "head_sha": "head", "merge_base": "base"},
        "jobs": results("head", 0, "failure"),
        "trunk_jobs": [*results("older", jobs, "failure"), *results("base", 2 * jobs, "success")],
        "trunk_commits": ["older", "base"],
    }


def cpu_seconds(jobs: int) -> float:
    """Of the whole command, its start included."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "snapshot.json")
        path.write_text(json.dumps(snapshot(jobs)))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.executable, "-m", "bot", "classify", "--json", path], check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command()
def main() -> None:
    few, many = cpu_seconds(JOBS), cpu_seconds(10 * JOBS)
    click.echo(f"{JOBS:,} failed jobs: {few:.2f} s of CPU; {10 * JOBS:,}: {many:.2f} s")
    if few > SECONDS_LIMIT or many > 10 * few:
        raise click.ClickException(f"slower than {SECONDS_LIMIT} s, or worse than linear")


if __name__ == "__main__":
    main()
