"""GitHub's merge queue, with `Lamplighter CI` as its one required check."""

import pytest

MERGE = "@pytorchbot merge"
GATE = "Lamplighter CI"
ADD_FAILS = "FAILED tests/test_ops.py::test_add - AssertionError: wrong sum\n"
EVERYWHERE = {"pull_request": None, "merge_group": None, "push": {"branches": ["main"]}}

pytestmark = pytest.mark.usefixtures("with_and_without_lag")


@pytest.fixture
def queue(merging):
    merging.repo.ci.define("pull", ["test"], on=EVERYWHERE, minutes=2, checkout="head")
    merging.repo.add_ruleset("main", merge_queue=True, checks=[GATE])
    return merging


def green(world, **details):
    pull = world.open_pull(approved_by="reviewer", **details)
    world.wait(150)
    return pull


def said(pull, seconds=30):
    pull.world.wait(seconds)
    return "\n".join(pull.replies())


def queued(world, **details):
    pull = green(world, **details)
    pull.comment(MERGE)
    assert "merge queue, which it is in now" in said(pull)
    return pull


def fails_in_the_queue(world):
    return world.repo.ci.fail("test", log=ADD_FAILS, when=lambda job: job.run.event == "merge_group", times=1)


@pytest.mark.parametrize("rules", ["ruleset", "bypassable", "classic"])
def test_merge_joins_the_queue_and_the_gate_lets_it_land(queue, rules):
    if rules == "classic":
        queue.repo.rulesets.clear()
        queue.repo.protect("main", merge_queue=True, checks=[GATE])
    elif rules == "bypassable":
        queue.repo.protection("main").bypass.append(queue.bot_login)
    pull = queued(queue)
    commit = queue.repo.merge_queue.commit(pull.number)
    assert queue.repo.checks.named(commit, GATE).status == "in_progress"
    assert f"into `main` as {commit}. Approved by `reviewer`" in said(pull, 150)
    assert queue.repo.sha() == commit


@pytest.mark.parametrize("may_bypass", [True, False])
def test_force_jumps_the_queue_only_where_the_app_may(queue, may_bypass):
    if may_bypass:
        queue.repo.protection("main").bypass.append(queue.bot_login)
        queue.repo.protection("main").restrict_updates = True
    pull = green(queue)
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    assert ("**Merged**" if may_bypass else "merge queue, which it is in now") in said(pull)


def test_an_app_without_the_new_event_still_judges_what_a_person_queued(queue):
    queue.github.app.events.remove("merge_group")
    del queue.github.app.permissions["merge_queues"]
    pull = green(queue)
    queue.repo.merge_queue.enqueue(pull.simulated)
    assert said(pull, 150) == ""
    assert pull.merged


def test_a_failure_that_trunk_shares_is_excused_once_trunk_has_shown_it(queue):
    queue.repo.ci.fail("test", log=ADD_FAILS, when_present="bug.py")
    pull = green(queue)
    queue.repo.ci.define("pull", ["test"], minutes=5)
    queue.repo.commit({"bug.py": ""})
    queue.wait(1)
    queue.repo.ci.define("pull", ["test"], minutes=2)
    queue.repo.merge_queue.enqueue(pull.simulated)
    queue.wait(200)
    assert pull.simulated in queue.repo.merge_queue.entries
    queue.wait(150)
    assert pull.merged
    assert "(broken trunk)" in queue.repo.checks.named(pull.merge_commit_sha, GATE).output["summary"]


def test_one_that_is_thrown_out_is_told_why_and_the_next_lands_without_it(queue):
    first, second = green(queue, files={"bug.py": ""}), green(queue, files={"b.py": "1"})
    queue.repo.ci.fail("test", log=ADD_FAILS, when_present="bug.py")
    for pull in (first, second):
        pull.comment(MERGE)
        queue.wait(10)
    told = said(first, 400)
    assert "@contributor This was **removed from the merge queue**" in told
    assert "test_add" in told
    assert "**Merge cancelled**: it was removed from the merge queue" in told
    assert "**Merged**" in said(second)
    assert queue.repo.read("bug.py") is None
    queue.sweep()
    assert said(first, 700) == ""
    assert not queue.repo.merge_queue.entries


