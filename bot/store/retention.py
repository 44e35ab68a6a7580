"""What is deleted when. Nothing goes that an open pull request rests on, or that is still in force."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Table, and_, bindparam, delete, func, select, tuple_, union

from bot.store import ci_tables, excuses, marks, merges
from bot.store.artifacts import run_artifacts
from bot.store.backends import backend_runs
from bot.store.commands import commands
from bot.store.copying import all_tables
from bot.store.database import Database
from bot.store.deliveries import deliveries, unhandled
from bot.store.facts import facts
from bot.store.failures import failed_work
from bot.store.pulls import pulls
from bot.store.recent_writes import recent_writes
from bot.store.reports import publications, reports
from bot.store.repositories import repositories
from bot.store.shadow import withheld_writes
from bot.store.trunk import syncs

# GitHub redelivers for three days.
_DELIVERY_IDS_KEPT = timedelta(days=7)
# Few enough that a webhook never waits long behind the deletion.
_ROWS_AT_ONCE = 1000

Rule = tuple[Table, ColumnElement[bool]]


def prune(db: Database, now: datetime, days: int) -> Iterator[int]:
    """Deletes in short transactions, and yields how many rows each took."""
    for table, expired in rules(now, days):
        key = table.primary_key.columns
        while True:
            # Found outside the transaction, since that is the slow part.
            with db.read() as connection:
                found = connection.execute(select(*key).where(expired).limit(_ROWS_AT_ONCE)).all()
            if found:
                with db.repeatable(), db.write() as connection:
                    same_key = [column == bindparam(f"key_{column.name}") for column in key]
                    rows = [{f"key_{name}": value for name, value in row._asdict().items()} for row in found]
                    connection.execute(delete(table).where(*same_key), rows)
                yield len(found)
            if len(found) < _ROWS_AT_ONCE:
                break


def rules(now: datetime, days: int) -> list[Rule]:
    cutoff = now - timedelta(days=days)
    return [
        (deliveries, deliveries.c.received_at < now - _DELIVERY_IDS_KEPT),
        (recent_writes, recent_writes.c.written_at < now - timedelta(hours=1)),
        (unhandled, unhandled.c.received_at < cutoff),
        (failed_work, failed_work.c.failed_at < cutoff),
        (withheld_writes, withheld_writes.c.withheld_at < cutoff),
        (commands, commands.c.written_at < cutoff),
        (marks.flaky_marks, marks.flaky_marks.c.expires_at < cutoff),
        (excuses.flakes, excuses.flakes.c.at < cutoff),
        (excuses.excused_causes, excuses.excused_causes.c.merged_at < cutoff),
        *_about_commits(cutoff),
        *_about_closed_pulls(cutoff),
        *_declared(cutoff),
    ]


def _declared(cutoff: datetime) -> list[Rule]:
    """A feature's table names the column that dates its rows. A row without that date stays."""
    dated = (table for table in all_tables() if "expires_by" in table.info)
    return [(table, table.c[table.info["expires_by"]] < cutoff) for table in dated]


def _about_commits(cutoff: datetime) -> list[Rule]:
    open_reports = reports.join(
        pulls, and_(reports.c.repo == pulls.c.repo, reports.c.number == pulls.c.number)
    )
    in_use = union(
        select(pulls.c.head_sha).where(pulls.c.is_open),
        select(reports.c.merge_base)
        .select_from(open_reports)
        .where(pulls.c.is_open, reports.c.merge_base.is_not(None)),
        # Read lately, so the bot believes that it has these commits' jobs.
        select(func.substr(syncs.c.subject, 1, 40)).where(syncs.c.synced_at >= cutoff),
    )
    job, cause = ci_tables.jobs.c, ci_tables.causes.c
    any_repo = job.repo.in_(select(repositories.c.name))  # The index of completion starts with it.
    old: list[Rule] = [
        (ci_tables.jobs, any_repo & (job.completed_at < cutoff)),
        (ci_tables.jobs, any_repo & job.completed_at.is_(None) & (job.created_at < cutoff)),
        (ci_tables.runs, ci_tables.runs.c.updated_at < cutoff),
        (ci_tables.checks, ci_tables.checks.c.seen_at < cutoff),
        (marks.retries, marks.retries.c.asked_at < cutoff),
        (run_artifacts, run_artifacts.c.fetched_at < cutoff),
        (backend_runs, backend_runs.c.asked_at < cutoff),
    ]
    its_job = select(job.id).where(job.repo == cause.repo, job.id == cause.job_id)
    text = ci_tables.cause_texts.c
    its_sighting = select(cause.job_id).where(cause.repo == text.repo, cause.signature == text.signature)
    return [
        (syncs, syncs.c.synced_at < cutoff),
        *((table, expired & table.c.sha.not_in(in_use)) for table, expired in old),
        (ci_tables.causes, (cause.seen_at < cutoff) & ~its_job.exists()),
        (ci_tables.cause_texts, ~its_sighting.exists()),
    ]


def _about_closed_pulls(cutoff: datetime) -> list[Rule]:
    long_closed = ~pulls.c.is_open & (pulls.c.updated_at < cutoff)
    numbers = select(pulls.c.repo, pulls.c.number).where(long_closed)
    tables = (facts, reports, publications, merges.merges, merges.head_sightings, merges.rebases)
    return [
        *((table, tuple_(table.c.repo, table.c.number).in_(numbers)) for table in tables),
        (pulls, long_closed),
    ]
