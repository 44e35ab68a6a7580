"""Runs Procrastinate's job manager on the bot's own connections, inside its transactions."""

from collections.abc import Coroutine
from typing import Any, LiteralString, TypeVar

from procrastinate.connector import BaseConnector

from bot.queue.schema import upgrade_schema
from bot.store.database import Database

T = TypeVar("T")


class Connector(BaseConnector):
    """Asynchronous only in name, as the manager requires: no method suspends, so `now` can run them."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        with self._db.write() as connection:
            connection.exec_driver_sql(query, arguments)

    async def execute_query_one_async(self, query: LiteralString, **arguments: Any) -> dict[str, Any]:
        return (await self.execute_query_all_async(query, **arguments))[0]

    async def execute_query_all_async(self, query: LiteralString, **arguments: Any) -> list[dict[str, Any]]:
        with self._db.write() as connection:
            return [dict(row) for row in connection.exec_driver_sql(query, arguments).mappings()]


def now(call: Coroutine[Any, Any, T]) -> T:
    """The result of a job manager's call over `Connector`, with no event loop."""
    try:
        call.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    call.close()
    raise RuntimeError("Procrastinate waited for something other than the database")


install_schema = upgrade_schema  # Its name in 0.1.0.
