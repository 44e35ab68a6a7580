"""The one name under which all runs of a workflow's file are stored."""

from sqlalchemy import Column, Table, Text, select

from bot.store.ci import CiHistory
from bot.store.columns import Words, metadata
from bot.store.database import Database

workflows = Table(
    "ci_workflows",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("path", Words, primary_key=True),
    Column("name", Words, nullable=False),
)


class WorkflowNames:
    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def by_path(self) -> dict[str, str]:
        query = select(workflows.c.path, workflows.c.name).where(workflows.c.repo == self._repo)
        with self._db.read() as connection:
            return {row.path: row.name for row in connection.execute(query)}

    def set(self, path: str, name: str) -> None:
        """Also renames the file's stored history, so that it goes on matching."""
        with self._db.write():
            self._db.upsert(workflows, repo=self._repo, path=path, name=name)
            CiHistory(self._db, self._repo).rename_workflow(path, name)
