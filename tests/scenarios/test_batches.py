"""CI's events are handled many at a time, and none the worse for it."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from bot.metrics import REGISTRY
from bot.routes import deliveries
from bot.routes.batch import HOLD_SECONDS
from bot.store.ci import CiHistory
from bot.store.deliveries import Deliveries, unhandled

FAILURE = "FAILED tests/test_ops.py::test_add - AssertionError: 1 != 2\n"


def refreshes():
    labels = {"task": "refresh_status", "outcome": "done"}
    return REGISTRY.get_sample_value("lamplighter_work_total", labels) or 0


def start(pull, jobs):
    """Without letting the bot work."""
    return pull.simulated.start_run("pull", [f"test-{index}" for index in range(jobs)])


def shown(pull):
    return "".join(comment.body for comment in pull.simulated.comments)


def job_events(world):
    return [event for event in world.github.webhooks.pending if event.name == "workflow_job"]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(deliveries, "_BATCH_SIZE", 11)


def test_a_backlog_of_many_batches_is_judged_once_and_without_delay(world, small_batches):
    pull = world.open_pull()
    before = refreshes()
    start(pull, 12).finish("failure", log=FAILURE)
    assert len(world.github.webhooks.pending) > 3 * 11
    world.settle(seconds=0)
    assert "look into 12" in shown(pull)
    assert refreshes() - before == 1


def test_each_batch_of_a_backlog_has_been_due_since_its_events_came(world, small_batches, monkeypatch):
    start(world.open_pull(), 15)
    world.github.webhooks.flush()
    came, due, take = world.github.now(), [], Deliveries.take
    world.github.advance(60)

    def noting(*arguments):
        due.extend(one.due_at for one in world.services.queue.backlog(10) if one.running)
        return take(*arguments)

    monkeypatch.setattr(Deliveries, "take", noting)
    world.settle()
    assert len(due) > 1
    assert set(due) == {came}


def test_a_result_at_the_head_of_a_backlog_is_held_only_briefly(world, small_batches):
    early, late = world.open_pull(), world.open_pull(files={"other.py": "X = 1\n"})
    start(early, 1).finish("success")
    start(late, 12).finish("success")
    world.settle(seconds=HOLD_SECONDS)
    assert "1 passed" in shown(early)
    assert "12 passed" in shown(late)


def test_a_job_ends_up_finished_in_whatever_order_one_batch_has_its_events(world):
    pull = world.open_pull()
    start(pull, 3).finish("success")
    world.github.webhooks.pending.reverse()
    world.github.faults.fail("GET", "/actions/runs|/check-runs", times=100)
    world.settle(seconds=0)
    stored = CiHistory(world.services.db, world.repo.full_name).jobs(pull.head_sha)
    assert [job.conclusion for job in stored] == ["success"] * 3
    world.github.faults.clear()
    world.wait(600)


def test_work_names_a_delivery_about_its_own_commit(world):
    pulls = [world.open_pull(files={f"{name}.py": "X = 1\n"}) for name in "ab"]
    runs = [start(pull, 2) for pull in pulls]
    for run in runs:
        run.jobs[0].begin()
    world.wait(600)
    for run in runs:
        run.jobs[1].begin()
    firsts = [event.guid for event in job_events(world)]
    world.settle(seconds=0)
    waiting = {one.work.number: one.work.delivery for one in world.services.queue.backlog(10)}
    assert [waiting[pull.number] for pull in pulls] == firsts


def test_a_job_that_spoils_its_commits_jobs_is_found_and_the_rest_are_stored(world, monkeypatch):
    spoiled, other = world.open_pull(), world.open_pull(files={"other.py": "X = 1\n"})
    save_jobs = CiHistory.save_jobs

    def refusing(self, jobs):
        if any(job.name == "test-1" and job.status == "in_progress" for job in jobs):
            raise ValueError("no good")
        save_jobs(self, jobs)

    runs = start(spoiled, 3), start(other, 1)
    world.wait(60)
    monkeypatch.setattr(CiHistory, "save_jobs", refusing)
    for job in (job for run in runs for job in run.jobs):
        job.begin()
    world.settle(seconds=0)
    history = CiHistory(world.services.db, world.repo.full_name)
    states = [[job.status for job in history.jobs(pull.head_sha)] for pull in (spoiled, other)]
    assert states == [["in_progress", "queued", "in_progress"], ["in_progress"]]
    world.wait(60)
    assert [failure.partition(":")[0] for failure in world.take_failures()] == ["handle_delivery"]
    assert Deliveries(world.services.db).unhandled() == 1


@pytest.mark.parametrize(
    ("name", "is_trimmed"), [("büild", True), ("cut \ud83d", False)], ids=["whole", "cut"]
)
def test_a_jobs_event_is_stored_without_what_is_not_read(world, name, is_trimmed):
    pull = world.open_pull()
    start(pull, 1)
    (event,) = job_events(world)
    payload = event.payload | {"workflow_job": event.payload["workflow_job"] | {"name": name}}
    world.github.webhooks.pending.clear()
    world.github.webhooks.enqueue(replace(event, payload=payload))
    world.github.webhooks.flush()
    with world.services.db.read() as connection:
        assert (b"clone_url" not in connection.scalar(select(unhandled.c.body))) is is_trimmed
    world.settle(seconds=0)
    (job,) = CiHistory(world.services.db, world.repo.full_name).jobs(pull.head_sha)
    assert job.name == name.replace("\ud83d", "?")


def test_when_every_event_meets_a_fault_each_is_tried_in_a_batch_at_most_once(world, monkeypatch):
    pull = world.open_pull()
    start(pull, 8)
    events, takes, take = len(world.github.webhooks.pending), [], Deliveries.take
    with monkeypatch.context() as patch:
        patch.setattr(Deliveries, "take", lambda *arguments: takes.append(1) or take(*arguments))
        patch.setattr(deliveries, "_route", lambda ctx, delivery: 1 / 0)
        world.settle(seconds=0)
    assert (len(takes), Deliveries(world.services.db).unhandled()) == (1, events)
    world.wait(60)
    assert Deliveries(world.services.db).unhandled() == 0
    assert "8 pending" in shown(pull)


def test_a_batch_waits_out_a_rate_limit_as_one(world):
    pull = world.open_pull()
    world.context().refresh_repository()  # So that handling must read the configuration again.
    world.github.limits.exhaust(600)
    start(pull, 8).finish("success")
    world.settle()
    assert "handle_delivery" not in [one.work.task for one in world.services.queue.backlog(100)]
    assert Deliveries(world.services.db).unhandled() > 8
    world.wait(700)
    assert "8 passed" in shown(pull)


def test_events_that_lost_access_kept_waiting_are_one_failure_and_are_handled_once_it_is_back(world):
    pull = world.open_pull()
    start(pull, 8).finish("success")
    late = list(world.github.webhooks.pending)
    world.github.webhooks.pending.clear()
    world.github.uninstall(world.repo)
    world.settle()
    for event in late:
        world.github.webhooks.enqueue(event)
    world.settle()
    assert [failure.partition(":")[0] for failure in world.take_failures()] == ["handle_batch"]
    world.github.install(world.repo)
    world.settle()
    assert Deliveries(world.services.db).unhandled() == 0
