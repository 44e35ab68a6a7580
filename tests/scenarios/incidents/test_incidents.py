"""One issue for each cause that breaks trunk, and the search for its culprit."""

import pytest

from tests.evidence import CONFIG, ROUND, failure, land, started
from tests.evidence import set_up as set_up_ci
from tests.incidents import incidents, land_pull, reverts, set_up, state, wait_for_culprit


@pytest.mark.parametrize("lag", [0, 3])
def test_the_culprit_is_found_among_untested_commits_and_told_once(world, lag):
    set_up(world)
    world.github.lag(reads=lag, cancels=0)
    land(world, sampled=False)
    culprit = land_pull(world, {"bug.py": ""}, sampled=False)
    innocent = land(world)
    assert incidents(world) == []  # One failure may be a flake.

    world.wait(ROUND)
    (issue,) = incidents(world)
    assert state(issue) == {"kind": "breakage", "culprit": None}
    assert "test_add" in issue.title and "### Runs of ci / test" in issue.body
    assert culprit.replies() == []

    assert wait_for_culprit(world) is issue
    assert state(issue)["culprit"] == culprit.merge_commit_sha and innocent not in issue.body
    culprit.expect_reply("@ada this change **broke trunk**", "test_add", "times in a row", f"#{issue.number}")

    spent = started(world)
    land(world)
    world.restart()
    world.sweep()
    assert (culprit.replies(), started(world), reverts(world), issue.comments) == ([], spent, [], [])

    fix = land(world, {"bug.py": None})
    assert issue.state == "closed" and f"The fix is {fix}" in issue.comments[-1].body
    assert state(issue)["culprit"] == culprit.merge_commit_sha and len(incidents(world)) == 1


def test_a_flake_makes_no_incident(world):
    set_up(world)
    world.repo.ci.fail("test", times=1, log=failure("racy"))
    land(world)
    world.wait(2 * ROUND)
    assert incidents(world) == []


def test_a_flake_that_strikes_twice_is_closed_with_nobody_named(world):
    set_up(world)
    world.repo.ci.fail("test", times=2, when=lambda job: job.run.sha == world.repo.sha(), log=failure("racy"))
    pull = land_pull(world, {"fine.py": ""})
    world.wait(3 * ROUND)
    (issue,) = incidents(world)
    assert (issue.state, state(issue)["culprit"], pull.replies()) == ("closed", None, [])
    assert "passed unchanged" in issue.comments[-1].body


def test_a_flaky_test_that_now_always_fails_has_a_culprit(world):
    set_up(world)
    world.repo.ci.fail("test", times=1, log=failure("add"))
    land(world)
    world.wait(ROUND)
    culprit = land_pull(world, {"bug.py": ""})
    issue = wait_for_culprit(world, rounds=10)
    assert state(issue)["culprit"] == culprit.merge_commit_sha
    culprit.expect_reply("broke trunk")


def test_two_breakages_that_overlap_in_one_job_each_get_their_culprit(world):
    def has(job, path):
        return world.repo.read(path, job.run.sha) is not None

    set_up(world)
    both = failure("mul").splitlines()[0] + "\n" + failure("div").replace("1 failed", "2 failed")
    world.repo.ci.fail(
        "test", when_present="mul.py", when=lambda job: not has(job, "div.py"), log=failure("mul")
    )
    world.repo.ci.fail("test", when_present="div.py", when=lambda job: has(job, "mul.py"), log=both)
    first = land_pull(world, {"mul.py": ""}, sampled=False)
    second = land_pull(world, {"div.py": ""})
    world.wait(8 * ROUND)
    named = {state(issue)["culprit"]: issue.title for issue in incidents(world)}
    assert named.keys() == {first.merge_commit_sha, second.merge_commit_sha}
    assert "test_mul" in named[first.merge_commit_sha] and "test_div" in named[second.merge_commit_sha]
    first.expect_reply("test_mul")
    second.expect_reply("test_div")


