"""Read-only: finds causes by their text, and tests and jobs by their names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Executable, Select, distinct, func, select

from bot.model.ci import FAILING
from bot.model.tests import identity
from bot.store.ci_tables import RETRIED, cause_texts, causes, jobs, runs
from bot.store.database import Database

_RUNS_SEARCHED = 3000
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
        seen = causes.c
        its = seen.repo == _text.repo, seen.signature == _text.signature
        last = select(func.max(seen.seen_at)).where(*its).scalar_subquery()
        order = (
            _text.words.contains(phrase, autoescape=True).desc(),
            last.desc().nulls_last(),
            _text.signature,
        )
        listed = self._rows(self._fitting(words).order_by(*order).limit(limit).offset(offset))
        totals = (
            select(
                seen.signature, func.count(distinct(seen.sha)), func.min(seen.seen_at), func.max(seen.seen_at)
            )
            .where(seen.repo == self._repo, seen.signature.in_([row.signature for row in listed]))
            .group_by(seen.signature)
        )
        counted = {signature: rest for signature, *rest in self._rows(totals)}
        return [FoundCause(*row, *counted[row.signature]) for row in listed if row.signature in counted]

    def has_cause(self, words: Sequence[str]) -> bool:
        return bool(self._rows(self._fitting(words).limit(1)))

    def texts(self, signatures: Collection[str]) -> dict[str, CauseText]:
        rows = self._rows(self._texts().where(_IS_CAUSE, _text.signature.in_(signatures)))
        return {row.signature: CauseText(*row) for row in rows}

    def of_namesakes(self, test: str) -> list[CauseText]:
        """The causes of every test that may be this one: all spellings agree on the name's last part."""
        last = identity(test).partition("[")[0].rpartition(".")[2]
        # Given the bare column, SQLite would jump about the table by its index, which takes far longer.
        fitting = _text.repo.concat("") == self._repo, _text.test.contains(last, autoescape=True)
        rows = self._rows(select(_text.signature, _text.text, _text.test).where(*fitting))
        return [CauseText(*row) for row in rows]

    def tests(self, words: Sequence[str], limit: int) -> list[str]:
        """The shortest first."""
        # SQLite knows the case of no other letters.
        plain = (_text.test.icontains(one, autoescape=True) for one in words if one.isascii())
        query = select(_text.test).where(_text.repo == self._repo, _text.test.is_not(None), *plain)
        return _having(words, list({name for (name,) in self._rows(query)}))[:limit]

    def jobs(self, words: Sequence[str]) -> list[str]:
        """Among those of each workflow's latest runs."""
        run = runs.c
        alike = run.event, *(run.run[name].as_string() for name in ("workflow", "conclusion"))
        recent = select(run.id, *(one.label(f"key_{at}") for at, one in enumerate(alike)))
        listed = recent.where(run.repo == self._repo).order_by(run.id.desc()).limit(_RUNS_SEARCHED).subquery()
        latest = select(func.max(listed.c.id)).group_by(*list(listed.c)[1:])
        shas = select(run.sha).where(run.repo == self._repo, run.id.in_(latest))
        query = select(jobs.c.workflow, jobs.c.name).where(jobs.c.repo == self._repo, jobs.c.sha.in_(shas))
        ran = query.where(jobs.c.conclusion.in_(("success", *FAILING))).distinct()
        return _having(words, [f"{workflow} / {name}" for workflow, name in self._rows(ran)])

    def _fitting(self, words: Sequence[str]) -> Select[*tuple[Any, ...]]:
        return self._texts().where(_IS_CAUSE, *(_text.words.contains(one, autoescape=True) for one in words))

    def _texts(self) -> Select[*tuple[Any, ...]]:
        return select(_text.signature, _text.text, _text.test).where(_text.repo == self._repo)

    def _rows(self, query: Executable) -> Sequence[Any]:
        with self._db.read() as connection:
            return connection.execute(query).all()


def _having(words: Sequence[str], names: list[str]) -> list[str]:
    """The shortest first, as these fit best."""
    fitting = (name for name in names if all(map(name.casefold().__contains__, words)))
    return sorted(fitting, key=lambda name: (len(name), name))
