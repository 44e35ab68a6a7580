"""What `Queue` promises, on both engines."""

import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.model.work import Priority, QueueSummary, Retry, Work
from bot.queue.engines import open_queue
from bot.store.database import Database

PATIENCE = 60


class Clock:
    def __init__(self, year):
        self.now = datetime(year, 3, 1, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)


class Died(BaseException):
    """Nothing catches this, so it stands for the end of the process."""


@pytest.fixture
def clock():
    return Clock(2020)


@pytest.fixture
def db(database_url):
    with closing(Database(database_url)) as db:
        yield db


@pytest.fixture
def queue(db, clock):
    return open_queue(db, clock)


def work(name, repo="acme/lamp", **fields):
    return Work(name, repo, fields.pop("args", {}), **fields)


def drain(queue, react=lambda work: None):
    ran = []

    def execute(work, crashes):
        ran.append(work.task)
        return react(work)

    assert queue.run_due(execute) == len(ran)
    return ran


@contextmanager
def started(queue, execute, workers=6):
    queue.start(lambda work, crashes: execute(work), workers)
    try:
        yield
    finally:
        queue.stop()


def test_work_runs_by_priority_and_then_oldest_first(queue):
    queue.add(work("sweep", priority=Priority.SWEEP))
    queue.add(work("first"))
    queue.add(work("second", repo="acme/wick"))
    queue.add(work("command", priority=Priority.COMMAND))
    assert drain(queue) == ["command", "first", "second", "sweep"]
    assert queue.size() == 0


def test_work_comes_back_as_it_was_given(queue):
    given = work("say", args={"body": "nul \0 and \N{FIRE} '%s'", "n": [1, None]}, lock="a", delivery="d-1")
    queue.add(given)
    received = []
    drain(queue, received.append)
    assert received == [given]


def test_the_summary_tells_running_work_from_waiting_work(queue, clock):
    assert queue.summary() == QueueSummary(0, 0, None)
    for name, delay in (("now", 0), ("soon", 30), ("later", 60)):
        queue.add(work(name), delay)
    seen = []
    drain(queue, lambda _: seen.append(queue.summary()))
    assert seen == [QueueSummary(3, 1, clock.now + timedelta(seconds=30))]


def test_an_enqueue_is_undone_with_its_transaction(queue, db):
    with pytest.raises(ZeroDivisionError), db.write():
        queue.add(work("lost"))
        raise ZeroDivisionError
    with db.write():
        queue.add(work("kept"))
        queue.add(work("kept"))
    assert drain(queue) == ["kept"]


@pytest.mark.parametrize("year", [2020, 2200])
def test_delayed_work_waits_for_the_bots_clock_whatever_the_servers_says(db, year):
    clock = Clock(year)
    queue = open_queue(db, clock)
    queue.add(work("later"), delay=60)
    clock.advance(59)
    assert drain(queue) == []
    clock.advance(1)
    assert drain(queue) == ["later"]


@pytest.mark.parametrize("delays", [(10, 600), (600, 10)])
def test_equal_work_collapses_to_the_earlier_time(queue, clock, delays):
    for delay in delays:
        queue.add(work("refresh"), delay)
    assert [one.due_at for one in queue.backlog(10)] == [clock() + timedelta(seconds=10)]


def test_equal_work_collapses_to_the_higher_priority(queue):
    queue.add(work("other"))
    queue.add(work("refresh"))
    queue.add(work("refresh", priority=Priority.COMMAND))
    queue.add(work("refresh", priority=Priority.SWEEP))
    received = []
    assert drain(queue, received.append) == ["refresh", "other"]
    assert received[0].priority is Priority.COMMAND


def test_enqueues_during_a_run_cause_one_more_run(queue):
    queue.add(work("refresh", lock="pull/1"))
    again = [work("refresh", lock="pull/1")] * 3

    def enqueue_again(_):
        while again:
            queue.add(again.pop())

    assert drain(queue, enqueue_again) == ["refresh", "refresh"]


def test_a_timer_does_not_hold_up_work_with_its_lock(queue):
    queue.add(work("timer", lock="pull/1"), delay=60)
    queue.add(work("now", lock="pull/1"))
    assert drain(queue) == ["now"]


