"""Brings a database up to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DBAPIError

from bot.model.errors import InputError
from bot.store.database import Database


def migrate(db: Database) -> None:
    """Upgrades in one transaction. A database from a later release is refused untouched."""
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    try:
        with db.write() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
            if current is not None and current not in known:
                raise InputError(
                    f"the database has schema {current}, newer than this release's {known[0]}; "
                    "upgrade Lamplighter, or restore a backup"
                )
            if current != known[0]:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
    except DBAPIError as error:
        raise InputError(f"cannot open the database: {error.orig}") from None
