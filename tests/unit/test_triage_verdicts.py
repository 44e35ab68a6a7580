from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.comments.status import Style, render_status
from bot.comments.status_checks import gate_check
from bot.model.causes import Cause, Explanation
from bot.model.ci import Job, Source
from bot.model.snapshots import FlakyMark, FlakyRule, Marked, Snapshot, Subject
from bot.triage.verdicts import classify

PULL = Subject(7, "ada", "head", "base")
TRUNK = ("t1", "t2", "t3", "base", "t4", "t5")
WRAPPER = Cause(9, "exit code 1", "wrapper", "wrapper", specific=False)
_ids = count(1)


def cause(name, kind="test", **details):
    return Cause(1, f"error {name}", name, kind, **details)


def job(sha, outcome, name="test", **details):
    """`outcome` is a conclusion, None while running, or a failure's causes: capital letters, or a list."""
    if isinstance(outcome, list) or (outcome and outcome.isupper()):
        causes = tuple(cause(one) if isinstance(one, str) else one for one in outcome)
        details = {"explanation": Explanation(causes), "failed_step": "Test", **details}
        outcome = "failure"
    number = next(_ids)
    details = {"workflow": "pull", "runner": "box", "html_url": f"https://ci.example/{number}", **details}
    return Job(
        number, name=name, sha=sha, status="completed" if outcome else "queued", conclusion=outcome, **details
    )


def head(outcome, name="test", **details):
    return job("head", outcome, name, **details)


def base(outcome, name="test", **details):
    return job("base", outcome, name, **details)


def history(**outcomes):
    return [job(sha, outcome) for sha, outcome in outcomes.items()]


def snapshot(jobs, trunk=(), pull=PULL, **rest):
    return Snapshot(pull, tuple(jobs), tuple(trunk), trunk_commits=TRUNK, **rest)


OK = "success"
BLOCKING = {"new", "unclassified", "cancelled", "pending", "awaiting_approval"}
GREEN = [base(OK)]
DNS = cause("no such host", "network")
DISK = cause("no space", "disk")
TEST_A = cause("A", test="test_a")
ON_WIN = (Marked("test_a", platforms=("win",)),)
RELANDED = replace(PULL, earlier_landings=("t2",))


def other_pull(outcome, author, **details):
    return job("elsewhere", outcome, pull=3, author=author, **details)