def test_a_retry_keeps_its_lock_and_its_place(queue, clock):
    queue.add(work("timer", lock="pull/1"), delay=5)
    queue.add(work("first", lock="pull/1"))
    queue.add(work("second", lock="pull/1"))
    queue.add(work("elsewhere", repo="acme/wick", lock="pull/1"))

    def fail_once(one):
        return Retry(replace(one, failures=1), 30) if (one.task, one.failures) == ("first", 0) else None

    assert drain(queue, fail_once) == ["first", "elsewhere"]
    clock.advance(29)
    assert drain(queue, fail_once) == []
    clock.advance(1)
    first, *rest = drain(queue, fail_once)
    assert (first, sorted(rest)) == ("first", ["second", "timer"])


def test_a_command_passes_a_refresh_that_waits_with_its_lock(queue):
    queue.add(work("refresh", lock="pull/1"))
    drain(queue, lambda one: Retry(one, 3600))
    queue.add(work("command", lock="pull/1", priority=Priority.COMMAND))
    assert drain(queue) == ["command"]


def test_work_can_be_retried_while_its_equal_waits(queue, clock):
    queue.add(work("refresh", lock="pull/1"))
    drain(queue, lambda one: queue.add(work("refresh", lock="pull/1")) or Retry(one, 5))
    clock.advance(5)
    assert drain(queue) == ["refresh", "refresh"]


def test_the_backlog_shows_what_runs_also_to_another_process(queue, db, clock):
    queue.add(work("later"), delay=60)
    queue.add(work("now"))
    seen = []
    drain(queue, lambda _: seen.extend(open_queue(db, clock).backlog(10)))
    assert [(one.work.task, one.running) for one in seen] == [("now", True), ("later", False)]


def test_interrupted_work_runs_again_and_is_told_how_often_that_happened(db, clock):
    open_queue(db, clock).add(work("poison"))
    told = []

    def die(work, crashes):
        told.append(crashes)
        raise Died

    while len(told) < 3:
        with pytest.raises(Died):
            queue = open_queue(db, clock)
            queue.run_due(die)
            clock.advance(3600)
            queue.run_due(die)
    assert told == [0, 1, 2]


def test_work_with_one_lock_never_overlaps(queue):
    inside, overlaps, finished = threading.Lock(), [], threading.Semaphore(0)

    def execute(one):
        if inside.acquire(blocking=False):
            threading.Event().wait(0.005)
            inside.release()
        else:
            overlaps.append(one)
        finished.release()

    with started(queue, execute):
        for index in range(30):
            queue.add(work(f"task-{index}", lock="merge/main", priority=Priority(index % 3)))
        assert all(finished.acquire(timeout=PATIENCE) for _ in range(30))
    assert overlaps == []


def test_a_slow_repository_holds_up_neither_its_commands_nor_other_repositories(queue):
    release, stuck = threading.Event(), threading.Semaphore(0)
    ran = {"command": threading.Event(), "other": threading.Event()}

    def execute(one):
        if one.task in ran:
            ran[one.task].set()
        if one.task != "other":
            stuck.release()
            release.wait(PATIENCE)

    for index in range(10):
        queue.add(work(f"slow-{index}"))
    with started(queue, execute):
        try:
            assert all(stuck.acquire(timeout=PATIENCE) for _ in range(4))
            queue.add(work("command", priority=Priority.COMMAND))
            assert ran["command"].wait(PATIENCE / 2)
            queue.add(work("second command", priority=Priority.COMMAND))
            queue.add(work("other", repo="acme/wick", priority=Priority.SWEEP))
            assert ran["other"].wait(PATIENCE / 2)
        finally:
            release.set()


def test_work_that_is_held_back_lets_commands_go_first_and_still_gets_done(queue):
    ran, finished = [], threading.Semaphore(0)
    queue.hold_back(3600)
    with started(queue, lambda one: ran.append(one.task) or finished.release(), workers=1):
        for one in (work("command", priority=Priority.COMMAND), work("refresh"), work("another")):
            queue.add(one)
        assert all(finished.acquire(timeout=PATIENCE) for _ in range(3))
    assert ran == ["command", "refresh", "another"]


def test_stopping_waits_for_running_work_and_leaves_the_rest(queue):
    entered, finished = threading.Event(), []

    def execute(one):
        entered.set()
        threading.Event().wait(1)
        finished.append(one.task)

    for name in ("first", "second", "third"):
        queue.add(work(name))
    with started(queue, execute, workers=1):
        assert entered.wait(PATIENCE)
        assert queue.lost_workers() == 0
    assert finished[0] == "first"
    assert finished + drain(queue) == ["first", "second", "third"]
