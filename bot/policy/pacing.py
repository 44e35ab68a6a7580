"""How long an edit of the status comment waits while CI is running."""

from datetime import datetime

from bot.model.verdicts import Published, Report, State, Verdict

# Seconds since the last write, by how many edits of that kind this round of CI has had. With the first
# write and the last, which never wait, a round costs at most twelve.
_NEWS_GAPS = (0, 0, 15, 60, 240, 900, 1800)
_COUNT_GAPS = (120, 900, 2700)
_EDITS = len(_NEWS_GAPS) + len(_COUNT_GAPS)
# However much people did before CI began, its first failures show.
_NEWS_RESERVED = 3
# In a busy hour, what is left is kept for final results. The start of CI and its first failure still show.
_BUSY = 0.5
_NEWS_WHEN_BUSY = 2
_BUSY_GAP = 300
_NO_CLAIM = (Verdict.PASSED, Verdict.SUPERSEDED, Verdict.AWAITING_APPROVAL)


def wait_before_edit(
    published: Published, *, is_news: bool, writes_used: float, now: datetime
) -> float | None:
    """None if the edit is to be skipped. News is more than a change in the counts.

    `writes_used` is the share of GitHub's hourly allowance that is spent.
    """
    gaps, spent = (_NEWS_GAPS, published.news_edits) if is_news else (_COUNT_GAPS, published.count_edits)
    if published.written_at is None:
        return 0
    if not (_has_news_left(published) if is_news else has_spare_edit(published)):
        return None
    if writes_used > _BUSY and not (is_news and spent < _NEWS_WHEN_BUSY):
        return _BUSY_GAP if is_news else None
    return max(0, gaps[spent] - (now - published.written_at).total_seconds())


def has_spare_edit(published: Published) -> bool:
    """Notices take the edits that the counts would have had, and so never those kept for failures."""
    return published.count_edits + published.other_edits < len(_COUNT_GAPS)


def _has_news_left(published: Published) -> bool:
    others = min(published.count_edits + published.other_edits, _EDITS - _NEWS_RESERVED)
    return published.news_edits < min(len(_NEWS_GAPS), _EDITS - others)


def claims(report: Report) -> set[object]:
    """What a comment on `report` asserts. Counts are left out: they only ever fall behind."""
    failures = {
        (judged.job.full_name, judged.verdict)
        for judged in report.jobs
        if judged.job.finished and judged.verdict not in _NO_CLAIM
    }
    # A fork's workflows are approved together, and start one by one.
    held = {Verdict.AWAITING_APPROVAL} if report.having(Verdict.AWAITING_APPROVAL) else set()
    standing = {report.state} & {State.NOT_STARTED, State.PASSING}
    notices = {one.claim or one.summary for one in report.notices if one.claim or one.who or one.blocking}
    return {*failures, *held, *standing, *notices, *report.sevs}