CASES = {
    "a failure that the base lacks": ("new", snapshot([head("A")], GREEN)),
    "the same failure on the base": ("broken_trunk", snapshot([head("A")], [base("AB")])),
    "the same failure in another shard": (
        "broken_trunk",
        snapshot([head("A", "test (cpu, 1, 2, big)")], [base("A", "test (cpu, 2, 3, small)")]),
    ),
    "the same failure in another configuration": (
        "new",
        snapshot(
            [head("A", "test (cpu, 1, 2)")], [base(OK, "test (cpu, 1, 2)"), base("A", "test (gpu, 1, 2)")]
        ),
    ),
    "a new failure beside an old one": ("new", snapshot([head("AB")], [base("A")])),
    "only a wrapper line in common": ("unclassified", snapshot([head([WRAPPER])], [base([WRAPPER])])),
    "a wrapper line beside an old failure": ("unclassified", snapshot([head(["A", WRAPPER])], [base("A")])),
    "a log without causes": ("unclassified", snapshot([head([])], [base([])])),
    "a log that was cut short": (
        "unclassified",
        snapshot([head("A", explanation=Explanation((cause("A"),), complete=False))], [base("A")]),
    ),
    "no log, though a step failed": ("unclassified", snapshot([head("failure", failed_step="Test")], GREEN)),
    "no merge base": ("unclassified", snapshot([head("A")], [base("A")], replace(PULL, merge_base=None))),
    "a job that never ran on the base": ("unclassified", snapshot([head("A")], [base(OK, "lint")])),
    "a job that was skipped on the base": ("unclassified", snapshot([head("A")], [base("skipped")])),
    "a job that still runs on the base": ("unclassified", snapshot([head("A")], [base(None)])),
    "failed, then passed on the base": ("flaky", snapshot([head("A")], [base("A"), base(OK, attempt=2)])),
    "failed, then skipped on trunk": (
        "new",
        snapshot([head("A")], [job("t1", "A"), job("t1", "skipped", attempt=2), *GREEN]),
    ),
    "comes and goes on trunk": ("flaky", snapshot([head("A")], history(t1="A", t2=OK, t3="A", base=OK))),
    "broke trunk once and was fixed": ("new", snapshot([head("A")], history(t1=OK, t2="A", t3="A", base=OK))),
    "was only hidden on trunk for a while": (
        "new",
        snapshot([head("A")], history(t1="A", t2="B", t3="A", base=OK)),
    ),
    "broke trunk only after the base": ("new", snapshot([head("A")], history(base=OK, t4="A"))),
    "its own breakage, still on the base": (
        "new",
        snapshot([head("A")], history(t1=OK, t2="A", base="A"), RELANDED),
    ),
    "its own breakage, first seen a commit later": (
        "new",
        snapshot([head("A")], history(t1=OK, t2="cancelled", t3="A", base="A"), RELANDED),
    ),
    "a breakage older than its own landing": (
        "broken_trunk",
        snapshot([head("A")], history(t1="A", t2="A", base="A"), RELANDED),
    ),
    "a breakage after its own landing had passed": (
        "broken_trunk",
        snapshot([head("A")], history(t2=OK, t3="A", base="A"), RELANDED),
    ),
    "the same failure on unmerged commits": (
        "new",
        snapshot([head("A")], GREEN, other_jobs=(other_pull("A", "bo"), other_pull("A", "cy"))),
    ),
    "a flake on the author's other pull request": (
        "new",
        snapshot([head("A")], GREEN, other_jobs=(other_pull("A", "ada"), other_pull(OK, "ada", attempt=2))),
    ),
    "a flake in another job of this commit": (
        "flaky superseded passed",
        snapshot([head("A"), head("A", "gpu"), head(OK, "gpu", attempt=2)], GREEN),
    ),
    "the cause of an excused job, in one that passes on the base": (
        "new broken_trunk",
        snapshot([head("A"), head("A", "gpu")], [*GREEN, base("A", "gpu")]),
    ),
    "the cause of an excused job, in one that did not run on the base": (
        "broken_trunk broken_trunk",
        snapshot([head("A"), head("A", "gpu")], [base("A", "gpu")]),
    ),
    "the cause of an excused job, in one that still runs on the base": (
        "unclassified broken_trunk",
        snapshot([head("A"), head("A", "gpu")], [base(None), base("A", "gpu")]),
    ),
    "an outage that another job met on the base": (
        "broken_trunk broken_trunk",
        snapshot([head([DNS]), head([DNS], "gpu")], [*GREEN, base([DNS], "gpu")]),
    ),
    "the cause of a job that is not excused": (
        "new new",
        snapshot([head("A"), head("AB", "gpu")], [*GREEN, base("A", "gpu")]),
    ),
    "the cause of a job under a rule": (
        "flaky flaky",
        snapshot([head("A"), head("A", "gpu")], GREEN, flaky_rules=(FlakyRule("gpu", ("error A",)),)),
    ),
    "the cause of a job under a rule for anything": (
        "new flaky",
        snapshot([head("A"), head("A", "gpu")], GREEN, flaky_rules=(FlakyRule("gpu", (".*",)),)),
    ),
    "the cause of an unstable job": (
        "new unstable",
        snapshot([head("A"), head("A", "gpu")], GREEN, unstable=(Marked("pull / gpu"),)),
    ),
    "an unstable job's cause that the base shows": (
        "broken_trunk unstable",
        snapshot([head("A"), head("BA", "gpu")], [base("A", "gpu")], unstable=(Marked("pull / gpu"),)),
    ),
    "the cause of a runner that could not be set up": (
        "flaky flaky",
        snapshot([head([DNS]), head([cause("B", "disk"), DNS], "gpu", failed_step="Set up job")], GREEN),
    ),
    "that cause, beside a new one": (
        "new flaky",
        snapshot([head([DNS, "A"]), head([DNS], "gpu", failed_step="Set up job")], GREEN),
    ),
    "an error that trunk knows, in a test disabled on another platform": (
        "flaky flaky",
        snapshot(
            [head([TEST_A]), head([TEST_A], "win")], [job("t1", [TEST_A], "win"), *GREEN], disabled=ON_WIN
        ),
    ),
    "a new error everywhere, in a test disabled on one platform": (
        "new flaky",
        snapshot([head([TEST_A]), head([TEST_A], "win")], GREEN, disabled=ON_WIN),
    ),
    "a cause under both a rule and one platform's issue": (
        "flaky flaky",
        snapshot(
            [head([TEST_A]), head([TEST_A], "win")],
            GREEN,
            disabled=ON_WIN,
            flaky_rules=(FlakyRule("win", ("error A",)),),
        ),
    ),
    "a cause that is excused at two removes": (
        "broken_trunk broken_trunk broken_trunk",
        snapshot(
            [head([DISK]), head([DNS, DISK], "gpu"), head([DNS], "mac")],
            [*GREEN, base([DISK], "gpu"), base([DNS], "mac")],
        ),
    ),
    "a rule for one of two causes": (
        "new",
        snapshot([head("AB")], GREEN, flaky_rules=(FlakyRule("test", ("A$",)),)),
    ),
    "a rule for anything, and no log": (
        "unclassified",
        snapshot([head("failure", failed_step="Test")], GREEN, flaky_rules=(FlakyRule("test", (".*",)),)),
    ),
    "a marked cause": (
        "flaky",
        snapshot([head("A")], GREEN, flaky_marks=(FlakyMark("A", "", "bo", "", datetime.now(UTC)),)),
    ),
    "an unstable job that still runs": (
        "unstable",
        snapshot([head(None)], unstable=(Marked("pull / test"),)),
    ),
    "an unstable name that is only a prefix": (
        "unclassified",
        snapshot([head("A", "test-gpu")], unstable=(Marked("pull / test"),)),
    ),
    "a disabled test": (
        "flaky",
        snapshot(
            [head([cause("A", test="t.py::Ops::test_a[x]")])], disabled=(Marked("test_a (__main__.Ops)"),)
        ),
    ),
    "a disabled test's namesake": (
        "new",
        snapshot(
            [head([cause("A", test="t.py::Nn::test_a")])], GREEN, disabled=(Marked("test_a (__main__.Ops)"),)
        ),
    ),
    "a test disabled on another platform": (
        "new",
        snapshot(
            [head([cause("A", test="test_a")])], GREEN, disabled=(Marked("test_a", platforms=("win",)),)
        ),
    ),
    "never got a runner": ("flaky", snapshot([head("failure", runner=None)])),
    "timed out without a log": ("unclassified", snapshot([head("timed_out")], GREEN)),
    "the network failed in the runner's set-up": (
        "flaky",
        snapshot([head([cause("A", "network")], failed_step="Set up job")], GREEN),
    ),
    "the change broke the runner's set-up": ("new", snapshot([head("A", failed_step="Set up job")], GREEN)),
    "the runner died during a step": ("new", snapshot([head([cause("A", "runner")])], GREEN)),
    "a workflow that fails to start": ("new", snapshot([head("startup_failure", runner=None)], GREEN)),
    "another system's failure": ("new", snapshot([head("action_required", source=Source.CHECK)])),
    "a feature's unapproved request": (
        "awaiting_approval",
        snapshot([head("action_required", source=Source.RESULT)]),
    ),
    "an unknown conclusion": ("unclassified", snapshot([head("exploded")], GREEN)),
    "a rerun that is under way": ("superseded pending", snapshot([head("A"), head(None, attempt=2)])),
    "cancelled before its called jobs had names": (
        "superseded passed",
        snapshot([head("cancelled", "X"), head(OK, "X / test", attempt=2)]),
    ),
    "cancelled, beside a longer name": (
        "cancelled passed",
        snapshot([head("cancelled", "X"), head(OK, "Xy", attempt=2)]),
    ),
    "one name in two workflows": (
        "new passed",
        snapshot([head("A"), head(OK, workflow="trunk", attempt=2)], GREEN),
    ),
    "one name twice in an attempt": (
        "new passed",
        snapshot([head("A", run_id=1), head(OK, run_id=1)], GREEN),
    ),
    "a later run": ("superseded passed", snapshot([head("A", run_id=1), head(OK, run_id=2)])),
    "a later run that skips": (
        "new passed",
        snapshot([head("A", run_id=1), head("skipped", run_id=2)], GREEN),
    ),
    "a later run for another event": (
        "new passed",
        snapshot([head("A", run_id=1, event="pull_request"), head(OK, run_id=2, event="push")], GREEN),
    ),
}


