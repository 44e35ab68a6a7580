"""`merge` lands a pull request and those beneath it on trunk, or none of them."""

import pytest

from tests.stacking import branch_of, make_ready, subjects, submitted

MERGE = "@pytorchbot merge"
FAILURE = "FAILED tests/test_ops.py::test_add - AssertionError: wrong sum\n"


def test_it_lands_with_those_beneath_it_in_order_and_the_rest_lands_later(merging, three, direct):
    first, second, third = stack = three(direct=direct, body="Thanks, @ada. [skip ci]")
    repo = merging.repo
    repo.commit({"later.py": "1\n"})
    make_ready(*stack)
    second.comment(MERGE)
    second.expect_reply("**Merged**", "into `main`", repo.sha(), "#1: Approved by `reviewer`", "#2: Approved")
    first.expect_reply("**landed** on `main`", "#2")
    assert subjects(repo, 3) == ["Change later.py", "Change a.py (#1)", "Change b.py (#2)"]
    assert [repo.read(path) for path in ("a.py", "c.py", "later.py")] == ["2\n", None, "1\n"]
    assert [pull.state for pull in stack] == ["closed", "closed", "open"]
    assert second.merged is not direct
    landed = repo.objects.commit(repo.sha())
    assert landed.author.name == "writer"
    assert not any(unwanted in landed.message for unwanted in ("@ada", "[skip ci]", "Stack from", "poisoned"))

    third.comment(MERGE)
    third.expect_reply("**Merged**")
    assert subjects(repo, 2) == ["Change b.py (#2)", "Change c.py (#3)"]
    assert len(repo.pulls) == 3

    third.comment('@pytorchbot revert -m "breaks test_add" -c nosignal')
    third.expect_reply("**reverts**")
    assert [change.path for change in repo.pulls[-1].changes] == ["c.py"]


@pytest.mark.parametrize("lag", [0, 3])
def test_nothing_lands_until_each_is_approved_and_green(merging, three, lag):
    first, second, third = three()
    tip = merging.repo.sha()
    first.finish_ci()
    second.approve(by="reviewer")
    second.finish_ci("failure", log=FAILURE)
    make_ready(third)
    merging.wait(10)
    merging.github.lag(lag)
    third.comment(MERGE)
    merging.wait(20)
    third.expect_reply("with #1 and #2 beneath it", "on #1, an approval", "on #2, these jobs to pass")
    assert "to merge #3, which lands this too" in first.status_comment
    second.runs[0].rerun_failed().finish()
    merging.restart()
    merging.wait(60)
    assert "#2," not in third.expect_reply("on #1, an approval")
    assert merging.repo.sha() == tip
    first.approve(by="reviewer")
    merging.wait(60)
    third.expect_reply("**Merged**")
    assert [len(pull.replies()) for pull in (first, second)] == [1, 1]
    assert subjects(merging.repo, 3) == ["Change a.py (#1)", "Change b.py (#2)", "Change c.py (#3)"]
    assert all(pull.merged for pull in merging.repo.pulls)


@pytest.mark.parametrize(("order", "lag"), [((1, 2), 3), ((2, 1), 0)])
def test_two_merges_in_one_stack_make_no_duplicate(merging, three, direct, order, lag):
    stack = three(direct=direct)
    make_ready(*stack)
    merging.wait(10)
    merging.github.lag(lag)
    before = len(merging.repo.log())
    with merging.paused():
        for position in order:
            stack[position].comment(MERGE)
    merging.wait(60)
    said = [reply for pull in stack for reply in pull.replies()]
    assert not any("cancelled" in reply for reply in said)
    assert len(merging.repo.log()) == before + 3
    assert [pull.state for pull in merging.repo.pulls] == ["closed"] * 3


def test_a_push_whose_answer_is_lost_lands_once(merging, three):
    stack = three()
    make_ready(*stack)
    before = len(merging.repo.log())
    merging.github.faults.fail("POST", "git-receive-pack$", 502, after=True)
    stack[2].comment(MERGE)
    merging.wait(60)
    stack[2].expect_reply("**Merged**")
    assert [len(pull.replies()) for pull in stack[:2]] == [1, 1]
    assert len(merging.repo.log()) == before + 3


def conflict(world, lower):
    world.repo.commit({"a.py": "theirs\n"})


