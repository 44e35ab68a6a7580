"""Loads trunk's history. A busy trunk has too many jobs to read, so only those that bear on a failure are."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, select

from bot.config.flaky_rules import FLAKY_RULES
from bot.model.ci import FAILING, Job, Source, TrunkCommit, not_named
from bot.store.ci import CiHistory
from bot.store.ci_tables import HAS_FAILED, RUN_OF_JOB, jobs, runs
from bot.store.database import Database
from bot.store.excuses import FLAKES_REMEMBERED, flakes
from bot.store.marks import FlakyMarks, HonouredIssues
from bot.store.repositories import Repositories
from bot.store.stored_config import stored_config
from bot.store.trunk_grid import TrunkGrid
from bot.triage import marks
from bot.triage.attempts import with_runs
from bot.triage.history import RUNS_UNTIL_REMOVED, Known, Roster, TrunkHistory
from bot.triage.sightings import Sightings

COMMITS = 200
RECENT_COMMITS = 20
_EARLIER_JOBS = 3000


def trunk_history(
    db: Database, repo: str, now: datetime, *, skip: int = 0, whole: bool = False, also: Collection[str] = ()
) -> TrunkHistory:
    """Every cause that is not fixed, and those of the recent commits, each back to where it began.

    `skip` leaves out that many of the newest commits. With `whole`, the jobs that still fail are also read
    from before their last pass. The families in `also` are read however long ago they last failed.
    """
    commits = TrunkGrid(db, repo).commits(COMMITS, skip)
    return _Loader(db, repo, commits, now).load(whole, also)


def history_of(
    db: Database, repo: str, now: datetime, families: Collection[str], shas: Collection[str]
) -> TrunkHistory:
    """Of a few families on some of trunk's commits, however long ago their causes were fixed."""
    return _Loader(db, repo, TrunkGrid(db, repo).commits(COMMITS, 0), now).load_only(families, shas)