@pytest.mark.parametrize(("expected", "given"), CASES.values(), ids=CASES)
def test_verdicts(expected, given):
    report = classify(given)
    assert " ".join(judged.verdict for judged in report.jobs) == expected
    assert report.blocking == bool(BLOCKING & set(expected.split()))


def test_no_jobs_at_all_block():
    assert classify(snapshot([])).blocking


def test_an_excuse_links_to_the_job_that_shows_it():
    on_base = base("A")
    (judged,) = classify(snapshot([head("A")], [on_base])).jobs
    assert judged.findings[0].evidence.url == on_base.html_url


@pytest.mark.parametrize(
    ("outcomes", "first_seen", "fixed_by"),
    [
        ({"t1": OK, "t2": "A", "base": "A", "t4": OK, "t5": OK}, "t2", "t4"),
        ({"t2": "A", "base": "A", "t4": "A"}, None, None),
        ({"t3": OK, "base": "A", "t4": OK, "t5": "A"}, "base", None),
        ({"base": "A", "t4": "B", "t5": None}, None, None),
    ],
)
def test_a_first_commit_and_a_fix_are_named_only_where_history_shows_them(outcomes, first_seen, fixed_by):
    (finding,) = classify(snapshot([head("A")], history(**outcomes))).jobs[0].findings
    assert (finding.first_seen, finding.fixed_by) == (first_seen, fixed_by)


