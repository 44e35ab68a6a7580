"""`ready`, and the two steps that only put something on the tracker's record: `waive` and `phase`."""

from bot.comments.releases.verdict import holding, verdict_text
from bot.comments.text import code, listing
from bot.features.shipping import comments
from bot.features.shipping.model import Answer
from bot.features.shipping.policy import holds_named
from bot.features.shipping.tasks.shipment import Shipment
from bot.model.errors import Refusal
from bot.model.readiness import Hold, PhaseChange, Waiver

_MOST_HOLDS = 100
_LONGEST_REASON = 1000


def say_if_ready(shipment: Shipment) -> Answer:
    release = shipment.release
    return Answer(verdict_text(release, _MOST_HOLDS), succeeded=release.verdict != "held")


def waive(shipment: Shipment) -> Answer:
    order = shipment.order
    if not order.names or not order.reason.strip():
        raise Refusal("name what to waive, and why, as in `release waive #123 -m REASON`.")
    shipment.require_open_tracker()
    if shipment.tracker.find(f"waiver:{order.key}"):
        return Answer("That is waived already.", is_posted=True)
    holds, chosen = _waivable(shipment), dict[str, Hold]()
    for name in order.names:
        named = holds_named(name, holds, shipment.ctx.repository.html_url)
        if not named:
            rest = f"\n\n{holding(holds)}" if any(not hold.waiver for hold in holds) else ""
            raise Refusal(f"nothing called {code(name)} holds this release, so I waived nothing.{rest}")
        chosen |= {hold.key: hold for hold in named if not hold.waiver}
    if not chosen:
        return Answer("that is waived already.")
    said = comments.waiver(order.by, order.reason, list(chosen.values()), dry_run=order.dry_run)
    if not order.dry_run:
        waiver = Waiver(tuple(chosen), order.by, order.reason[:_LONGEST_REASON])
        shipment.tracker.record_waiver(waiver, order.key, said)
    return Answer(said, is_posted=not order.dry_run)


def _waivable(shipment: Shipment) -> list[Hold]:
    """What holds the next candidate, and what holds publishing the last."""
    holds = shipment.holds_at(shipment.release.tip)
    if shipment.release.tip and shipment.candidates:
        holds += shipment.holds_on_publishing(shipment.candidates[-1])
    return list({hold.key: hold for hold in holds}.values())


def change_phase(shipment: Shipment) -> Answer:
    ctx, order = shipment.ctx, shipment.order
    phases = ctx.config.release.phases
    if not phases:
        raise Refusal("this repository has no phases. List them under `release.phases` in its configuration.")
    phase = next(
        (name for name in phases if [name.casefold()] == [one.casefold() for one in order.names]), None
    )
    if phase is None:
        raise Refusal(f"name the phase: {listing(map(code, phases), 'or')}.")
    shipment.require_open_tracker()
    change = PhaseChange(phase, order.starts or ctx.now().date(), order.by)
    said = comments.phase_change(change, order.branch, phases[phase], dry_run=order.dry_run)
    if not order.dry_run:
        shipment.tracker.record_phase(change, order.key, said)
    return Answer(said, is_posted=not order.dry_run)
