"""Copies between databases: a SQLite file as it is, or every table's rows."""

import pkgutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path

from sqlalchemy import Connection, Table, func, insert, select

from bot.model.errors import InputError
from bot.store.columns import metadata

_ROWS_AT_ONCE = 1000


def all_tables() -> list[Table]:
    """Each is declared when its module is imported, and a copy must miss none."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
        import_module(module.name)
    for store in Path(__file__).parents[1].glob("features/*/store.py"):
        import_module(f"bot.features.{store.parent.name}.store")
    return metadata.sorted_tables


def snapshot_sqlite(source: Path, target: Path) -> None:
    """Consistent, even while the bot writes to `source`."""
    try:
        with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=rw", uri=True)) as connection:
            connection.execute("VACUUM INTO ?", (str(target),))
    except sqlite3.Error as error:
        raise InputError(f"cannot copy the SQLite database {source}: {error}") from None


def holds_rows(connection: Connection, tables: Sequence[Table]) -> bool:
    return any(connection.execute(select(table).limit(1)).first() for table in tables)


def copy_rows(
    source: Connection, target: Connection, tables: Sequence[Table], tell: Callable[[str, int], None]
) -> None:
    for table in tables:
        copied = 0
        found = source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for rows in found.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
            copied += len(rows)
        if target.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
            # The rows brought their own ids, which the sequence knows nothing of.
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))
        tell(table.name, copied)