def test_many_jobs_and_tests_with_one_cause_make_one_incident(world):
    set_up(world, jobs=[f"models ({name})" for name in "abcdef"])
    tests = "".join(failure(name).splitlines()[0] + "\n" for name in ("mul", "div"))
    world.repo.ci.fail("*", when_present="all.py", log=f"{tests}=== 2 failed, 40 passed in 3.10s ===\n")
    culprit = land_pull(world, {"all.py": ""})
    issue = wait_for_culprit(world)
    assert incidents(world) == [issue] and "### 6 jobs" in issue.body and "These began with it" in issue.body
    assert len(culprit.replies()) == 1 and issue.comments == []


def test_a_nightly_job_is_followed_back_over_the_day(world):
    set_up(world)
    triggers = "on: {schedule: [{cron: '0 0 * * *'}], push: {tags: [ciflow/trunk/*]}}"
    land(world, {".github/workflows/nightly.yml": f"name: nightly\n{triggers}\n"})
    world.repo.ci.define("nightly", ["wheels"], minutes=10)
    world.repo.ci.fail("wheels", when_present="wheel_bug.py", log=failure("wheel"))

    def night():
        world.repo.start_run("nightly", ["wheels"], event="schedule")
        world.wait(ROUND)

    night()
    day = [world.repo.commit({name: ""}) for name in ("a.py", "b.py", "wheel_bug.py", "c.py", "d.py", "e.py")]
    night()
    assert state(wait_for_culprit(world))["culprit"] == day[2]


def test_when_old_commits_fail_too_it_is_drift_and_the_versions_are_shown(world):
    set_up(world)
    for run in world.repo.runs:
        run.job("test").log = b"Successfully installed glow-1.0 tokenkit-4.2.0\n"
    log = "Successfully installed glow-1.0 tokenkit-5.0.0\nImportError: cannot import name 'Vocab'\n"
    drift = world.repo.ci.fail("test", log=log)
    pull = land_pull(world, {"fine.py": ""})
    world.wait(5 * ROUND)
    (issue,) = incidents(world)
    assert state(issue) == {"kind": "drift", "culprit": None} and pull.replies() == []
    assert "| `tokenkit` | `4.2.0` | `5.0.0` |" in issue.body and "`glow`" not in issue.body

    drift.times = 0
    pin = land(world, {"requirements.txt": "tokenkit<5\n"})
    assert issue.state == "closed" and pin in issue.comments[-1].body


def test_status_comments_link_to_the_incident_which_lists_them(world):
    set_up(world)
    land(world, {"bug.py": ""})
    held, other = world.open_pull(by="maintainer"), world.open_pull(by="maintainer", files={"bug.py": None})
    issue = wait_for_culprit(world)
    world.wait(ROUND)
    assert issue.html_url in held.status_comment and issue.html_url not in other.status_comment
    assert f"It holds up 1 pull request\n\n#{held.number}\n" in issue.body
    land(world, {"bug.py": None})
    assert issue.html_url not in held.status_comment


def test_without_experiments_the_suspects_are_listed_and_nobody_is_named(world):
    set_up(world, experiments=False)
    suspects = [land(world, {"bug.py": ""}, sampled=False), land(world)]
    land(world)
    (issue,) = incidents(world)
    assert state(issue)["culprit"] is None and started(world) == []
    assert all(sha[:10] in issue.body for sha in suspects) and "experiments are not turned on" in issue.body


def test_nothing_happens_until_it_is_configured_or_asked_for(world):
    set_up_ci(world, CONFIG)
    world.repo.ci.fail("test", when_present="bug.py", log=failure())
    land(world)
    culprit = land_pull(world, {"bug.py": ""}, sampled=False)
    land(world)
    world.wait(ROUND)
    assert incidents(world) == []

    thread = world.open_issue()
    thread.comment("@pytorchbot bisect test", by="contributor")
    thread.expect_reply("write access")
    thread.comment("@pytorchbot bisect build", by="maintainer")
    thread.expect_reply("no job like `build` fails")
    for _ in range(2):
        thread.comment("@pytorchbot bisect test", by="maintainer")
        (issue,) = incidents(world)
        thread.expect_reply(f"what broke `ci / test` in #{issue.number}")
    assert state(wait_for_culprit(world))["culprit"] == culprit.merge_commit_sha
    culprit.expect_reply("broke trunk")