def push(world, lower):
    lower.push({"a.py": "unreviewed\n"})


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (conflict, "in #1, it conflicts with `main` in `a.py`"),
        (push, "in #1, a push replaced"),
        (lambda _, lower: lower.close(), "#1, which was closed without landing"),
        (lambda _, lower: lower.set_draft(True), "in #1, this pull request is a draft"),
        (lambda world, _: world.repo.add_ruleset("main", restrict_updates=True), "bypass list"),
        (lambda world, _: world.repo.add_ruleset("main", merge_queue=True), "has a merge queue"),
    ],
)
def test_what_stops_one_stops_all(merging, three, mishap, reason):
    first, second, _ = three()
    make_ready(first)
    second.finish_ci()
    second.comment(MERGE)
    second.expect_reply("Waiting")
    with merging.paused():
        mishap(merging, first)
        second.approve(by="reviewer")
    assert reason in "".join(second.replies())
    assert (merging.repo.read("b.py"), second.state) == (None, "open")
    assert "lands this too" not in first.status_comment


def test_a_push_beneath_that_follows_the_command_is_not_merged(merging, three):
    first, second, _ = three()
    make_ready(second)
    with merging.paused():
        second.comment(MERGE)
        merging.github.advance(1)
        first.push({"evil.py": "1\n"})
        make_ready(first)
    second.expect_reply("#1 may have changed after the command")


def test_one_that_was_not_tested_on_what_is_beneath_it_needs_a_rebase(merging, three):
    first, second, _ = three()
    first.push({"fix.py": "1\n"})
    make_ready(first, second)
    merging.wait(10)
    second.comment(MERGE)
    second.expect_reply("#2 was not tested on what is now beneath it", "@pytorchbot rebase")
    second.comment(f"{MERGE} -r")
    second.expect_reply("on #2, CI to start")
    second.finish_ci()
    second.expect_reply("**Merged**")
    first.replies()
    assert merging.repo.read("fix.py") == "1\n"


@pytest.mark.parametrize(("direct", "lag"), [(False, 3), (True, 0)])
def test_merge_with_a_rebase_keeps_approvals_and_waits_for_new_runs(merging, three, direct, lag):
    first, second, third = stack = three(direct=direct)
    make_ready(*stack)
    tip = merging.repo.commit({"later.py": "1\n"})
    merging.wait(10)
    merging.github.lag(lag)
    second.comment(f"{MERGE} -r")
    merging.wait(60)
    second.expect_reply("rebased from", "on #1, CI to start", "on #2, CI to start")
    assert merging.repo.objects.contains(third.head_sha, tip)
    first.finish_ci()
    second.finish_ci()
    merging.wait(60)
    second.expect_reply("**Merged**")
    first.expect_reply("**landed**")


def test_the_lowest_of_a_direct_stack_is_merged_by_github_and_rebased_with_its_stack(merging, three):
    first, second, _ = three(direct=True)
    merging.repo.protect("main", reviews=1)
    tip = merging.repo.commit({"later.py": "1\n"})
    first.approve(by="reviewer")
    first.comment(f"{MERGE} -r")
    first.finish_ci()
    first.expect_reply("**Merged**")
    assert first.merged
    assert merging.repo.objects.contains(merging.repo.sha(branch_of(second, "orig")), tip)


def test_old_results_beneath_hold_the_stack(merging, three):
    first, second, _ = three()
    make_ready(first)
    merging.wait(8 * 86400)
    merging.repo.commit({"later.py": "1\n"})
    make_ready(second)
    second.comment(MERGE)
    second.expect_reply("on #1, a new run of `pull`")


def test_ignoring_covers_the_failures_that_each_had(merging, three):
    first, second, _ = three()
    first.approve(by="reviewer")
    first.finish_ci("failure", log=FAILURE)
    second.approve(by="reviewer")
    run = second.start_run()
    second.comment(f"{MERGE} -i")
    second.expect_reply("on #2, the jobs that are still running")
    merging.wait(10)
    run.finish("failure", log=FAILURE)
    assert "on #2, these jobs to pass" in "".join(second.replies())
    run.rerun_failed().finish()
    second.expect_reply("**Merged**", "Ignored with `-i`")
    first.replies()
    assert ["Ignored-failure" in message for message in merging.repo.log()[:2]] == [False, True]