def test_asking_again_queues_it_again(queue):
    fails_in_the_queue(queue)
    pull = queued(queue)
    assert "removed" in said(pull, 150)
    pull.comment(MERGE)
    assert "**Merged**" in said(pull, 200)


def test_asking_twice_keeps_its_place_and_cancelling_gives_it_up(queue):
    pull = queued(queue)
    commit = queue.repo.merge_queue.commit(pull.number)
    pull.comment(MERGE)
    assert "replaced" in said(pull, 10)
    assert queue.repo.merge_queue.commit(pull.number) == commit
    pull.comment(f"{MERGE} --cancel")
    told = said(pull, 200)
    assert "withdrew it" in told
    assert "removed" not in told
    assert not pull.merged


def test_requested_changes_take_it_out_until_they_are_withdrawn(queue):
    pull = queued(queue)
    pull.request_changes(by="writer")
    assert "the changes requested by `writer`" in said(pull, 200)
    assert not pull.merged
    pull.approve(by="writer")
    assert "**Merged**" in said(pull, 200)


def test_what_a_person_takes_out_is_not_put_back(queue):
    pull = queued(queue)
    queue.repo.merge_queue.dequeue(pull.simulated, by="writer")
    assert "`writer` took it out" in said(pull, 700)
    assert not pull.merged


def test_a_conflict_with_the_entry_ahead_is_explained(queue):
    pulls = [green(queue, files={"ops.py": f"ADD = {value}\n"}) for value in (2, 3)]
    for pull in pulls:
        queue.repo.merge_queue.enqueue(pull.simulated)
    assert "a pull request ahead of it" in said(pulls[1])


def test_a_queue_in_which_no_workflow_runs_never_passes_and_says_what_to_add(queue):
    queue.repo.ci.define("pull", ["test"], on={"pull_request": None}, minutes=2)
    pull = green(queue)
    queue.repo.merge_queue.enqueue(pull.simulated)
    assert "add `merge_group` to the `on:`" in said(pull, 3700)
    assert not pull.merged


def test_the_sweep_makes_up_for_every_lost_webhook(queue):
    fails_in_the_queue(queue)
    pull = green(queue)
    with queue.webhooks_lost():
        queue.repo.merge_queue.enqueue(pull.simulated)
        queue.github.agenda.catch_up()
        queue.github.advance(150)
    queue.github.webhooks.wants = lambda name, repository: False
    for _ in range(2):
        queue.wait(10)
        queue.sweep()
        queue.wait(30)
    assert "test_add" in said(pull)


def test_a_lost_answer_queues_it_once_and_it_is_still_called_ours(queue):
    pull = green(queue)
    queue.github.faults.fail(
        "POST", "/graphql", 502, after=True, when=lambda request: "enqueuePull" in request.body["query"]
    )
    pull.comment(MERGE)
    assert "**Merged**" in said(pull, 200)
    assert len(queue.repo.merge_queue.removals) == 1


def test_a_marker_that_the_queue_would_land_is_refused(queue):
    pull = green(queue, body="Docs only. [skip ci]")
    pull.comment(MERGE)
    assert "a marker that skips CI" in said(pull)


@pytest.mark.parametrize("may_bypass", [True, False])
def test_force_does_the_same_for_one_that_is_already_queued(queue, may_bypass):
    if may_bypass:
        queue.repo.protection("main").bypass.append(queue.bot_login)
    pull = queued(queue)
    commit = queue.repo.merge_queue.commit(pull.number)
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    assert ("**Merged**" if may_bypass else "merge queue, which it is in now") in said(pull)
    assert may_bypass or queue.repo.merge_queue.commit(pull.number) == commit


def test_asking_again_is_not_refused_for_a_removal_that_came_first(queue):
    pull = queued(queue)
    with queue.webhooks_lost():
        queue.repo.merge_queue.dequeue(pull.simulated, by="writer")
    queue.wait(10)
    pull.comment(MERGE)
    assert "**Merged**" in said(pull, 200)


def test_a_queue_commit_whose_jobs_were_all_skipped_does_not_land(queue):
    queue.repo.ci.define(
        "pull", ["test"], on=EVERYWHERE, minutes=2, skip=lambda run: run.event == "merge_group"
    )
    pull = green(queue)
    queue.repo.merge_queue.enqueue(pull.simulated)
    assert "Every job was skipped" in said(pull, 200)
    assert not pull.merged