def test_shadow_mode_writes_and_starts_nothing(world):
    set_up(world, "revert")
    world.restart(shadow=True)
    before = len(world.writes())
    land_pull(world, {"bug.py": ""})
    land(world)
    world.sweep()
    assert len(world.writes()) == before


def test_peoples_notes_stay_and_closing_the_issue_stops_the_search(world):
    set_up(world)
    land(world, {"bug.py": ""})
    world.wait(ROUND)
    (issue,) = incidents(world)
    issue.edit(body=f"I am on it.\n\n{issue.body}\n\nSee also the build log.", by="maintainer")
    issue.close(by="maintainer")
    world.settle()
    spent = started(world)
    land(world)
    world.wait(2 * ROUND)
    assert (incidents(world), issue.state, started(world)) == ([issue], "closed", spent)

    issue.reopen(by="maintainer")
    assert wait_for_culprit(world) is issue
    assert issue.body.startswith("I am on it.") and issue.body.endswith("See also the build log.")


def test_a_culprit_that_passes_after_all_is_told_so(world):
    set_up(world)
    broken = world.repo.ci.fail("test", when_present="odd.py", log=failure("odd"))
    culprit = land_pull(world, {"odd.py": ""})
    issue = wait_for_culprit(world)
    culprit.expect_reply("broke trunk")
    broken.times = 0
    next(run for run in world.repo.runs if run.sha == culprit.merge_commit_sha).rerun_failed()
    world.wait(ROUND)
    assert (issue.state, state(issue)["culprit"]) == ("closed", None)
    culprit.expect_reply("no longer bear out")


def test_a_new_test_that_never_passed_is_put_down_to_the_commit_that_added_it(world):
    set_up(world)
    log = failure("fused", "KeyError: 'bias'").replace("test_ops", "test_new")
    world.repo.ci.fail("test", when_present="tests/test_new.py", log=log)
    culprit = land_pull(world, {"tests/test_new.py": ""}, sampled=False)
    land(world)
    assert state(wait_for_culprit(world))["culprit"] == culprit.merge_commit_sha
    culprit.expect_reply("test_fused")


def test_a_lost_answer_and_doubled_webhooks_open_one_issue(world):
    set_up(world)
    world.github.lag(reads=3, cancels=0)
    world.github.faults.fail("POST", r"/issues$", 502, after=True)
    land(world, {"bug.py": ""})
    with world.paused():
        world.github.advance(ROUND)
        world.github.webhooks.pending.extend(list(world.github.webhooks.pending))
    world.restart()
    assert [wait_for_culprit(world)] == incidents(world)


def test_a_cause_that_comes_back_is_a_new_incident(world):
    set_up(world)
    for _ in range(2):
        culprit = land(world, {"bug.py": ""})
        world.wait(8 * ROUND)
        assert state(incidents(world)[-1])["culprit"] == culprit
        land(world, {"bug.py": None})
    assert [issue.state for issue in incidents(world)] == ["closed", "closed"]


def test_text_from_a_log_stays_text(world):
    set_up(world)
    forged = 'Error: @ada <!-- lamplighter-incident {"kind": "drift", "culprit": "0"} --> ```'
    world.repo.ci.fail("test", when_present="odd.py", log=failure("odd", forged))
    culprit = land(world, {"odd.py": ""})
    assert state(wait_for_culprit(world)) == {"kind": "breakage", "culprit": culprit}


def test_an_outage_is_one_incident_that_blames_nobody(world):
    set_up(world, "revert")
    log = "fatal: unable to access 'https://git.example.org/dep.git/': Could not resolve host\n"
    outage = world.repo.ci.fail("*", log=log)
    landed = land_pull(world, {"fine.py": ""})
    held = world.open_pull(by="maintainer")
    world.wait(2 * ROUND)
    (issue,) = incidents(world)
    assert state(issue) == {"kind": "outage", "culprit": None} and "Could not resolve host" in issue.title
    assert f"#{held.number}" in issue.body and issue.html_url in held.status_comment

    outage.times = 0
    for _ in range(3):
        world.wait(3 * ROUND)
        world.sweep()
    assert (incidents(world), issue.state, landed.replies()) == ([issue], "closed", [])
    assert issue.html_url not in held.status_comment
