"""What flakes cost, and how often an excuse was wrong."""

from datetime import date, datetime
from functools import partial
from typing import Literal

from bot.features.flakes.store import FlakyTests
from bot.store.excuses import TrackRecord
from bot.store.flake_costs import CauseCost, FlakeCosts, Order
from bot.store.marks import FlakyMarks
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.paging import PageNumber, Paging, paged
from bot.web.dashboard.period import Days, Period
from bot.web.dashboard.stored_config import stored_config
from bot.web.dashboard.view import View

_PAGE_SIZE = 30
# A smaller difference between the halves of a period is as likely chance as a trend.
_TREND_RATIO = 1.5
_TREND_FAILURES = 3

Trend = Literal["rising", "steady", "falling"]


class FlakeRow(View):
    signature: str
    text: str
    job_name: str
    html_url: str | None
    """With `job_name`, of the latest job that failed this way."""
    failures: int
    pulls: int
    minutes: float
    """How long the failed jobs ran."""
    last_seen: datetime
    daily: list[int]
    """Failures on each day of the period, oldest first."""
    trend: Trend
    """The later half of the period against the earlier."""


class WrongExcuseRow(View):
    number: int
    signature: str
    text: str
    verdict: str
    merged_at: datetime
    broke_trunk_at: str
    """The commit from which trunk kept failing this way."""


class MarkRow(View):
    signature: str
    text: str
    by: str
    reason: str
    expires_at: datetime
    url: str | None


class FlakyTestRow(View):
    test: str
    number: int
    url: str
    """With `number`, its issue."""
    since: datetime
    in_quarantine: bool


class FlakesPage(View):
    days: int
    first_day: date
    order: Order
    causes: int
    failures: int
    pulls: int
    minutes: float
    daily: list[int]
    flakes: list[FlakeRow]
    paging: Paging
    excused: int
    """Causes that were excused on pull requests merged in the period."""
    wrongly_excused: list[WrongExcuseRow]
    """Those of them that then broke trunk."""
    wrongly_excused_rate: float | None
    """From 0 to 1. Null if nothing was excused."""
    marks: list[MarkRow]
    """Causes that someone has declared flaky."""
    tests: list[FlakyTestRow]
    """Those with an open issue, the newest first."""


def flakes(
    bot: Bot,
    repo: Repo,
    days: Days = 30,
    order: Order = "pulls",
    page: PageNumber = 1,
) -> FlakesPage:
    """Flaky causes, ranked by the pull requests or CI minutes they cost, and the wrongly-excused rate."""
    now = bot.clock()
    period = Period.ending(now, days)
    since = period.start
    costs = FlakeCosts(bot.db, repo.name, since)
    totals, by_day = costs.totals(), costs.failures_by_day()
    ranked, paging = paged(partial(costs.costliest, order), page, _PAGE_SIZE)
    by_cause = costs.failures_by_cause_and_day([cost.signature for cost in ranked])
    excused = TrackRecord(bot.db, repo.name).excused_since(since)
    wrong = [WrongExcuseRow.model_validate(one) for one in excused if one.broke_trunk_at]
    is_on = stored_config(bot.db, repo.name).flakes.enabled
    tests = FlakyTests(bot.db, repo.name).all(only_open=True).values() if is_on else ()
    return FlakesPage(
        days=days,
        first_day=period.days[0],
        order=order,
        causes=totals.causes,
        failures=totals.failures,
        pulls=totals.pulls,
        minutes=totals.seconds / 60,
        daily=[by_day.get(day, 0) for day in period.days],
        flakes=[
            _row(cost, [by_cause.get((cost.signature, day), 0) for day in period.days]) for cost in ranked
        ],
        paging=paging,
        excused=len(excused),
        wrongly_excused=wrong,
        wrongly_excused_rate=len(wrong) / len(excused) if excused else None,
        marks=[MarkRow.model_validate(one.mark) for one in FlakyMarks(bot.db, repo.name).active(now)],
        tests=[FlakyTestRow.model_validate(one) for one in tests],
    )


def _row(cost: CauseCost, daily: list[int]) -> FlakeRow:
    return FlakeRow(
        signature=cost.signature,
        text=cost.text,
        job_name=cost.job_name,
        html_url=cost.html_url,
        failures=cost.failures,
        pulls=cost.pulls,
        minutes=cost.seconds / 60,
        last_seen=cost.last_seen,
        daily=daily,
        trend=_trend(daily),
    )


def _trend(daily: list[int]) -> Trend:
    half = len(daily) // 2
    earlier, later = sum(daily[:half]), sum(daily[-half:])
    if abs(later - earlier) < _TREND_FAILURES or max(earlier, later) < _TREND_RATIO * min(earlier, later):
        return "steady"
    return "rising" if later > earlier else "falling"
