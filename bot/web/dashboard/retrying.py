"""The one thing that the dashboard changes: an operator retries work that gave up."""

import structlog
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.store.failures import Failures
from bot.tasks.failures import retry_failed
from bot.web.dashboard.access import OperatorsBot
from bot.web.dashboard.forms import OperatorsForm
from bot.web.dashboard.rendering import root_of

log = structlog.get_logger()

router = APIRouter(include_in_schema=False)


@router.post("/operations/retry")
def retry(request: Request, bot: OperatorsBot, form: OperatorsForm) -> Response:
    wanted = form.get("id")
    if not wanted:
        raise HTTPException(400, "The form does not say which work to retry: “id” is missing.")
    ids = [one.work.id for one in Failures(bot.db).newest() if wanted in ("all", one.work.id)]
    retried = retry_failed(bot.db, bot.queue, ids)
    log.info("work_retried", by="dashboard", ids=[one.work.id for one in retried])
    return RedirectResponse(f"{root_of(request)}/operations?retried={len(retried)}#failed", 303)
