"""Who may spend how much of GitHub's limits, which are made small here."""

import pytest

LABELER = "ops: ['*.py']\n"


def with_a_status(world):
    return [pull.number for pull in world.repo.pulls if pull.comments]


@pytest.mark.parametrize("after_shadow_mode", [False, True])
def test_a_new_pull_request_goes_before_those_that_were_open_when_the_bot_came(world, after_shadow_mode):
    world.restart(content_per_hour=100, shadow=after_shadow_mode)
    world.repo.create_labels("ops")
    world.configure(LABELER, ".github/labeler.yml")
    with world.webhooks_lost():
        for _ in range(30):
            world.repo.open_pull(by="maintainer")
    if after_shadow_mode:
        world.sweep()
        world.restart(shadow=False)
    world.sweep()
    assert 0 < len(with_a_status(world)) < 30
    queued = world.services.queue.size()
    world.sweep()
    assert world.services.queue.size() <= queued + 10

    new = world.open_pull(by="maintainer")
    new.finish_ci()
    assert "passed" in new.status_comment
    assert new.labels == ["ops"]
    world.wait(4 * 3600)
    assert len(with_a_status(world)) == 31


@pytest.mark.on_postgres
def test_strangers_share_a_tenth_of_the_writes_and_hold_up_nobody(world):
    world.restart(content_per_hour=200)
    world.repo.create_labels("bug")
    issue, own = world.open_issue(), world.open_issue(by="mallory")
    own.comment("@pytorchbot help\n" * 20, by="mallory")
    assert ["used up" in reply for reply in own.replies()] == [True] + [False] * 4
    for number in range(12):
        issue.comment("@pytorchbot help", by=f"stranger-{number}")
    assert ["used up" in reply for reply in issue.replies()] == [False] * 4 + [True]
    assert len(world.writes()) <= 20

    issue.comment("@pytorchbot label bug", by="contributor")
    assert issue.labels == ["bug"]
    world.wait(3610)
    world.sweep()
    own.comment("@pytorchbot label bug", by="mallory")
    assert (own.labels, own.replies(), issue.replies()) == (["bug"], [], [])
