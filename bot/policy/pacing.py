"""How long an edit of the status comment waits while CI is running."""

from datetime import datetime

from bot.model.verdicts import Published

# Seconds since the last write, by how many edits of that kind this round of CI has had. With the first
# write and the last, which never wait, a round costs at most twelve.
_NEWS_GAPS = (0, 0, 15, 60, 240, 900, 1800)
_COUNT_GAPS = (120, 900, 2700)


def wait_before_edit(published: Published, *, is_news: bool, now: datetime) -> float | None:
    """None once the round has no edit of that kind left. News is more than a change in the counts."""
    gaps, spent = (_NEWS_GAPS, published.news_edits) if is_news else (_COUNT_GAPS, published.count_edits)
    if published.written_at is None:
        return 0
    if spent >= len(gaps):
        return None
    return max(0, gaps[spent] - (now - published.written_at).total_seconds())
