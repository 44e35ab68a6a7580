"""`publish`: tags the last candidate's commit, drafts the GitHub Release, and closes the tracker.

The tag is the point of no return. Once it exists, asking again only finishes the other steps.
"""

from bot.comments.releases.notes import DID_NOT_FIT, UNSORTED, fitted_notes
from bot.comments.text import code, link, text
from bot.features.shipping import comments
from bot.features.shipping.model import Answer
from bot.features.shipping.tasks.shipment import Shipment
from bot.features.shipping.tasks.tagging import starts_no_workflows
from bot.github.releases import NOTES_LIMIT, draft_release, find_release
from bot.model.errors import Refusal
from bot.tasks.releases.notes import notes_on_github


def publish(shipment: Shipment) -> Answer:
    ctx, order, issue = shipment.ctx, shipment.order, shipment.issue
    candidate = _candidate(shipment)
    sha, tag = shipment.refs.tags[candidate], shipment.final or f"v{order.version}"
    holds, left_out = shipment.holds_on_publishing(candidate), shipment.commits(shipment.release.tip, sha)
    if not shipment.final:
        shipment.require_open_tracker()
        if shipment.commits(sha, shipment.refs.tip):  # It holds what a forced push has taken off the branch.
            raise Refusal(
                f"{code(candidate)} is not on {code(order.branch)}, so nothing was tagged. "
                f"{code(f'@{shipment.bot} release rc')} tags a new candidate."
            )
        if not all(hold.waiver for hold in holds):
            return Answer(comments.held(code(candidate), holds, shipment.bot, left_out), succeeded=False)
        if not order.dry_run:
            shipment.tag(tag, sha)
    to_do = _draft(shipment, tag, candidate)
    to_do += [comments.NO_WORKFLOWS] if starts_no_workflows(shipment) else []
    to_do += [text(item) for item in ctx.config.release.after_publishing]
    said = comments.publication(tag, candidate, sha, left_out, holds, to_do, dry_run=not shipment.final)
    closed = "would be" if order.dry_run and issue.is_open else "is"
    duplicates = "".join(f", like its duplicate #{one.number}" for one in shipment.duplicates)
    advice = comments.patch_advice(shipment.version, shipment.bot)
    said += f"\n\nThe tracker {closed} closed{duplicates}. {advice}"
    shipment.announce(tag, said)
    # Duplicates go first: one that outlasted the tracker would take its place, and say that it can ship.
    for one in (*shipment.duplicates, issue):
        if one.is_open and not order.dry_run:
            ctx.github.issues.update(one.number, state="closed")
    return Answer(said)


def _candidate(shipment: Shipment) -> str:
    """The last one, or the one that an earlier try has published."""
    tags, final = shipment.refs.tags, shipment.final
    fitting = [tag for tag in shipment.candidates if not final or tags[tag] == tags[final]]
    if fitting:
        return fitting[-1]
    if final:
        raise Refusal(
            f"{code(final)} exists at {tags[final]}, which is no candidate, and a tag is never moved."
        )
    raise Refusal(
        f"{shipment.order.version} has no candidate yet. {code(f'@{shipment.bot} release rc')} tags one."
    )


def _draft(shipment: Shipment, tag: str, candidate: str) -> list[str]:
    """Drafts the release unless it exists, since someone may have edited it. Returns what it leaves to do."""
    ctx = shipment.ctx
    release = find_release(ctx.github.api, tag)
    if release is None:
        notes, since = notes_on_github(ctx, candidate, None)
        body = fitted_notes(notes, tag, since, NOTES_LIMIT)
        if not shipment.order.dry_run:
            draft_release(ctx.github.api, tag, shipment.refs.tags[candidate], body)
    elif release.draft:
        body = release.body or ""
    else:
        return []
    to_do = ["Sort the unlabelled changes in the notes."] if UNSORTED in body else []
    if DID_NOT_FIT in body:
        to_do.append(
            f"Shorten the notes, which do not fit. {code(f'lamplighter release notes {tag}')} has them whole."
        )
    # A draft's own address stops working once it is published, and the list shows drafts first.
    listed = f"{ctx.repository.html_url}/releases"
    return [*to_do, f"Read {link('the draft release', listed)}, and publish it."]
