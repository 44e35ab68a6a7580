"""Read-only totals of what flakes cost, for the dashboard."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from sqlalchemy import Date, distinct, func, select

from bot.store.database import Database
from bot.store.excuses import flakes

Order = Literal["pulls", "minutes"]

_flake = flakes.c
_FAILURES = func.count()
_PULLS = func.count(distinct(_flake.pull))
_SECONDS = func.coalesce(func.sum(_flake.seconds), 0)
_DAY = func.date(_flake.at, type_=Date)


@dataclass(frozen=True, slots=True)
class Totals:
    causes: int
    failures: int
    pulls: int
    seconds: int


@dataclass(frozen=True, slots=True)
class CauseCost:
    signature: str
    failures: int
    pulls: int
    seconds: int
    last_seen: datetime
    text: str
    job_name: str
    html_url: str | None
    """With `text` and `job_name`, of the latest job that failed this way."""


class FlakeCosts:
    def __init__(self, db: Database, repo: str, since: datetime) -> None:
        self._db = db
        self._repo = repo
        self._within = (_flake.repo == repo, _flake.at >= since)

    def totals(self) -> Totals:
        query = select(func.count(distinct(_flake.signature)), _FAILURES, _PULLS, _SECONDS)
        with self._db.read() as connection:
            return Totals(*connection.execute(query.where(*self._within)).one())

    def costliest(self, order: Order, limit: int, offset: int) -> list[CauseCost]:
        first, second = (_PULLS, _SECONDS) if order == "pulls" else (_SECONDS, _PULLS)
        query = select(
            func.max(_flake.job_id), _flake.signature, _FAILURES, _PULLS, _SECONDS, func.max(_flake.at)
        )
        query = query.where(*self._within).group_by(_flake.signature)
        query = query.order_by(first.desc(), second.desc(), _flake.signature).limit(limit).offset(offset)
        latest = select(_flake.job_id, _flake.text, _flake.job_name, _flake.html_url)
        with self._db.read() as connection:
            costs = {row[0]: row[1:] for row in connection.execute(query)}
            latest = latest.where(_flake.repo == self._repo, _flake.job_id.in_(costs))
            examples = {row[0]: row[1:] for row in connection.execute(latest)}
        return [CauseCost(*cost, *examples[job_id]) for job_id, cost in costs.items()]

    def failures_by_day(self) -> dict[date, int]:
        with self._db.read() as connection:
            rows = connection.execute(select(_DAY, _FAILURES).where(*self._within).group_by(_DAY))
            return dict(rows.all())

    def failures_by_cause_and_day(self, signatures: list[str]) -> dict[tuple[str, date], int]:
        query = select(_flake.signature, _DAY, _FAILURES).group_by(_flake.signature, _DAY)
        with self._db.read() as connection:
            rows = connection.execute(query.where(*self._within, _flake.signature.in_(signatures)))
            return {(signature, day): failures for signature, day, failures in rows}
