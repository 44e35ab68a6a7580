"""Carries out an order. Each step looks at what exists and makes only the rest, so it is safe to repeat."""

from collections.abc import Callable

from bot.comments.replies import addressed
from bot.comments.text import text
from bot.features.shipping.model import Answer, Order, Step
from bot.features.shipping.tasks.cutting import cut
from bot.features.shipping.tasks.publishing import publish
from bot.features.shipping.tasks.records import change_phase, say_if_ready, waive
from bot.features.shipping.tasks.shipment import Shipment
from bot.features.shipping.tasks.tagging import tag_candidate
from bot.github.errors import GitHubError, NotInstalled
from bot.model.errors import InputError, Refusal
from bot.model.work import Priority
from bot.tasks.context import Context
from bot.tasks.releases.refresh import refresh_release
from bot.tasks.task import task

_STEPS: dict[Step, Callable[[Shipment], Answer]] = {
    "cut": cut,
    "ready": say_if_ready,
    "waive": waive,
    "phase": change_phase,
    "rc": tag_candidate,
    "publish": publish,
}


def carry_out(ctx: Context, order: Order) -> Answer:
    """The caller has checked who gave the order."""
    return _STEPS[order.step](Shipment(ctx, order))


@task(lock="release/{branch}", priority=Priority.COMMAND)
def run_release_step(ctx: Context, *, number: int, branch: str, order: Order) -> None:
    try:
        answer = carry_out(ctx, order)
    except NotInstalled:
        raise
    except Refusal as refusal:
        answer = Answer(str(refusal))
    except InputError as error:
        answer = Answer(f"{text(str(error), 600)}.")
    except GitHubError as error:
        answer = Answer(f"I stopped part of the way: {text(str(error), 600)}\n\nAsk again to finish it.")
    if not answer.is_posted:
        heading = "dry run: " if order.dry_run else ""
        start = "\n\n" if answer.text.startswith(("#", "-")) else ""
        ctx.reply(number, order.key, addressed(order.by, heading + start + answer.text))
    if not order.dry_run:
        ctx.enqueue(refresh_release.work(ctx.repo, branch=branch))