def test_jobs_are_one_incident_only_if_they_share_a_specific_cause():
    jobs = [head("A", "a"), head("A", "b"), head([WRAPPER], "c"), head([WRAPPER], "d")]
    assert [len(incident.jobs) for incident in classify(snapshot(jobs)).incidents] == [2, 1, 1]


_NAMES = st.sampled_from(["cpu", "gpu (1, 2)", "gpu (2, 2)"])
_OUTCOMES = st.sampled_from([OK, None, "cancelled", "failure", "A", "B", "AB", "C", [WRAPPER]])


def _jobs(shas):
    return st.lists(
        st.builds(job, st.sampled_from(shas), _OUTCOMES, _NAMES, attempt=st.integers(1, 2)), max_size=8
    )


@given(_jobs(["head"]), _jobs(TRUNK), st.integers(0, 7), st.integers(0, 2))
def test_adding_a_new_failure_never_excuses_a_job(jobs, trunk, victim, position):
    jobs = [*jobs, head("A", "cpu", attempt=3)]
    before = snapshot(jobs, trunk, flaky_rules=(FlakyRule("gpu", ("error C",)),))
    failed = [one for one in jobs if one.failed]
    target = failed[victim % len(failed)]
    causes = (*target.causes[:position], cause("unheard of"), *target.causes[position:])
    worse = replace(target, explanation=Explanation(causes))
    after = replace(before, jobs=tuple(worse if one is target else one for one in jobs))
    for was, now in zip(classify(before).jobs, classify(after).jobs, strict=True):
        assert now.verdict.blocks >= was.verdict.blocks
        if now.job is worse and was.verdict != "superseded":
            assert now.verdict.blocks


@given(_jobs(["head"]), _jobs(TRUNK), st.sampled_from(["unstable", "any-rule", "win"]))
def test_a_new_failure_is_not_excused_by_also_striking_a_job_that_may_fail(jobs, trunk, lenient):
    new = cause("unheard of", test="test_a")
    declared = {
        "unstable": (Marked("pull / unstable"),),
        "flaky_rules": (FlakyRule("any-rule", (".*",)),),
        "disabled": ON_WIN,
    }
    report = classify(snapshot([head([new], "strict"), head([new], lenient), *jobs], trunk, **declared))
    assert [judged.verdict.blocks for judged in report.jobs[:2]] == [True, False]


def test_two_workflow_files_with_one_name_have_a_history_each():
    on_base = [base("A", workflow_path="a.yml", run_id=1), base(OK, workflow_path="b.yml", run_id=2)]
    on_head = [head("A", workflow_path="a.yml", run_id=3), head("A", workflow_path="b.yml", run_id=4)]
    for trunk in (on_base, on_base[::-1]):
        assert [judged.verdict for judged in classify(snapshot(on_head, trunk)).jobs] == [
            "broken_trunk",
            "new",
        ]


@pytest.mark.parametrize(("other", "gate"), [("skipped", None), (OK, "success")])
def test_the_gate_is_not_green_when_every_job_of_ci_was_skipped(other, gate):
    labeler = head(OK, "label", event="pull_request_target")
    report = classify(snapshot([head("skipped"), head(other, "lint"), labeler]))
    assert gate_check(report, None).conclusion == gate
    assert ("Every job was skipped" in render_status(report, Style())) is (gate is None)
