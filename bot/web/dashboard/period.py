"""The days that a page counts over."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from fastapi import Query

Days = Annotated[int, Query(ge=2, le=90, description="The period, ending today (UTC).")]


@dataclass(frozen=True, slots=True)
class Period:
    days: list[date]
    """Oldest first."""

    @classmethod
    def ending(cls, now: datetime, length: int) -> "Period":
        today = now.astimezone(UTC).date()
        return cls([today - timedelta(days=back) for back in reversed(range(length))])

    @property
    def start(self) -> datetime:
        return datetime.combine(self.days[0], time(), UTC)
