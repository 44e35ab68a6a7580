"""Which experiments a failure calls for, as a pure function."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from bot.features.evidence.model import TRUNK, Ask, Experiment, Progress, Standing, Want
from bot.features.evidence.policy.inquiries import Circumstances, inquiries
from bot.features.evidence.policy.outages import current, hit_on, reviewed
from bot.features.evidence.policy.rulings import ruled
from bot.features.evidence.policy.trials import TrunkJobs
from bot.features.evidence.policy.ways import has_served
from bot.model.causes import Cause, Explanation
from bot.model.ci import Job, Run
from bot.model.snapshots import Snapshot, Subject
from bot.model.verdicts import Verdict
from bot.triage.verdicts import classify

START = datetime(2030, 1, 1, tzinfo=UTC)
COMMITS = ("before", "base", "after")
CAUSES = {
    "F": Cause(1, "FAILED test_add", "add", "test", test="test_add"),
    "O": Cause(1, "FAILED test_mul", "mul", "test", test="test_mul"),
    "L": Cause(1, "a.py:1: E501", "long", "linter"),
    "N": Cause(1, "fatal: unable to access the host", "host", "network"),
}


def history(text):
    """`base:P head:F` is jobs in the order they ran. P passes, R still runs, and the rest are in `CAUSES`."""
    attempts = {}
    for number, (sha, letter) in enumerate((word.split(":") for word in text.split()), 1):
        began = START + timedelta(minutes=20 * number)
        yield Job(
            number,
            "ci",
            "test",
            sha,
            "in_progress" if letter == "R" else "completed",
            {"P": "success", "R": None}.get(letter, "failure"),
            attempt=next(attempts.setdefault(sha, count(1))),
            run_id=list(attempts).index(sha) + 1,
            failed_step="Run tests" if letter in CAUSES else None,
            started_at=began,
            completed_at=None if letter == "R" else began + timedelta(minutes=10),
            explanation=Explanation((CAUSES[letter],)) if letter in CAUSES else None,
            pull=None if sha in COMMITS else 1,
            author=None if sha in COMMITS else sha,
        )


def inquire(text, flaky=()):
    jobs = list(history(text))
    head, trunk = [job for job in jobs if job.sha == "head"], [job for job in jobs if job.sha != "head"]
    report = classify(Snapshot(Subject(1, "ada", "head", "base"), (*head,), (*trunk,), trunk_commits=COMMITS))
    return report, inquiries(report, Circumstances(TrunkJobs(trunk, COMMITS), flaky=flaky))


def verdict(text, progress, flaky=()):
    report, found = inquire(text, flaky)
    standings = {question.want: Standing(progress) for one in found for question in one.questions}
    return ruled(report, found, standings, {one.job for one in found}, probing=True).jobs[-1].verdict


@pytest.mark.parametrize(
    ("text", "flaky", "asked"),
    [
        ("base:P head:F", (), {(Ask.FLAKE, "head")}),
        ("base:P head:F head:F", (), {(Ask.FLAKE, "head"), (Ask.STALE_BASE, "base")}),
        ("base:P head:F head:F head:F base:P", (), set()),
        ("base:P head:L head:L", (), {(Ask.STALE_BASE, "base")}),
        ("head:F head:F head:F", (), {(Ask.BASE, "base")}),
        ("base:N head:F head:F head:F", (), {(Ask.BASE, "base")}),
        ("base:O head:F head:F head:F", (), {(Ask.STALE_BASE, "base")}),
        ("before:F head:F", (), {(Ask.BASE, "base")}),
        ("before:F head:F", ("add",), {(Ask.FLAKE, "head")}),
        ("before:F head:F after:R", (), {(Ask.BASE, "after")}),
        ("before:P head:F head:F head:F after:P", (), set()),
        ("before:P after:P head:F head:F head:F", (), {(Ask.BASE, "base")}),
        ("before:F after:F head:F", (), set()),
        ("before:F after:F head:F", ("add",), {(Ask.BROKEN_BASE, "before"), (Ask.FLAKE, "head")}),
        ("base:F head:F", (), {(Ask.BROKEN_BASE, "base")}),
        ("base:F head:F base:F", (), set()),
        ("before:F before:F base:F head:F", ("add",), set()),
        ("base:P head:F base:F base:F", (), {(Ask.BROKEN_BASE, "base")}),
        ("base:P head:F base:F base:F base:F", (), set()),
        ("base:F base:P head:F", (), {(Ask.FLAKE, "head")}),
        ("after:P head:N", (), {(Ask.MACHINE, "head")}),
        ("after:P head:N head:N", (), {(Ask.MACHINE, "head"), (Ask.TIP, "after")}),
    ],
)
def test_the_experiments_that_would_settle_a_failure(text, flaky, asked):
    _, (inquiry,) = inquire(text, flaky)
    assert {(one.ask, one.want.sha) for one in inquiry.questions} == asked


@pytest.mark.parametrize(
    ("text", "progress", "flaky", "expected"),
    [
        ("base:P head:F", Progress.RUNNING, (), Verdict.PENDING),
        ("base:P head:F", Progress.OVER_BUDGET, (), Verdict.NEW),
        ("base:F head:F", Progress.WAITING, (), Verdict.PENDING),
        ("base:F head:F", Progress.OVER_BUDGET, (), Verdict.UNCLASSIFIED),
        ("base:F head:F", Progress.IMPOSSIBLE, (), Verdict.BROKEN_TRUNK),
        ("base:F head:F", Progress.IMPOSSIBLE, ("add",), Verdict.UNCLASSIFIED),
        ("base:F base:P head:F", Progress.IMPOSSIBLE, (), Verdict.UNCLASSIFIED),
        ("base:N base:N head:N head:N head:N", Progress.DONE, (), Verdict.UNCLASSIFIED),
    ],
)
def test_an_excuse_in_doubt_holds_only_where_nothing_could_ever_test_it(text, progress, flaky, expected):
    assert verdict(text, progress, flaky) is expected


@pytest.mark.parametrize(
    ("text", "hours", "lasting"),
    [
        ("ada:N ada:N", 1, 0),
        ("ada:N bob:N", 1, 1),
        ("ada:N base:P bob:N", 2, 0),
        ("base:P ada:N bob:N", 2, 1),
        ("ada:N bob:N cyd:F", 2, 0),
        ("ada:N bob:N", 8, 0),
    ],
)
def test_an_outage_takes_two_authors_and_ends_when_a_later_job_gets_past(text, hours, lasting):
    jobs = list(history(text))
    hits = reviewed(list(filter(None, map(hit_on, jobs))), jobs, START + timedelta(hours=hours))
    assert len(current(hits)) == lasting


@pytest.mark.parametrize(
    ("text", "also_asked", "expected"),
    [("base:F", None, True), ("base:P", None, False), ("base:R", None, False), ("base:F", "models", False)],
)
def test_a_tags_run_has_served_once_it_is_red_and_nobody_waits_for_another_job(text, also_asked, expected):
    wants = tuple(Want("base", "ci", name) for name in ("test", also_asked) if name)
    experiment = Experiment("tag/base/0", "base", wants, "", (TRUNK,), START, tag="ciflow/trunk/base")
    run = Run(1, "ci", "ci.yml", "base", experiment.tag, "push", 1, "in_progress", None, "", START, START)
    assert has_served(experiment, run, history(text)) is expected
