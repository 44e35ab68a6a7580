"""The service's speed, growth, and use of GitHub's limits. Exits 1 if a goal is missed.

docs/figures.md describes the method. Name measures to run only those.
"""

import os
import platform
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import click

from benchmarks.serving import day, live
from benchmarks.serving.load import percentile

Row = tuple[str, str, bool]
"""What was found, the goal, and whether it is reached."""


def intake() -> Iterator[Row]:
    with live.stage() as stage:
        found = live.intake(stage)
    rate, p99, sent = found.bot.per_second, percentile(found.bot.latencies, 0.99), len(found.bot.latencies)
    yield (
        f"{rate:,.0f} deliveries of {found.request_bytes / 1000:.1f} kB a second, p99 {p99 * 1000:.0f} ms; "
        f"{rate / found.bare.per_second:.2f} of the bare route's {found.bare.per_second:,.0f}; "
        f"{found.processor_seconds / sent * 1000:.2f} ms of processor each, handling included",
        "1,000 a second, p99 under 100 ms",
        rate >= 1000 and p99 < 0.1,
    )


def latency() -> Iterator[Row]:
    with live.stage() as stage:
        times = live.reaction_times(stage)
        p95 = percentile(times, 0.95)
        yield f"command to reaction in a burst: p95 {p95:.2f} s of {len(times)}", "under 2 s", p95 < 2
        slowest = max(live.time_to_final_comment(stage) for _ in range(3))
        yield f"last job to comment: {slowest:.2f} s, the slowest of 3", "under 5 s", slowest < 5


def push() -> Iterator[Row]:
    for failing in (0, 20):
        traffic, allowed = day.one_push(failing), 40 + 2 * failing
        yield (
            f"300 jobs, {failing} failing: {traffic.comment_writes} comment edits, "
            f"{len(traffic.writes)} writes in all, {len(traffic.reads)} reads, {traffic.downloads} downloads",
            f"12 edits, {allowed} reads",
            traffic.comment_writes <= 12 and len(traffic.reads) <= allowed,
        )


def growth() -> Iterator[Row]:
    for what, size, fixed in (("jobs", 150, {}), ("pulls", 6, {}), ("history", 10, {"pulls": 6})):
        # One run's time varies by more than the distance between linear growth and the goal.
        rounds = [[live.cost(**fixed, **{what: amount}) for amount in (size, 10 * size)] for _ in range(3)]
        small, large = (median_cost(costs) for costs in zip(*rounds, strict=True))
        time, memory = large.processor_seconds / small.processor_seconds, large.peak_megabytes
        yield (
            f"{what} {size:,} to {10 * size:,}: {small.processor_seconds:.2f} to "
            f"{large.processor_seconds:.2f} s of processor ({time:.1f} times), "
            f"{small.peak_megabytes:.0f} to {memory:.0f} MB",
            "10 times, 250 MB",
            time <= 10 and memory <= 10 * small.peak_megabytes and memory < 250,
        )


def median_cost(costs: Sequence[live.Cost]) -> live.Cost:
    """The median time, and the highest peak of memory."""
    seconds = statistics.median(cost.processor_seconds for cost in costs)
    return live.Cost(seconds, max(cost.peak_megabytes for cost in costs))


def budget(hours: range) -> Iterator[Row]:
    def tell(seconds: float) -> None:
        if seconds % day.HOUR == 0:
            click.echo(f"  hour {seconds / day.HOUR:.0f} of {len(hours) + 1}", err=True)

    found = day.busy_hours(hours, tell)
    traffic = found.traffic
    requests = day.most_within(traffic.charged, day.HOUR)
    hourly, minutely = (day.most_within(traffic.writes, seconds) for seconds in (day.HOUR, 60))
    yield (
        f"{found.pushes} pushes in {len(hours)} hours: at most {requests:,} requests and {hourly} writes an "
        f"hour, {minutely} writes a minute; {traffic.refused} refused, {found.unfinished_comments} comments "
        "left unfinished",
        "5,000, 500 and 80; none",
        requests <= 5000
        and hourly <= 500
        and minutely <= 80
        and not traffic.refused + found.unfinished_comments,
    )


MEASURES: dict[str, Callable[[], Iterator[Row]]] = {
    "intake": intake,
    "latency": latency,
    "push": push,
    "growth": growth,
    "peak": partial(budget, day.BUSIEST_HOURS),
    "day": partial(budget, range(24)),
}


@click.command(help=__doc__, epilog="By default all but `day`, which takes longer than the rest together.")
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
def main(names: tuple[str, ...]) -> None:
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    missed = 0
    for name in names or [name for name in MEASURES if name != "day"]:
        for found, goal, reached in MEASURES[name]():
            click.echo(f"{'ok    ' if reached else 'MISSED'} {name}: {found} (goal: {goal})")
            missed += not reached
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
