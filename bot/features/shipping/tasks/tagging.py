"""`rc`: tags the branch's tip as the next candidate."""

from packaging.version import Version

from bot.comments.text import code, marker
from bot.features.shipping import comments
from bot.features.shipping.model import WORKFLOW_LOGIN, Answer
from bot.features.shipping.policy import next_candidate
from bot.features.shipping.tasks.shipment import Shipment
from bot.model.errors import Refusal
from bot.policy.releases.versions import in_release_order
from bot.tasks.facts import Fact

_BEGUN = Fact("candidate of an order", str)


def tag_candidate(shipment: Shipment) -> Answer:
    order, tags = shipment.order, shipment.refs.tags
    if shipment.final:
        raise Refusal(comments.already_published(shipment.final, shipment.version, shipment.bot))
    shipment.require_open_tracker()
    tip, candidates = shipment.release.tip, shipment.candidates
    if (begun := _BEGUN.get(shipment.ctx, shipment.issue.number, order.key)) and begun in candidates:
        # An earlier try of this order made its tag, and the branch may have moved since.
        tip, candidates = tags[begun], candidates[: candidates.index(begun) + 1]
    holds = shipment.holds_at(tip)
    if is_tagged := bool(candidates) and tags[candidates[-1]] == tip:
        *candidates, tag = candidates
    else:
        tag = next_candidate(shipment.version, candidates)
    previous = candidates[-1] if candidates else _previous_release(shipment)
    if not is_tagged:
        if previous and tags[previous] == tip:
            raise Refusal(
                f"{code(order.branch)} has nothing new since {code(previous)}, so nothing was tagged."
            )
        if not all(hold.waiver for hold in holds):
            return Answer(comments.held(code(f"v{order.version}"), holds, shipment.bot), succeeded=False)
        if not order.dry_run:
            _BEGUN.put(shipment.ctx, shipment.issue.number, order.key, tag)
            shipment.tag(tag, tip)
    changes = shipment.commits(tip, tags[previous] if previous else shipment.refs.trunk)
    since = code(previous) if previous else "the cut"
    said = comments.candidate(tag, tip, since, changes, holds, dry_run=order.dry_run and not is_tagged)
    if is_tagged and _was_told(shipment, tag):
        return Answer(f"the branch has not moved, so there is no new candidate. {said}")
    shipment.announce(tag, said)
    return Answer(said + (f"\n\n{comments.NO_WORKFLOWS}" if starts_no_workflows(shipment) else ""))


def _was_told(shipment: Shipment, tag: str) -> bool:
    """False if this very order made the tag, and crashed before it could say so."""
    earlier = shipment.ctx.github.issues.comments(shipment.issue.number)
    told = (one for one in earlier if f"{code(tag)} is tagged at" in one.body)
    return any(not one.body.startswith(marker(shipment.order.key)) for one in told)


def starts_no_workflows(shipment: Shipment) -> bool:
    return shipment.ctx.github.login == WORKFLOW_LOGIN


def _previous_release(shipment: Shipment) -> str | None:
    finals = [tag for tag in in_release_order(shipment.refs.tags) if not Version(tag).is_prerelease]
    return next((tag for tag in reversed(finals) if Version(tag) < shipment.version), None)
