import pytest

from bot.sim.state.base import ApiError


@pytest.fixture
def queued(github, repo):
    repo.add_ruleset("main", merge_queue=True, checks=["test"])
    pulls = [repo.open_pull(), repo.open_pull()]
    for pull in pulls:
        pull.finish_ci()
        repo.merge_queue.enqueue(pull)
    return pulls


def test_an_entry_that_fails_is_removed_and_the_next_is_built_without_it(github, repo, queued):
    first, second = queued
    with pytest.raises(ApiError, match="through the merge queue"):
        first.merge()
    behind_first = repo.merge_queue.commit(second.number)
    repo.checks.report(repo.merge_queue.commit(first.number), "test", "failure")
    github.agenda.catch_up()
    alone = repo.merge_queue.commit(second.number)
    assert alone != behind_first
    repo.checks.report(alone, "test", "success")
    github.agenda.catch_up()
    assert (first.merged, second.merge_commit_sha, repo.sha()) == (False, alone, alone)
    reasons = [event.payload["reason"] for event in github.webhooks.events if event.action == "dequeued"]
    assert reasons == ["CI_FAILURE", "MERGE"]


def test_a_forced_push_and_a_stack_show_in_the_api(repo, http):
    start, gone = repo.sha(), repo.commit({"secret.txt": "1"})
    repo.branch("main", at=start)
    (forced,) = http.get("activity", params={"ref": "main", "activity_type": "force_push"}).json()
    assert (forced["before"], forced["after"]) == (gone, start)
    pull = repo.open_pull()
    pull.stack_base = "main"
    assert http.get(f"pulls/{pull.number}").json()["stack"]["base"]["ref"] == "main"
    assert http.put(f"pulls/{pull.number}/merge").status_code == 405
