"""`/healthz`, `/readyz` and `/metrics`."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from bot.tasks.context import Services


def health_router(services: Services) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    registry = CollectorRegistry()
    Gauge("lamplighter_queued_work", "Work that is waiting or running.", registry=registry).set_function(
        services.queue.size
    )

    @router.get("/healthz")
    def alive() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    def ready(response: Response) -> dict[str, str]:
        try:
            services.queue.size()
        except SQLAlchemyError:
            response.status_code = 503
            return {"status": "the database does not answer"}
        return {"status": "ok"}

    @router.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return router
