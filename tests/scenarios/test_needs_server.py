"""What rests on the database's memory says so once, and the Action then leaves it alone."""

import pytest

from bot.tasks.task import task


@pytest.mark.parametrize(("serverless", "expected"), [(False, ["ran"]), (True, [])])
def test_a_task_that_needs_a_server_runs_only_on_one(world, serverless, expected):
    ran = []

    @task(needs_server=True)
    def remember(ctx) -> None:
        ran.append("ran")

    world.restart(serverless=serverless)
    remember.perform(world.context(), {})
    assert ran == expected
