"""One budget for each installation, shared by every process. Commands may spend all of it; others less."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto

from bot.model.clock import Clock
from bot.model.errors import TryLater
from bot.model.work import Priority
from bot.store.budget import Allowance, Spending, StrangersCommand
from bot.store.database import Database, DatabaseUnavailable

_SHARE_OF_REQUESTS = {Priority.COMMAND: 1.0, Priority.REFRESH: 0.9, Priority.SWEEP: 0.75}
_SHARE_OF_WRITES = {Priority.COMMAND: 1.0, Priority.REFRESH: 0.8, Priority.SWEEP: 0.6}
# Catching up on what was there before the bot starts nothing beyond these, so that sweeps keep room too.
_BACKFILL_SHARE_OF_REQUESTS, _BACKFILL_SHARE_OF_WRITES = 0.5, 0.4
# A command mostly costs two writes, its reaction and its reply. With refusals, this is a tenth of the hour's.
_WRITES_FOR_EACH_STRANGERS_COMMAND = 25

# GitHub times a write when it arrives, a little after it is counted here.
_MINUTE = timedelta(seconds=62)
_HOUR = timedelta(seconds=3602)
# A task starts again from its top, and would never finish if it woke for each single write that came free.
_WRITES_WORTH_WAKING_FOR = 8


@dataclass(frozen=True)
class Standing:
    account: str
    limit: int | None
    remaining: int | None
    """None until GitHub has told. GitHub Enterprise Server may have no limit."""
    resets_at: datetime | None
    paused_until: datetime | None
    writes_last_minute: int
    writes_last_hour: int


class Admission(Enum):
    RUN = auto()
    REFUSE = auto()
    IGNORE = auto()
    """Even a refusal would cost too much."""


class Budget:
    def __init__(self, db: Database, clock: Clock, per_minute: int = 80, per_hour: int = 500) -> None:
        self._db = db
        self._spending = Spending(db)
        self._clock = clock
        self.writes_per_minute = per_minute
        self.writes_per_hour = per_hour

    def spend(self, account: str, priority: Priority, *, writes: bool) -> None:
        """Counts a request that is about to be sent, or raises `TryLater` with the time to wait."""
        now = self._clock()
        _check_allowance(self._spending.allowance(account), priority, now)
        if writes:
            with self._db.repeatable(), self._db.write():
                self._spending.lock(account)
                for window, limit in ((_HOUR, self.writes_per_hour), (_MINUTE, self.writes_per_minute)):
                    self._check_writes(account, window, int(limit * _SHARE_OF_WRITES[priority]), now)
                self._spending.note_write(account, now)

    def observe(self, account: str, headers: Mapping[str, str]) -> None:
        """Believes an answer's rate limit headers, which also count what others spent."""
        told = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
        if headers.get("x-ratelimit-resource", "core") == "core" and all(map(str.isdecimal, told)):
            limit, remaining, reset = map(int, told)
            # The answer matters more than this note of it: it may be a write's.
            with suppress(DatabaseUnavailable), self._db.repeatable():
                self._spending.note_allowance(account, limit, remaining, datetime.fromtimestamp(reset, UTC))

    def pause(self, account: str, seconds: float) -> None:
        """GitHub may ban an App that keeps sending after it was told to wait."""
        self._spending.pause(account, self._clock() + timedelta(seconds=seconds))

    def share_of_writes_used(self, account: str) -> float:
        """Of the hour's writes, from 0 to 1. Work that can choose to write less often goes by this."""
        return self._spending.count_writes(account, self._clock() - _HOUR) / self.writes_per_hour

    def has_room_for_backfill(self, account: str) -> bool:
        standing = self._standing(self._spending.allowance(account), self._clock())
        limit, remaining = standing.limit, standing.remaining
        return (
            (not limit or remaining is None or limit - remaining < limit * _BACKFILL_SHARE_OF_REQUESTS)
            and standing.writes_last_hour < self.writes_per_hour * _BACKFILL_SHARE_OF_WRITES
            and standing.writes_last_minute < self.writes_per_minute * _BACKFILL_SHARE_OF_WRITES
        )

    def admit_stranger(self, account: str, command: str, author: str) -> Admission:
        """Counts a command against the share that all strangers have together. One may take half of it."""
        now, share = self._clock(), max(4, self.writes_per_hour // _WRITES_FOR_EACH_STRANGERS_COMMAND)
        with self._db.write():
            self._spending.lock(account)
            answered = self._spending.strangers_commands(account, now - _HOUR)
            if command in answered:
                return Admission.RUN if answered[command].admitted else Admission.REFUSE
            ran = [one.author for one in answered.values() if one.admitted]
            told = [one.author for one in answered.values() if not one.admitted]
            admitted = len(ran) < share and ran.count(author) < share // 2
            if not admitted and (author in told or len(told) >= share // 4):
                return Admission.IGNORE
            self._spending.note_strangers_command(account, command, StrangersCommand(author, admitted), now)
        return Admission.RUN if admitted else Admission.REFUSE

    def standings(self) -> list[Standing]:
        return [self._standing(allowance, self._clock()) for allowance in self._spending.allowances()]

    def _standing(self, allowance: Allowance, now: datetime) -> Standing:
        resets_at, paused_until = _ahead(allowance.resets_at, now), _ahead(allowance.paused_until, now)
        return Standing(
            account=allowance.account,
            limit=allowance.limit,
            remaining=allowance.remaining if resets_at else allowance.limit,
            resets_at=resets_at,
            paused_until=paused_until,
            writes_last_minute=self._spending.count_writes(allowance.account, now - _MINUTE),
            writes_last_hour=self._spending.count_writes(allowance.account, now - _HOUR),
        )

    def _check_writes(self, account: str, window: timedelta, allowed: int, now: datetime) -> None:
        used = self._spending.count_writes(account, now - window)
        if used >= allowed:
            must_expire = min(used, used - allowed + _WRITES_WORTH_WAKING_FOR)
            free_at = self._spending.nth_write(account, now - window, must_expire) + window
            raise TryLater("the budget of writes to GitHub is used up", (free_at - now).total_seconds())


def _check_allowance(allowance: Allowance, priority: Priority, now: datetime) -> None:
    if paused_until := _ahead(allowance.paused_until, now):
        raise TryLater("GitHub's rate limit is used up", (paused_until - now).total_seconds())
    resets_at = _ahead(allowance.resets_at, now)
    if resets_at is None or allowance.limit is None or allowance.remaining is None:
        return
    if allowance.limit - allowance.remaining >= allowance.limit * _SHARE_OF_REQUESTS[priority]:
        raise TryLater("the budget of requests to GitHub is used up", (resets_at - now).total_seconds() + 1)


def _ahead(moment: datetime | None, now: datetime) -> datetime | None:
    return moment if moment and moment > now else None