class _Loader:
    def __init__(self, db: Database, repo: str, commits: Sequence[TrunkCommit], now: datetime) -> None:
        """`commits` are newest first."""
        self._db = db
        self._repo = repo
        self._store = CiHistory(db, repo)
        self._shas = [commit.sha for commit in commits]
        self._jobs: dict[tuple[Source, int], Job] = {}
        self._ignored = stored_config(db, repo).status.ignore
        self._whole_runs: set[Roster] = set()
        self._known = _known(db, repo, commits, now, self._whole_runs)

    def load(self, whole: bool, also: Collection[str]) -> TrunkHistory:
        recent, earlier = self._shas[:RECENT_COMMITS], self._shas[RECENT_COMMITS:]
        failed = self._store.failed_families_on_trunk(recent)
        # Where a rerun has passed, the commits around have nothing to add.
        failing = {job.family for job, _ in Sightings(failed).last_failures()}
        # These may be a nightly's, with no result on the recent commits.
        dormant = self._families(earlier, HAS_FAILED) - failing
        # The newest commits rule out nearly all of them.
        for shas in (recent[:2], recent[2:]):
            if dormant:
                dormant -= self._families(shas, (jobs.c.conclusion == "success") & jobs.c.family.in_(dormant))
        self._add([job for job in failed if job.family in failing])
        self._add(self._store.trunk_jobs(recent, failing, with_failed=False))
        self._add_earlier(earlier, whole)
        self._add(failed)
        self._add(self._store.trunk_jobs(self._shas, {*dormant, *also}))
        ended = self._ended_runs()
        self._add_failed_starts(ended)
        history = self._history()
        return self._history() if self._add_heirs(history, ended) else history

    def load_only(self, families: Collection[str], shas: Collection[str]) -> TrunkHistory:
        self._add(self._store.trunk_jobs(shas, families))
        return self._history()

    def _add_earlier(self, earlier: list[str], whole: bool) -> None:
        """Follows each family whose oldest result is a failure back to a pass."""
        spans = self._failures_at_the_ends(self._jobs.values())
        throughout = {family for family, (_, newest) in spans.items() if whole and newest}
        families, read = throughout | {family for family, (oldest, _) in spans.items() if oldest}, 0
        for start in range(0, len(earlier), RECENT_COMMITS):
            if not families or read > _EARLIER_JOBS:
                break
            found = self._store.trunk_jobs(earlier[start:][:RECENT_COMMITS], families)
            read += self._add(found)
            spoilt = {(job.sha, job.family) for job in found if not job.succeeded}
            families -= {job.family for job in found if (job.sha, job.family) not in spoilt} - throughout

    def _failures_at_the_ends(self, found: Iterable[Job]) -> dict[str, tuple[bool, bool]]:
        """For each family, whether it failed on the oldest commit where it has a result, and the newest."""
        age = {sha: at for at, sha in enumerate(self._shas)}
        failed: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for job in (job for job in found if job.succeeded or job.failed):
            by_age = failed[job.family]
            by_age[age[job.sha]] = job.failed or by_age.get(age[job.sha], False)
        return {family: (by_age[max(by_age)], by_age[min(by_age)]) for family, by_age in failed.items()}

    def _add_heirs(self, history: TrunkHistory, ended: dict[Roster, str | None]) -> bool:
        """Where a failing job is missing from its workflow's later runs, reads what these have instead."""
        present = {(job.sha, job.family) for job in self._jobs.values()}
        wanted: set[Roster] = set()
        for breakage in (one for one in history.breakages if not one.fixed_by):
            for job in {job.family: job for job in breakage.failures}.values():
                later = reversed(self._shas[: self._shas.index(job.sha)])
                lacking = [
                    run
                    for sha in later
                    if (run := (sha, job.workflow, job.event)) in ended and (sha, job.family) not in present
                ]
                if lacking and job.family in breakage.failing_families:
                    ends = {*lacking[:RUNS_UNTIL_REMOVED], *lacking[-RUNS_UNTIL_REMOVED:]}
                    wanted |= {(job.sha, job.workflow, job.event), *ends}
        self._add_whole(wanted)
        return bool(wanted)

    def _add_failed_starts(self, ended: dict[Roster, str | None]) -> None:
        """A run that failed with no job has a stand-in, which the runs before and after it answer."""
        failed = {run for run, conclusion in ended.items() if conclusion in FAILING}
        query = select(jobs.c.sha, jobs.c.workflow).where(*self._on({sha for sha, _, _ in failed}))
        with self._db.read() as connection:
            explained = set(map(tuple, connection.execute(query.where(HAS_FAILED))))
        for sha, workflow, event in (run for run in failed if run[:2] not in explained):
            order = [(other, workflow, event) for other in self._shas if (other, workflow, event) in ended]
            at = order.index((sha, workflow, event))
            self._add_whole(set(order[max(0, at - 1) : at + 2]))

    def _add_whole(self, wanted: set[Roster]) -> None:
        by_commit = defaultdict(set)
        for sha, workflow, event in wanted - self._whole_runs:
            by_commit[sha].add((workflow, event))
        for sha, named in by_commit.items():
            own = [
                run
                for run in TrunkGrid(self._db, self._repo).runs([sha])
                if (run.workflow, run.event) in named
            ]
            ids = {run.id for run in own}
            self._add(with_runs([job for job in self._store.trunk_jobs([sha]) if job.run_id in ids], own))
        self._whole_runs |= wanted

    def _ended_runs(self) -> dict[Roster, str | None]:
        """The conclusion of each workflow's latest run that went to its end."""
        said = (runs.c.run[name].as_string() for name in ("workflow", "conclusion"))
        query = select(runs.c.id, runs.c.sha, runs.c.event, *said)
        query = query.where(runs.c.repo == self._repo, runs.c.sha.in_(self._shas), runs.c.on_trunk)
        with self._db.read() as connection:
            rows = sorted(map(tuple, connection.execute(query)))
        counted = ("success", *FAILING)
        return {(sha, workflow, event): end for _, sha, event, workflow, end in rows if end in counted}

    def _families(self, shas: Collection[str], condition: ColumnElement[bool]) -> set[str]:
        with self._db.read() as connection:
            return set(connection.scalars(select(jobs.c.family).where(*self._on(shas), condition).distinct()))

    def _on(self, shas: Collection[str]) -> tuple[ColumnElement[bool], ...]:
        is_trunks = select(runs.c.id).where(RUN_OF_JOB, runs.c.on_trunk).exists()
        return jobs.c.repo == self._repo, jobs.c.sha.in_(shas), is_trunks

    def _add(self, found: Sequence[Job]) -> int:
        self._jobs |= {(job.source, job.id): job for job in not_named(found, self._ignored)}
        return len(found)

    def _history(self) -> TrunkHistory:
        return TrunkHistory(
            self._shas[::-1], sorted(self._jobs.values(), key=lambda job: job.id), self._known
        )


def _known(
    db: Database, repo: str, commits: Sequence[TrunkCommit], now: datetime, whole_runs: set[Roster]
) -> Known:
    issues = HonouredIssues(db, repo).all().values()
    unstable, disabled = (
        [marked for issue in issues if (marked := marks.marked_by(issue, word))]
        for word in (marks.UNSTABLE, marks.DISABLED)
    )
    seen = select(flakes.c.signature).where(flakes.c.repo == repo, flakes.c.at >= now - FLAKES_REMEMBERED)
    with db.read() as connection:
        flaky = set(connection.scalars(seen.distinct()))
    rules = Repositories(db).file(repo, stored_config(db, repo).triage.flaky_rules.stored_as)
    return Known(
        flaky=flaky | {one.mark.signature for one in FlakyMarks(db, repo).active(now)},
        rules=FLAKY_RULES.parse(rules.last_good, FLAKY_RULES.path) if rules else (),
        unstable=unstable,
        disabled=disabled,
        reverts={one.sha for one in commits if one.is_revert},
        whole_runs=whole_runs,
    )
