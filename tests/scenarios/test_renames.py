"""A repository that is renamed, or transferred to another owner."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from bot.model.errors import TryLater
from bot.model.work import Work
from bot.store.copying import all_tables
from bot.store.failures import Failures
from bot.store.repositories import Repositories
from bot.tasks.context import Context
from bot.tasks.failures import retry_failed
from tests.releasing import PICK, Releasing, lines
from tests.world import REPO

NEW = "acme/gadgets"
LOG = "FAILED tests/test_ops.py::test_add - AssertionError: 1 != 2\n"


def names_in_tables(world):
    with world.services.db.read() as connection:
        tables = [table for table in all_tables() if "repo" in table.c and table.name != "queued_work"]
        stored = {name for table in tables for name in connection.scalars(select(table.c.repo))}
    return stored | {one.work.repo for one in world.services.queue.backlog(1000)}


@pytest.mark.on_postgres
@pytest.mark.parametrize(("name", "heard"), [(NEW, True), ("other/widgets", True), ("acme/Widgets", False)])
def test_history_marks_and_a_lost_command_follow(world, name, heard):
    world.repo.create_labels("bug")
    pull = world.open_pull()
    pull.finish_ci("failure", log=LOG)
    pull.comment("@pytorchbot flaky test -m 'on busy runners'", by="maintainer")
    pull.expect_reply("flaky")
    world.wait(60)
    with world.webhooks_lost():
        pull.comment("@pytorchbot label bug")
        world.github.advance(60)
        if not heard:
            world.github.rename(world.repo, name)
    if heard:
        world.github.rename(world.repo, name)
    world.sweep()

    assert (pull.labels, names_in_tables(world)) == (["bug"], {name})
    assert Repositories(world.services.db).active_names() == [name]
    later = world.open_pull(files={"other.py": "X = 1\n"}, by="maintainer")
    later.finish_ci("failure", log=LOG)
    assert "on busy runners" in later.status_comment


def test_a_waiting_pick_a_request_by_hand_and_failed_work_follow_there_and_back(world):
    release, services = Releasing(world), world.services
    by_hand = release.land({"a.py": "A\n"})
    release.request(trunk=f"{world.repo.html_url}/pull/{by_hand.number}")
    pull = world.open_pull(files={"ops.py": lines(n5="fixed")})
    pull.comment(PICK)
    pull.replies()
    Failures(services.db).add(Work("refresh_status", REPO, {"number": pull.number}), "502", services.clock())
    for name in (NEW, REPO, NEW):
        world.github.rename(world.repo, name)
        world.settle()
        assert names_in_tables(world) == {name}
    assert {one.work.repo for one in Failures(services.db).newest()} <= {NEW}
    retry_failed(services.db, services.queue, [one.work.id for one in Failures(services.db).newest()])
    pull.merge("squash")
    pull.expect_reply("the pick onto")
    assert release.row(by_hand)


@pytest.mark.parametrize("name_is_taken", [False, True])
def test_a_late_webhook_with_the_old_name_reaches_the_repository_once(world, name_is_taken):
    world.repo.create_labels("bug")
    pull = world.open_pull()
    with world.webhooks_lost():
        pull.review("@pytorchbot label bug")
        late = list(world.github.webhooks.pending)
    world.github.rename(world.repo, NEW)
    world.settle()
    if name_is_taken:
        world.github.create_repository(REPO)
    world.github.webhooks.pending += late
    world.wait(10)
    assert pull.labels == ["bug"]
    assert Repositories(world.services.db).active_names() == [NEW, *[REPO] * name_is_taken]


def test_records_and_waiting_work_follow_also_when_the_new_holder_of_the_name_is_seen_first(world):
    pull = world.open_pull()
    world.services.queue.add(Work("refresh_status", REPO, {"number": pull.number}), 600)
    with world.webhooks_lost():
        world.github.rename(world.repo, NEW)
        world.github.create_repository(REPO)
    world.sweep()
    pull.comment("@pytorchbot drci")
    assert {one.work.repo for one in world.services.queue.backlog(9)} == {NEW}
    assert f"{REPO}~1" not in names_in_tables(world)
    assert world.context().known_pulls.open() == []


@pytest.mark.on_postgres
def test_nothing_moves_while_work_runs_under_the_old_name(world):
    pull, services = world.open_pull(), world.services
    services.queue.add(Work("refresh_status", REPO, {"number": 99}), 600)
    waiting = services.queue.backlog(9)
    services.queue.add(Work("refresh_status", REPO, {"number": pull.number}))

    def rename_meanwhile(work, crashes):
        with pytest.raises(TryLater, match="still running"):
            Context(services, replace(work, repo=NEW)).names.follow(REPO, NEW, world.repo.id)

    assert services.queue.run_due(rename_meanwhile) == 1
    assert (names_in_tables(world), services.queue.backlog(9)) == ({REPO}, waiting)
