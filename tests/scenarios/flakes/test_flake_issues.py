"""A test that keeps flaking gets one issue."""

import pytest

from bot.features.flakes.store import flaky_tests
from tests.ci_logs import VIEW
from tests.world import REPO


def test_it_is_off_until_configured(world, flaking):
    flaking.flake(4)
    world.sweep()
    assert flaking.issues == []


def test_the_third_flake_opens_one_issue_that_says_what_a_maintainer_needs(world, flaking):
    flaking.configure()
    first, _ = flaking.flake(2)
    assert flaking.issues == []
    flaking.pull(flaking.failure, then_pass=True, job="test (macos)")
    issue = flaking.issue
    assert issue.title == f"Flaky test: {flaking.test}"
    for said in (
        "2 of 5 runs on trunk (40%)",
        "3 failed jobs",
        "15 minutes of CI, on 1 pull request",
        "`ci / test (linux)` (2) and `ci / test (macos)` (1)",
        f"**First commit:** [`{first[:7]}`]",
        "**Likely owner:** @ada,",
        "the queue stayed empty",
    ):
        assert said in issue.body
    issue.edit(body=f"I am on it.\n\n{issue.body}")
    flaking.flake(1)
    assert flaking.issue.body.startswith("I am on it.") and "4 failed jobs" in issue.body
    assert issue.html_url in world.web.get(f"/flakes/{REPO}").text
    writes = len(world.writes())
    world.sweep()
    assert len(world.writes()) == writes


@pytest.mark.parametrize("lag", [0, 3])
def test_a_lost_answer_doubled_webhooks_and_a_lost_record_make_no_second_issue(world, flaking, lag):
    flaking.configure().flake(2)
    world.github.lag(reads=lag)
    world.github.faults.fail("POST", "/issues$", 502, after=True)
    with world.paused():
        flaking.flake(1)
        world.github.webhooks.pending *= 2
    world.restart()
    world.wait(120)
    assert len(flaking.issues) == 1
    with world.services.db.write() as connection:
        connection.execute(flaky_tests.delete())
    flaking.flake(1)
    world.wait(120)
    assert "4 failed jobs" in flaking.issue.body


def test_a_flake_that_comes_and_goes_counts_without_a_rerun_but_a_breakage_does_not(world, flaking):
    flaking.configure()
    for _ in range(3):
        flaking.land(VIEW, then_pass=False)
    for _ in range(3):
        flaking.land(flaking.failure, then_pass=False)
        flaking.land()
    assert flaking.test in flaking.issue.title
    assert world.web.get(f"/api/flakes/{REPO}").json()["failures"] == 3


def test_one_authors_own_changes_prove_nothing_but_two_authors_do(flaking):
    flaking.configure()
    for _ in range(3):
        flaking.pull(flaking.failure, then_pass=True)
    assert flaking.issues == []
    flaking.pull(flaking.failure, then_pass=True, by="maintainer")
    assert "not seen on trunk yet" in flaking.issue.body


def test_it_closes_after_enough_passes_and_the_same_issue_reopens(flaking):
    flaking.configure().flake()
    flaking.land()
    flaking.flake(1)  # With its rerun, this is the first pass again.
    flaking.land()
    assert flaking.issue.state == "open"
    flaking.land()
    assert flaking.issue.state == "closed"
    flaking.issue.expect_reply("passed 3 times in a row")
    flaking.flake(2)
    assert flaking.issue.state == "closed"
    flaking.flake(1)
    assert flaking.issue.state == "open"
    flaking.issue.expect_reply("flaking again")


def test_what_a_person_closes_stays_closed_until_new_flakes_and_what_they_reopen_stays_open(world, flaking):
    flaking.configure().flake()
    flaking.issue.close()
    world.sweep()
    assert flaking.issue.state == "closed"
    for _ in range(3):
        flaking.land()
    flaking.issue.reopen()
    world.sweep()
    assert flaking.issue.state == "open"


def test_a_pass_counts_without_a_sweep_though_it_came_before_its_commit_was_listed(world, flaking):
    flaking.configure(passes=1).flake()
    assert flaking.issue.state == "open"
    outage = world.github.faults.fail("GET", "/commits$", times=100)
    flaking.land()
    assert flaking.issue.state == "open"
    outage.times = 0
    world.wait(600)
    assert flaking.issue.state == "closed"
    flaking.issue.expect_reply("in a row on trunk")


def test_an_issue_whose_job_is_gone_closes_in_the_end(world, flaking):
    flaking.configure().flake()
    world.wait(31 * 86400)
    world.sweep()
    assert flaking.issue.state == "closed"
    flaking.issue.expect_reply("not failed in 30 days")


@pytest.mark.parametrize("title", ["DISABLED test_add", "UNSTABLE ci / test"])
def test_a_test_that_an_issue_already_stands_for_gets_no_other(world, flaking, title):
    world.open_issue(title, by="maintainer")
    flaking.configure().flake()
    assert flaking.issues == []
    assert flaking.verdict(flaking.pull(flaking.failure)) == "success"


def test_issues_are_bounded_and_a_mass_failure_or_an_ignored_test_gets_none(world, flaking):
    def failures(names):
        return "\n".join(f"FAILED tests/test_x.py::test_{name} - ValueError: no luck" for name in names)

    flaking.configure(issues_per_day=2, ignore=["*test_d"], passes=50)
    for _ in range(3):
        flaking.land(failures("uvwxyz"))
        flaking.land(failures("abcd"))
    assert [issue.title[-1] for issue in flaking.issues] == ["a", "b"]
    world.wait(86400)
    world.sweep()
    assert [issue.title[-1] for issue in flaking.issues] == ["a", "b", "c"]


def test_a_tests_name_stays_text(flaking):
    flaking.configure()
    for _ in range(3):
        flaking.land("FAILED tests/test_x.py::test_x[@acme/all-`<!--end-->] - ValueError: @ada ``` #1")
    assert "@acme/all" not in flaking.issue.title and "<!--end" not in flaking.issue.body


def test_shadow_mode_opens_nothing_and_leaves_nothing_behind(world, flaking):
    flaking.configure(quarantine=True, passes=50)
    world.restart(shadow=True)
    flaking.flake(4)
    assert flaking.issues == []
    world.restart(shadow=False)
    world.sweep()
    assert "In quarantine" in flaking.issue.body
