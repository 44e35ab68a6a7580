"""Routes for reviewing the configuration files that the other areas read."""

from functools import partial

from bot.features.area import Area, On
from bot.github.events import PULL_REQUEST
from bot.model.events import PullEvent
from bot.model.work import Priority
from bot.tasks.config_review import Files, config_notices, publish_config_check
from bot.tasks.context import Context, StatusHooks
from bot.tasks.task import task


def area_for(files: Files) -> Area:
    @task(lock="configuration/{number}")
    def review_configuration(ctx: Context, *, number: int) -> None:
        publish_config_check(ctx, ctx.known_pull(number), files)

    @task(lock="sweep/configuration", priority=Priority.SWEEP)
    def sweep_configuration(ctx: Context) -> None:
        for pull in ctx.known_pulls.open():
            if ctx.is_active(pull):
                publish_config_check(ctx, pull, files)

    def hear_pull(ctx: Context, event: PullEvent) -> None:
        if event.action in ("opened", "reopened", "synchronize"):
            ctx.enqueue(review_configuration.work(ctx.repo, number=event.pull.number))

    return Area(
        events=(On(PULL_REQUEST, hear_pull),),
        tasks=(review_configuration,),
        sweeps=(sweep_configuration,),
        status=StatusHooks(notices=(partial(config_notices, files=files),)),
    )
