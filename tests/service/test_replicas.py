"""What only several queues on one PostgreSQL database can get wrong."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest

from bot.model.clock import system_clock
from bot.model.events import Delivery
from bot.model.work import Work
from bot.queue.engines import open_queue
from bot.routes.deliveries import handle_batch
from bot.store.database import Database, DatabaseUnavailable
from bot.store.deliveries import Deliveries
from bot.store.schedule import Schedule
from bot.web.intake import record
from tests.processes import PATIENCE, eventually


@pytest.fixture
def replicas(databases):
    with databases.fresh("postgres") as url, ExitStack() as stack:
        dbs = [stack.enter_context(closing(Database(url))) for _ in range(2)]
        queues = [open_queue(db, system_clock) for db in dbs]
        for queue in queues:
            stack.callback(queue.stop)
        yield list(zip(dbs, queues, strict=True))


def test_each_work_runs_once_and_a_lock_holds_across_replicas(replicas):
    ran, overlaps, locks = Counter(), [], {f"pull/{number}": threading.Lock() for number in range(3)}

    def execute(work, crashes):
        if locks[work.lock].acquire(blocking=False):
            threading.Event().wait(0.003)
            ran[work.task] += 1
            locks[work.lock].release()
        else:
            overlaps.append(work)

    for index in range(45):
        replicas[0][1].add(Work(f"task-{index}", "acme/lamp", {}, lock=f"pull/{index % 3}"))
    for _, queue in replicas:
        queue.start(execute, 6)
    eventually(lambda: replicas[0][1].size() == 0)
    assert (overlaps, len(ran), set(ran.values())) == ([], 45, {1})


def test_waiting_work_cannot_start_before_the_transaction_that_asked_for_it_again_commits(replicas):
    (db, queue), (_, other) = replicas
    refresh, ran = Work("refresh", "acme/lamp", {}), threading.Event()
    queue.add(refresh)
    with db.write():
        queue.add(refresh)
        other.start(lambda work, crashes: ran.set(), 2)
        assert not ran.wait(0.7)
    assert ran.wait(PATIENCE)


def test_a_replica_that_was_taken_for_dead_does_not_finish_its_successors_work(replicas):
    (db, queue), (_, other) = replicas
    queue.add(Work("merge", "acme/lamp", {}))
    taken_over, release = threading.Event(), threading.Event()

    def succeed(work, crashes):
        taken_over.set()
        release.wait(PATIENCE)

    def stall(work, crashes):
        with db.write() as connection:
            connection.exec_driver_sql("DELETE FROM procrastinate_workers")
        other.start(succeed, 1)
        assert taken_over.wait(PATIENCE)

    try:
        queue.run_due(stall)
        assert [one.running for one in queue.backlog(5)] == [True]
    finally:
        release.set()
    eventually(lambda: queue.size() == 0)


def test_replicas_take_turns_at_a_chore(replicas):
    now, every = system_clock(), timedelta(minutes=15)
    first, second = (Schedule(db) for db, _ in replicas)
    assert first.take_turn("sweep", now, every)
    assert not second.take_turn("sweep", now + every / 2, every)
    assert second.take_turn("sweep", now + every, every)
    assert not first.take_turn("sweep", now + every, every)


def test_a_replica_that_hangs_in_a_transaction_loses_its_locks(replicas):
    (db, queue), (_, other) = replicas
    shared = Work("handle_batch", "acme/lamp", {})
    queue.add(shared)
    with pytest.raises(DatabaseUnavailable), db.write():
        queue.add(shared)
        other.add(shared)
        queue.add(Work("lost with the transaction", "acme/lamp", {}))
    assert queue.size() == 1


def test_replicas_that_store_the_same_repositories_events_do_not_deadlock(replicas):
    both_hold_one = threading.Barrier(2)

    def store(replica, repos):
        db, queue = replica

        def add(work):
            queue.add(work)
            with suppress(threading.BrokenBarrierError):
                both_hold_one.wait(0.5)

        services = SimpleNamespace(db=db, queue=SimpleNamespace(add=add), clock=system_clock)
        record(
            services, [(Delivery(uuid4().hex, "status", b"{}"), [handle_batch.work(one)]) for one in repos]
        )

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(store, replicas, (["acme/lamp", "acme/wick"], ["acme/wick", "acme/lamp"])))
    assert Deliveries(replicas[0][0]).unhandled() == 4