def test_a_bypass_skips_no_rule_of_trunk(merging, three):
    first, second, _ = three()
    merging.repo.add_ruleset("main", reviews=2, checks=["signed-off"], bypass=[merging.bot_login])
    make_ready(first, second)
    second.approve(by="maintainer")
    merging.repo.checks.set_status(first.head_sha, "signed-off", "success")
    second.comment(MERGE)
    second.expect_reply(
        "on #1, the reviews that the branch requires", "on #2, checks that the branch requires"
    )
    merging.repo.checks.set_status(second.head_sha, "signed-off", "success")
    first.approve(by="maintainer")
    second.expect_reply("**Merged**")
    first.replies()


def test_a_stack_does_not_land_on_a_change_that_was_reverted(merging, three):
    merging.configure("revert: {push: true}")
    first, _, third = stack = three()
    make_ready(*stack)
    first.comment(MERGE)
    first.comment('@pytorchbot revert -m "breaks test_add" -c nosignal')
    first.replies()
    third.comment(MERGE)
    third.expect_reply("#1, which has been reverted")


def test_a_stack_on_another_branch_does_not_bring_that_to_trunk(merging):
    merging.repo.commit({"secret.py": "1\n"}, branch="feature", message="Unreviewed work")
    (pull,) = submitted(merging, {"a.py": "1\n"}, start="feature")
    make_ready(pull)
    pull.comment(MERGE)
    pull.expect_reply("`Unreviewed work`", "neither on `main` nor a pull request of its stack")


def test_a_description_cannot_pass_for_the_landing_of_another(merging, three):
    first, *_ = three()
    merging.open_pull(body=f"Merged-head: {first.head_sha}").merge()
    first.comment(MERGE)
    first.expect_reply("Waiting")
    assert first.state == "open"


def test_shadow_mode_lands_nothing(merging, three):
    stack = three()
    make_ready(*stack)
    merging.restart(shadow=True)
    branches = merging.repo.branches
    stack[2].comment(MERGE)
    merging.wait(60)
    assert merging.repo.branches == branches


def test_orig_pulls_are_not_advised_where_nothing_would_open_them(merging, three):
    merging.configure("")
    merging.repo.add_ruleset("main", merge_queue=True)
    first, *_ = three()
    first.comment(MERGE)
    assert "You can merge" not in first.expect_reply("lands nothing", "`stacks.open_orig_pulls`")


def test_force_skips_the_ci_of_each_but_no_approval(merging, three):
    first, second, _ = three()
    first.finish_ci("failure", log=FAILURE)
    second.approve(by="reviewer")
    second.comment(f'{MERGE} -f "mends the runners"')
    assert "jobs to pass" not in second.expect_reply("on #1, an approval")
    assert merging.repo.read("a.py") is None
    first.approve(by="reviewer")
    second.expect_reply("**Merged**", "Skipped with `-f`")
    first.expect_reply("**landed**")
    assert all("Merge-forced: mends the runners" in message for message in merging.repo.log()[:2])


def test_the_stack_is_tested_on_the_tip_when_trunk_has_touched_a_file_beneath(merging, direct):
    lines = "".join(f"line {number}\n" for number in range(30))
    merging.repo.commit({"a.py": lines, ".github/lamplighter.yml": "merge: {test_on_tip: true}"})
    first, second = submitted(merging, {"a.py": f"first\n{lines}"}, {"b.py": "b\n"}, direct=direct)
    make_ready(first, second)
    tip = merging.repo.commit({"a.py": f"{lines}last\n"})
    merging.wait(10)
    merging.github.lag()
    second.comment(MERGE)
    merging.wait(60)
    second.expect_reply("rebased from", "on #1, CI to start", "on #2, CI to start")
    assert merging.repo.sha() == tip
    first.finish_ci()
    second.finish_ci()
    merging.wait(60)
    second.expect_reply("**Merged**")
    first.expect_reply("**landed**")
    assert merging.repo.read("a.py") == f"first\n{lines}last\n"


def test_a_cancel_beneath_is_sent_to_the_merge_that_would_land_it(three):
    first, second, _ = three()
    second.comment(MERGE)
    second.expect_reply("Waiting")
    first.comment(f"{MERGE} --cancel")
    first.expect_reply("waiting in #2", "Cancel it there")


def test_one_that_has_landed_meanwhile_is_no_longer_said_to_wait(merging, three):
    first, second, third = three()
    make_ready(first)
    third.comment(MERGE)
    third.expect_reply("with #1 and #2 beneath it")
    first.comment(MERGE)
    first.expect_reply("**Merged**")
    third.expect_reply("with #2 beneath it")
    assert "lands this too" not in first.status_comment
    assert "lands this too" in second.status_comment
