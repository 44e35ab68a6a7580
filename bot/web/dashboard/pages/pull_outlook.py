"""What `merge` would say of a pull request, as the list and its own page show it."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from bot.comments.text import text
from bot.features.outlook.model import Head, MergeState
from bot.features.outlook.policy import shown_state
from bot.features.outlook.store import Outlooks
from bot.model.merging import Merge
from bot.store.catalog import Catalog, Search
from bot.store.merges import Merges
from bot.tasks.context import Services
from bot.web.dashboard.view import View


class OutlookView(View):
    state: MergeState
    """`unchecked` until the head commit has been looked at, and in place of a `ready` that is in doubt."""
    refusal: str | None = None
    """Why `merge` would not even wait. Markdown, as is `waits_for`."""
    waits_for: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()
    merge_is_on: bool | None = None
    """If not, it goes by CI, any writer's approval, and GitHub's own verdict."""
    checked_at: datetime | None = None
    in_doubt: bool = False
    """Something has happened since, and the bot will look again."""


def merge_states(bot: Services, repo: str, search: Search) -> dict[int, MergeState]:
    """Of the open pull requests that `search` finds, the most recently updated first."""
    summaries, now = Outlooks(bot.db, repo).summaries(), bot.clock()
    heads = Catalog(bot.db).open_heads(repo, search)
    merging = _waiting_merges(bot, repo)
    return {
        head.number: MergeState.MERGING
        if head.number in merging
        else shown_state(summaries.get(head.number), head, now)
        for head in heads
    }


def outlook_views(bot: Services, repo: str, heads: Sequence[Head]) -> dict[int, OutlookView]:
    store, numbers, views = Outlooks(bot.db, repo), [head.number for head in heads], {}
    summaries, outlooks = store.summaries(numbers), store.of(numbers)
    merging = _waiting_merges(bot, repo)
    for head in heads:
        summary, outlook = summaries.get(head.number), outlooks.get(head.number)
        state = shown_state(summary, head, bot.clock())
        if merge := merging.get(head.number):
            waits_for = tuple(text(one, 2000) for one in merge.waits_for)
            views[head.number] = OutlookView(state=MergeState.MERGING, waits_for=waits_for, merge_is_on=True)
        # Only what was said of this very state, or the reasons would be those of an earlier commit.
        elif summary and outlook and outlook.answer.state is state:
            views[head.number] = OutlookView(
                **asdict(outlook.answer),
                merge_is_on=outlook.merge_is_on,
                checked_at=summary.checked_at,
                in_doubt=summary.in_doubt,
            )
        else:
            views[head.number] = OutlookView(state=state)
    return views


def _waiting_merges(bot: Services, repo: str) -> dict[int, Merge]:
    return {one.merge.number: one.merge for one in Merges(bot.db, repo).waiting() if not one.withdrawn_by}
