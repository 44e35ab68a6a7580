"""The search for a culprit, played to its end against a trunk whose truth is known."""

import random
from itertools import count

import pytest

from bot.features.incidents.model import VersionChange
from bot.features.incidents.policy.culprit import FlakeRecord, search
from bot.features.incidents.policy.versions import installed_versions, version_changes
from bot.model.ci import Job
from bot.triage.sightings import Attempt, Outcome

SHOWS, FREE, SILENT = Outcome.SHOWS, Outcome.FREE, Outcome.SILENT


class Trunk:
    """`picture` has a letter for each commit's first result: passed, failed, or `.` for none."""

    def __init__(self, picture):
        self.shas = [f"c{at}" for at in range(len(picture))]
        self.attempts, self.ids, self.rounds = [], count(1), []
        for sha, letter in zip(self.shas, picture, strict=True):
            if letter != ".":
                self.run(sha, SHOWS if letter == "F" else FREE)

    def run(self, sha, outcome):
        conclusion = "success" if outcome is FREE else "failure"
        self.attempts.append(
            Attempt(Job(next(self.ids), "trunk", "test", sha, "completed", conclusion), outcome)
        )

    def search(self, **options):
        return search(self.shas, self.attempts, **options)

    def play(self, truth, **options):
        while (found := self.search(**options)) and found.questions:
            self.rounds.append([one.sha for one in found.questions])
            for question in found.questions:
                self.run(question.sha, truth(self.shas.index(question.sha)))
        return found


def broken_since(culprit):
    return lambda at: SHOWS if at >= culprit else FREE


@pytest.mark.parametrize("culprit", range(20, 24))
def test_untested_commits_are_run_together_and_the_culprit_confirmed(culprit):
    trunk = Trunk("P" * 20 + "...F")
    found = trunk.play(broken_since(culprit))
    passed, *failures = found.proof
    assert found.suspects == (f"c{culprit}",)
    assert len(failures) >= 2 and {job.sha for job in failures} == {f"c{culprit}"}
    assert passed.sha == f"c{culprit - 1}" and passed.id > 21
    assert {"c20", "c21", "c22"} <= set(trunk.rounds[0]) and len(trunk.rounds) <= 3


def test_a_day_between_two_nightly_runs_takes_few_runs():
    trunk = Trunk("P" * 10 + "." * 39 + "F")
    assert trunk.play(broken_since(31)).proof[1].sha == "c31"
    assert len({sha for asked in trunk.rounds for sha in asked}) <= 12


def test_failures_on_later_commits_alone_prove_nothing():
    found = Trunk("PPPFFFFFF").search()
    assert (found.suspects, found.proof) == (("c3",), ())
    assert [one.sha for one in found.questions] == ["c2", "c3"]


def test_a_flake_just_before_the_culprit_is_not_blamed():
    trunk = Trunk("PPPPFFF")
    assert trunk.play(broken_since(5)).proof[1].sha == "c5"


def test_a_long_clean_record_shortens_the_search_but_never_to_a_single_failure():
    trunk = Trunk("PP...F")
    passed, *failures = trunk.play(broken_since(3), elsewhere=FlakeRecord(runs=10_000)).proof
    assert (passed.sha, [job.sha for job in failures], len(trunk.rounds)) == ("c2", ["c3", "c3"], 2)


def test_the_failing_commit_is_run_twice_at_once_only_beside_other_tags():
    assert [one.side_by_side for one in Trunk("PPF").search().questions] == [1, 1]
    assert {one.sha for one in Trunk("PP.F").search().questions if one.side_by_side == 2} == {"c3"}


def test_a_known_flake_gets_one_rerun_and_no_search():
    trunk = Trunk("PFPPP...F")
    assert trunk.play(lambda at: FREE) is None
    assert trunk.rounds == [["c8"]]


def test_a_flaky_test_must_fail_more_often_before_anyone_is_named():
    steady, flaky = Trunk("P" * 20 + "F"), Trunk("P" * 20 + "F")
    few = steady.play(broken_since(20)).proof
    many = flaky.play(broken_since(20), elsewhere=FlakeRecord(flakes=8, runs=40)).proof
    assert 3 <= len(few) < len(many)


def test_a_commit_that_passed_and_now_fails_is_drift():
    found = Trunk("PPP...F").play(lambda at: SHOWS)
    assert [(job.sha, job.conclusion) for job in found.drift] == [("c2", "success"), ("c2", "failure")]
    assert (found.suspects, found.proof) == ((), ())


def test_a_commit_that_cannot_show_the_cause_stays_a_suspect():
    found = Trunk("PP.F").play(lambda at: SILENT if at == 2 else broken_since(2)(at))
    assert (found.suspects, found.proof, found.questions) == (("c2", "c3"), (), ())


def test_with_no_pass_on_record_older_commits_are_tried():
    assert Trunk("." * 20 + "F").play(broken_since(18)).proof[1].sha == "c18"


def test_runs_under_way_are_awaited_before_others_are_chosen():
    trunk = Trunk("P" + "." * 15 + "F")
    first = [one.sha for one in trunk.search().questions if one.after == 0]
    trunk.run(first[0], FREE)
    assert [one.sha for one in trunk.search(underway=first).questions if one.after == 0] == first[1:]


def test_flakes_alone_get_nobody_named():
    chance, named = random.Random(7), 0
    for _ in range(100):
        trunk = Trunk("P")
        for at in range(1, 30):
            trunk.shas.append(f"c{at}")
            flaky = lambda _at: SHOWS if chance.random() < 0.1 else FREE  # noqa: E731
            trunk.run(f"c{at}", flaky(at))
            named += bool((found := trunk.play(flaky)) and found.proof)
    assert named == 0


def test_versions_are_read_from_what_installers_print():
    before = installed_versions(
        [
            "Successfully installed Token_Kit-4.2.0 glow-core-1.0",
            " + wick==0.3",
            "Setting up libfoo1:amd64 (1.2-3) ...",
        ]
    )
    after = installed_versions(
        [
            "Requirement already satisfied: glow-core>=1 in ./venv/lib (from lamp) (1.0)",
            "Successfully installed token-kit-5.0.0 ember-2.1rc1",
            " + wick==0.3",
            "+ echo 12",
            "Setting up libfoo1:amd64 (1.2-4) ...",
        ]
    )
    assert version_changes(before, after) == (
        VersionChange("libfoo1", "1.2-3", "1.2-4"),
        VersionChange("token-kit", "4.2.0", "5.0.0"),
        VersionChange("ember", None, "2.1rc1"),
    )
