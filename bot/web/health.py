"""`/healthz`, `/readyz` and `/metrics`."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bot.features.incidents.model import Kind
from bot.features.incidents.store import count_incidents
from bot.metrics import REGISTRY
from bot.store.database import DatabaseUnavailable
from bot.store.deliveries import Deliveries
from bot.store.failures import Failures
from bot.store.schedule import Schedule
from bot.tasks.context import Services


def health_router(services: Services) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    async def alive() -> Response:
        """Fails only for what a restart would mend."""
        return _answer(_worker_fault(services))

    @router.api_route("/readyz", methods=["GET", "HEAD"])
    def ready() -> Response:
        """Whether a delivery would be stored. While GitHub is down, it still should be."""
        return _answer(_worker_fault(services) or _storage_fault(services))

    @router.get("/metrics")
    def metrics() -> Response:
        text = generate_latest(REGISTRY) + generate_latest(_StoredState(services))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    return router


def _answer(fault: str | None) -> Response:
    return JSONResponse({"status": fault or "ok"}, 503 if fault else 200, {"Cache-Control": "no-store"})


def _worker_fault(services: Services) -> str | None:
    return "a worker thread has died" if services.queue.lost_workers() else None


def _storage_fault(services: Services) -> str | None:
    try:
        # A full disk or a read-only replica would still answer a read.
        with services.db.repeatable():
            Schedule(services.db).note("readiness", services.clock())
    except DatabaseUnavailable:
        return "the database takes no writes"
    return None


class _StoredState(Collector):
    """What the database holds, so every replica reports the same."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        try:
            gauges = [*self._work(), *self._budget(), *self._incidents()]
        except DatabaseUnavailable:
            gauges = []
        yield _gauge("database_up", "Whether the database answers.", bool(gauges))
        yield from gauges

    def _work(self) -> Iterator[Metric]:
        services = self._services
        now = services.clock()
        queue = services.queue.summary()
        delay = max(0, (now - (queue.soonest_due_at or now)).total_seconds())
        yield _gauge("queued_work", "Work that is waiting or running.", queue.queued)
        yield _gauge("running_work", "Work that is running.", queue.running)
        yield _gauge("queue_delay_seconds", "The longest that due work has been waiting.", delay)
        yield _gauge("failed_work", "Work that gave up and was not retried.", Failures(services.db).count())
        yield _gauge("unhandled_deliveries", "Stored, not yet handled.", Deliveries(services.db).unhandled())

    def _budget(self) -> Iterator[Metric]:
        budget = self._services.github.budget
        remaining = _per_account("github_requests_remaining", "What is left of the hourly rate limit.")
        writes = _per_account("github_writes_last_hour", "Requests that created or changed content.")
        paused = _per_account("github_paused", "Whether GitHub has asked the bot to wait.")
        for standing in budget.standings() if budget else ():
            if standing.remaining is not None:
                remaining.add_metric([standing.account], standing.remaining)
            writes.add_metric([standing.account], standing.writes_last_hour)
            paused.add_metric([standing.account], standing.paused_until is not None)
        yield from (remaining, writes, paused)

    def _incidents(self) -> Iterator[Metric]:
        counts = count_incidents(self._services.db)
        gauge = GaugeMetricFamily("lamplighter_incidents", "Incidents on record.", labels=["kind", "state"])
        for kind in Kind:
            gauge.add_metric([kind, "open"], counts.get((kind, False), 0))
            gauge.add_metric([kind, "ended"], counts.get((kind, True), 0))
        yield gauge


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"lamplighter_{name}", meaning, value)


def _per_account(name: str, meaning: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"lamplighter_{name}", meaning, labels=["account"])
