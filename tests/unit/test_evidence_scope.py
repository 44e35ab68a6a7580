"""How far each kind of evidence reaches, and what is said beside a verdict."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.comments.status import Style, render_status
from bot.comments.status_checks import gate_check
from bot.model.causes import Explanation
from bot.model.snapshots import FlakyMark, Marked, Snapshot
from bot.triage.flakes import chance_of
from bot.triage.verdicts import classify
from tests.unit.test_triage_verdicts import (
    DNS,
    GREEN,
    OK,
    PULL,
    base,
    cause,
    head,
    history,
    job,
    other_pull,
    snapshot,
)

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
FEW = cause("A", report=("Mismatched elements: 3 / 300",))
ABOUT_AS_FEW = cause("A", report=("Mismatched elements: 4 / 300",))
ALL = cause("A", report=("Mismatched elements: 300 / 300",))
MARK = FlakyMark("A", "", "bo", "", NOON, cause=FEW)
PLATFORMS = ("linux", "mac", "arm", "windows")


def flaked(outcome="A", name="test", sha="t1"):
    return [job(sha, outcome, name), job(sha, OK, name, attempt=2), base(OK, name)]


def shards(*names):
    """Only the last fails on the base, and only the first on the head."""
    return snapshot([head("A", names[0])], [*(base(OK, name) for name in names[:-1]), base("A", names[-1])])


def copied(original, **changes):
    return replace(original, id=original.id + 10**6, attempt=2, **changes)


ONCE = head("A", run_id=1, started_at=NOON, completed_at=NOON + timedelta(minutes=5))
LOST = head("failure")

CASES = {
    "values within noise": ("broken_trunk", snapshot([head([ABOUT_AS_FEW])], [base([FEW])])),
    "other values than the base's": ("unclassified", snapshot([head([ALL])], [base([FEW])])),
    "other values than a flake's": ("new", snapshot([head([ALL])], flaked([FEW]))),
    "other values than a mark's": ("new", snapshot([head([ALL])], GREEN, flaky_marks=(MARK,))),
    "a mark's values": ("flaky", snapshot([head([ABOUT_AS_FEW])], GREEN, flaky_marks=(MARK,))),
    "other values than an excused job's": (
        "unclassified broken_trunk",
        snapshot([head([ALL]), head([FEW], "gpu")], [base([FEW], "gpu")]),
    ),
    "a flake, once": ("flaky", snapshot([head("A")], flaked())),
    "a flake, twice in a row": ("superseded new", snapshot([head("A"), head("A", attempt=2)], flaked())),
    "a flake after another failure": (
        "superseded flaky",
        snapshot([head("B"), head("A", attempt=2)], flaked()),
    ),
    "a flake, and a partial rerun's copy of it": (
        "superseded flaky",
        snapshot([ONCE, copied(ONCE)], flaked()),
    ),
    "a rare flake in four jobs at once": (
        "new new new new",
        snapshot(
            [head("A", name) for name in PLATFORMS],
            [*flaked(name="linux"), *(base(OK, name) for name in PLATFORMS[1:])],
        ),
    ),
    "a network flake in four jobs at once": (
        "flaky flaky flaky flaky",
        snapshot([head([DNS], name) for name in PLATFORMS], flaked([DNS], "linux")),
    ),
    "a flake on an unmerged change": (
        "new",
        snapshot([head("A")], GREEN, other_jobs=(other_pull("A", "bo"), other_pull(OK, "bo", attempt=2))),
    ),
    "a flake on a commit that was forced off trunk": ("new", snapshot([head("A")], flaked(sha="gone"))),
    "two breakages that each ended in a revert": (
        "new",
        snapshot([head("A")], history(t1="A", t2=OK, t3="A", base=OK), reverts=("t2", "base")),
    ),
    "two breakages of several commits": (
        "new",
        Snapshot(
            PULL,
            (head("A"),),
            tuple(history(a="A", b="A", c=OK, d="A", e="A", base=OK)),
            trunk_commits=(*"abcde", "base"),
        ),
    ),
    "a flake that a revert took away": (
        "new",
        snapshot([head("A")], [*flaked(), job("t2", OK)], reverts=("t2",)),
    ),
    "a runner lost twice": ("superseded unclassified", snapshot([LOST, copied(LOST)], GREEN)),
    "no runner, twice": (
        "superseded flaky",
        snapshot([head("failure", runner=None), head("failure", runner=None, attempt=2)]),
    ),
    "shards on different runners": ("broken_trunk", shards("t (cpu, 1, 2, big)", "t (cpu, 2, 2, small)")),
    "shards written out": ("broken_trunk", shards("t shard 3", "t shard 4")),
    "shards by one number": ("broken_trunk", shards("t (1)", "t (2)")),
    "one version": ("new", shards("t (8)", "t (9)")),
    "two versions": ("new", shards("t (18, 14, linux)", "t (20, 16, windows)")),
    "two rising versions": ("new", shards("t (16, 20, linux)", "t (18, 20, linux)")),
    "one shard on two platforms": ("new", shards("t (1, 2, linux)", "t (1, 2, windows)")),
    "two shards of one of two platforms": (
        "broken_trunk",
        shards("t (1, 2, linux)", "t (1, 2, windows)", "t (2, 2, linux)"),
    ),
}


@pytest.mark.parametrize(("expected", "given"), CASES.values(), ids=CASES)
def test_verdicts(expected, given):
    assert " ".join(judged.verdict for judged in classify(given).jobs) == expected


def test_a_frequent_flake_explains_two_of_many_jobs_but_not_all():
    names = [f"gpu-{letter}" for letter in "abcdefghij"]
    trunk = [one for name in names for one in flaked(name=name)]
    for failing, blocks in ((2, False), (10, True)):
        jobs = [head("A" if at < failing else OK, name) for at, name in enumerate(names)]
        assert classify(snapshot(jobs, trunk)).blocking is blocks


def test_the_chance_of_failures_at_once():
    assert chance_of(2, 2, 0.5) == pytest.approx(1 / 3)
    assert chance_of(5000, 5000, 0.9) == pytest.approx(0)


def said(given):
    return render_status(classify(given), Style())


def test_what_differs_stands_base_beside_head():
    comment = said(snapshot([head([ALL])], [base([FEW])]))
    assert "base: Mismatched elements: 3 / 300\nhead: Mismatched elements: 300 / 300" in comment
    assert "flake: Mismatched elements: 3 / 300" in said(snapshot([head([ALL])], flaked([FEW])))


def test_a_pass_after_failures_says_so():
    comment = said(snapshot([head("A"), head("A", attempt=2), head(OK, attempt=3)]))
    assert "CI passed, 1 job only on a rerun" in comment
    assert "passed after 2 failures" in comment


CRASHED = Explanation((cause("A"),), reached_tests=True, stopped_early="the tests crashed")
BUILD = head("A", "build", completed_at=NOON)
BROKEN = [base("A"), base("A", "build")]
UNTESTED = {
    "a crash": (True, snapshot([head("A", explanation=CRASHED)], BROKEN)),
    "a crash that is not excused": (False, snapshot([head("A", explanation=CRASHED)], GREEN)),
    "an unstable job's crash": (
        True,
        snapshot([head("A", explanation=CRASHED)], unstable=(Marked("pull / test"),)),
    ),
    "a failed test": (False, snapshot([head("A")], BROKEN)),
    "a linter": (False, snapshot([head([cause("A", "linter")])], BROKEN)),
    "an outage": (True, snapshot([head([DNS])], [base([DNS])])),
    "a failed checkout": (True, snapshot([head([cause("A", "git")])], BROKEN)),
    "no runner": (True, snapshot([head("failure", runner=None)])),
    "a job skipped behind it": (True, snapshot([BUILD, head("skipped", completed_at=NOON)], BROKEN)),
    "a job skipped before it ended": (
        False,
        snapshot([BUILD, head("skipped", completed_at=NOON - timedelta(minutes=9))], BROKEN),
    ),
    "a job skipped in another workflow": (False, snapshot([BUILD, head("skipped", workflow="gpu")], BROKEN)),
    "a deployment skipped behind it": (False, snapshot([BUILD, head("skipped", "deploy")], BROKEN)),
    "a job that is skipped after a pass too": (
        False,
        snapshot(
            [BUILD, head("skipped", "slow")], [*BROKEN, job("t1", OK, "build"), job("t1", "skipped", "slow")]
        ),
    ),
    "a skipped step of tests": (True, snapshot([head("A", skipped_steps=("Run GPU tests",))], BROKEN)),
    "skipped chores": (
        False,
        snapshot([head("A", skipped_steps=("Upload test results", "Tag latest"))], BROKEN),
    ),
    "a step that is skipped after a pass too": (
        False,
        snapshot(
            [head("A", skipped_steps=("Mac tests",))], [*BROKEN, job("t1", OK, skipped_steps=("Mac tests",))]
        ),
    ),
}


@pytest.mark.parametrize(("untested", "given"), UNTESTED.values(), ids=UNTESTED)
def test_untested_is_said_only_where_tests_did_not_run(untested, given):
    report = classify(given)
    assert [judged.job for judged in report.untested] == [given.jobs[0]] * untested
    assert ("did not run all its tests" in said(given).split("\n")[2]) is untested


@pytest.mark.parametrize(("blocks", "conclusion"), [(False, "success"), (True, "failure")])
def test_untested_fails_the_check_only_if_that_is_set(blocks, conclusion):
    given = snapshot([head("A", explanation=CRASHED)], BROKEN, untested_blocks=blocks)
    check = gate_check(classify(given), None)
    assert (check.conclusion, "all tests ran" in check.title) == (conclusion, True)
