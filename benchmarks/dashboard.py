"""Times every dashboard page, as HTML and as JSON, over a database of 500,000 jobs.

    python -m benchmarks.dashboard [--jobs N] [--data-dir DIR] [--database-url URL]

Exits 1 if the median of any page is over the limit.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import closing

from fastapi.testclient import TestClient
from sqlalchemy import func, select

from benchmarks.dashboard_features import fill_features
from benchmarks.dashboard_history import HUGE_PULL, ORDINARY_PULL, REPO, History
from bot.app import App
from bot.cli.running import calm_the_collector
from bot.settings import Settings
from bot.store.ci_tables import jobs
from bot.web.server import create_web_app

LIMIT_MS = 300
REPEATS = 11
TOKEN = "a-token-for-the-benchmark"
JOB = "arm / test-models (model3, linux.2xlarge) / linux-job"

PAGES = {
    "Home": "/",
    "3,000 open pull requests": f"/pr/{REPO}",
    "Closed pull requests": f"/pr/{REPO}?state=closed",
    "Pull requests by title and author": f"/pr/{REPO}?q=kernel&author=ada",
    "Pull requests that are ready": f"/pr/{REPO}?state=ready",
    "Closed pull requests by title": f"/pr/{REPO}?state=closed&q=strided",
    "A pull request, 300 jobs": f"/pr/{REPO}/{ORDINARY_PULL}",
    "A pull request, 2,000 failed jobs": f"/pr/{REPO}/{HUGE_PULL}",
    "The same, listing one workflow": f"/pr/{REPO}/{HUGE_PULL}?workflow=pull",
    "Trunk": f"/trunk/{REPO}",
    "Trunk, one workflow": f"/trunk/{REPO}?workflow=apple",
    "Trunk, tenth page": f"/trunk/{REPO}?page=10",
    "Incidents": f"/incidents/{REPO}",
    "Flakes, 30 days": f"/flakes/{REPO}",
    "Flakes, 90 days": f"/flakes/{REPO}?days=90",
    "The latest causes": f"/causes/{REPO}",
    "A search that fits every cause": f"/causes/{REPO}?q=test",
    "A search for a log's line": f"/causes/{REPO}?q=test_clone+-+AssertionError:+tensors+differ+by+0.5",
    "A cause on every pull request, 90 days": f"/cause/{REPO}?signature=test:quantized_softmax&days=90",
    "A cause that took 50 jobs": f"/cause/{REPO}?signature=test:clone",
    "A flaky cause, 90 days": f"/cause/{REPO}?signature=test:timing_0&days=90",
    "A flaky test, 90 days": f"/test/{REPO}?test=test_timing_0&days=90",
    "A test that keeps breaking": f"/test/{REPO}?test=test_imports",
    "A broken job": f"/job/{REPO}?job={JOB}",
    "The same, 90 days": f"/job/{REPO}?job={JOB}&days=90",
    "Backends": f"/backends/{REPO}",
    "Releases": f"/release/{REPO}",
    "A release, 300 picks": f"/release/{REPO}/release/1.0",
    "Operations": "/operations",
    "Shadow mode": "/shadow",
    "A withheld comment on 2,000 failed jobs": "/shadow/1",
}


def count_jobs(db):
    with db.read() as connection:
        return connection.scalar(select(func.count()).select_from(jobs))


def measure(client, path):
    """Milliseconds: the median and the slowest by the clock, and the median of CPU time."""
    clock, cpu = [], []
    for _ in range(REPEATS):
        started, spent = time.perf_counter(), time.process_time()
        client.get(path).raise_for_status()
        clock.append(1000 * (time.perf_counter() - started))
        cpu.append(1000 * (time.process_time() - spent))
    return statistics.median(clock), max(clock), statistics.median(cpu)


def run(settings, wanted_jobs):
    with closing(App(settings)) as app:
        if not count_jobs(app.services.db):
            history = History(app.services)
            history.fill(wanted_jobs)
            fill_features(app.services, history)
        print(f"{count_jobs(app.services.db):,} stored jobs. Milliseconds, over {REPEATS} requests each.\n")
        print("| Page | HTML median | slowest | CPU | JSON median |\n|---|---:|---:|---:|---:|")
        worst = 0
        calm_the_collector()  # As `lamplighter serve` does.
        with TestClient(create_web_app(app.services), headers={"Authorization": f"Bearer {TOKEN}"}) as client:
            for name, path in PAGES.items():
                median, slowest, cpu = measure(client, path)
                as_json = measure(client, f"/api{path}".rstrip("/"))[0]
                print(f"| {name} | {median:.0f} | {slowest:.0f} | {cpu:.0f} | {as_json:.0f} |", flush=True)
                worst = max(worst, median, as_json)
    print(f"\nThe highest median is {worst:.0f} ms; the limit is {LIMIT_MS} ms.")
    return worst < LIMIT_MS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=500_000, help="how many jobs to store (default: 500,000)")
    parser.add_argument("--data-dir", help="keep the database here, and reuse it if it is filled")
    parser.add_argument("--database-url", help="an empty PostgreSQL database to use in place of SQLite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(
            _env_file=None,
            github_url="http://127.0.0.1:9",  # Pages never ask GitHub.
            token="unused",
            webhook_secret="unused",
            dashboard_token=TOKEN,
            data_dir=options.data_dir or scratch,
            database_url=options.database_url,
        )
        return 0 if run(settings, options.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
