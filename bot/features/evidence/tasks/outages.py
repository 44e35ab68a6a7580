"""Notices outages, and keeps what is stored of them in step with the results that come in."""

from collections.abc import Sequence

from bot.features.evidence.model import Hit, Outage, began
from bot.features.evidence.policy.outages import FORGOTTEN_AFTER, current, reviewed
from bot.features.evidence.store import Hits, RecentResults
from bot.store.trunk import TrunkCommits
from bot.tasks.context import Context
from bot.tasks.triage.status import refresh_status
from bot.tasks.triage.upkeep import digest_trunk_commit, refresh_active_pulls


def outages(ctx: Context) -> list[Outage]:
    """Those going on now. It takes no request, and needs no configuration."""
    return current(Hits(ctx.db, ctx.repo).unsettled())


def note_hits(ctx: Context, hits: Sequence[Hit]) -> bool:
    """Whether any was new."""
    store = Hits(ctx.db, ctx.repo)
    known = {hit.job.id for hit in store.of([hit.job.id for hit in hits])} if hits else set()
    if new := [hit for hit in hits if hit.job.id not in known]:
        store.add(new, ctx.now())
        review_hits(ctx)
    return bool(new)


def review_hits(ctx: Context) -> None:
    """Tells whoever is concerned when an outage begins or ends."""
    store, now = Hits(ctx.db, ctx.repo), ctx.now()
    if not (lasting := [hit for hit in store.unsettled() if hit.over_at is None]):
        return
    since, families = min(began(hit.job) for hit in lasting), {hit.job.family for hit in lasting}
    results = RecentResults(ctx.db, ctx.repo).started_since(since, families)
    before = {hit.job.id: hit for hit in (*store.recent(now - FORGOTTEN_AFTER), *lasting)}
    changed = [hit for hit in reviewed(list(before.values()), results, now) if hit != before[hit.job.id]]
    in_outages = [hit for hit in changed if hit.outage]
    with ctx.db.write():
        for hit in changed:
            # A pull request asks for its own reruns. Those on trunk are still to be seen to.
            left_to_do = hit.over_at is None or (hit.outage is not None and hit.job.pull is None)
            store.save(hit, now, settled=not left_to_do)
        for number in {hit.job.pull for hit in in_outages if hit.job.pull}:
            ctx.enqueue(refresh_status.work(ctx.repo, number=number))
        for tip in TrunkCommits(ctx.db, ctx.repo).latest(1) if in_outages else ():
            ctx.enqueue(digest_trunk_commit.work(ctx.repo, sha=tip.sha))
        if any(hit.over_at for hit in in_outages):
            refresh_active_pulls(ctx)  # Their experiments may have waited for this.
