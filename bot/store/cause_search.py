"""Read-only: finds causes by their text, and tests and jobs by their names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row, Select, distinct, func, select

from bot.model.ci import FAILING
from bot.model.tests import identity
from bot.store.ci import RETRIED, cause_texts, causes, jobs, runs
from bot.store.database import Database

_text = cause_texts.c
_IS_CAUSE = ~_text.signature.startswith(RETRIED)


@dataclass(frozen=True, slots=True)
class CauseText:
    signature: str
    text: str
    test: str | None


@dataclass(frozen=True, slots=True)
class FoundCause(CauseText):
    commits: int
    first_seen: datetime
    last_seen: datetime


class CauseSearch:
    """`words` are in folded case, and every one must be there."""

    def __init__(self, db: Database, repo: str) -> None:
        self._db = db
        self._repo = repo

    def causes(self, words: Sequence[str], phrase: str, limit: int, offset: int) -> list[FoundCause]:
        """Those with the whole phrase first, then the last to be seen."""
        seen, last = causes.c, func.max(causes.c.seen_at)
        fitting = self._texts().where(
            _IS_CAUSE, *(_text.words.contains(one, autoescape=True) for one in words)
        )
        its = (seen.repo == _text.repo) & (seen.signature == _text.signature)
        query = fitting.add_columns(func.count(distinct(seen.sha)), func.min(seen.seen_at), last)
        query = query.join(causes, its).group_by(_text.repo, _text.signature)
        query = query.order_by(
            _text.words.contains(phrase, autoescape=True).desc(), last.desc(), _text.signature
        )
        return [FoundCause(*row) for row in self._rows(query.limit(limit).offset(offset))]

    def texts(self, signatures: Collection[str]) -> dict[str, CauseText]:
        rows = self._rows(self._texts().where(_IS_CAUSE, _text.signature.in_(signatures)))
        return {row.signature: CauseText(*row) for row in rows}

    def of_namesakes(self, test: str) -> list[CauseText]:
        """The causes of every test that may be this one: all spellings agree on the name's last part."""
        last = identity(test).partition("[")[0].rpartition(".")[2]
        rows = self._rows(self._texts().where(_text.test.contains(last, autoescape=True)))
        return [CauseText(*row) for row in rows]

    def tests(self, words: Sequence[str]) -> list[str]:
        query = select(_text.test).where(_text.repo == self._repo, _text.test.is_not(None)).distinct()
        return _having(words, [name for (name,) in self._rows(query)])

    def jobs(self, words: Sequence[str]) -> list[str]:
        """Among those of each workflow's latest runs."""
        run = runs.c
        alike = run.event, *(run.run[name].as_string() for name in ("workflow", "conclusion"))
        latest = select(func.max(run.id)).where(run.repo == self._repo).group_by(*alike).correlate(None)
        shas = select(run.sha).where(run.repo == self._repo, run.id.in_(latest))
        query = select(jobs.c.workflow, jobs.c.name).where(jobs.c.repo == self._repo, jobs.c.sha.in_(shas))
        ran = query.where(jobs.c.conclusion.in_(("success", *FAILING))).distinct()
        return _having(words, [f"{workflow} / {name}" for workflow, name in self._rows(ran)])

    def _texts(self) -> Select[Any]:
        return select(_text.signature, _text.text, _text.test).where(_text.repo == self._repo)

    def _rows(self, query: Select[Any]) -> Sequence[Row[Any]]:
        with self._db.read() as connection:
            return connection.execute(query).all()


def _having(words: Sequence[str], names: list[str]) -> list[str]:
    """The shortest first, as these fit best."""
    fitting = (name for name in names if all(map(name.casefold().__contains__, words)))
    return sorted(fitting, key=lambda name: (len(name), name))
