"""From a pull request's verdicts to the experiments that would settle them. See docs/evidence.md."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby, islice

from bot.features.evidence.model import Ask, Hit, Inquiry, Question, Want, began
from bot.features.evidence.policy.outages import current, hit_on
from bot.features.evidence.policy.trials import Trials, TrunkJobs, shows
from bot.features.evidence.policy.ways import executions
from bot.model.causes import Cause
from bot.model.ci import CANCELLED, Job, Source
from bot.model.verdicts import Basis, Finding, JobVerdict, Report, Verdict

_TRIES = 3
"""A test that flakes one time in ten fails this often in a row one time in a thousand."""
_TRIES_OF_STEADY_TOOLS = 2
_STEADY_KINDS = ("compiler", "linker", "linter")
_MOST_RUNS = 6
"""Of one job on one commit, for all its failures together. Those in an outage count half."""
_FINDINGS_WEIGHED = 10
"""Of each verdict, in one job."""


@dataclass(frozen=True)
class Circumstances:
    trunk: TrunkJobs
    bases: dict[int | None, str] = field(default_factory=dict)
    """By run, the trunk commit that it was tested on top of, where that is not the merge base."""
    flaky: Collection[str] = ()
    """The signatures of failures that have gone away in a rerun."""
    hits: Sequence[Hit] = ()
    asked: dict[str, int] = field(default_factory=dict)
    """By full name, the jobs that someone asked to have verified, with the ids that they had then."""
    asked_at: datetime | None = None


def inquiries(report: Report, circumstances: Circumstances) -> list[Inquiry]:
    """One for each failed job that an experiment could tell more about, now or earlier."""
    inquirer = _Inquirer(report, circumstances)
    return [inquirer.about(judged) for judged in report.jobs if _is_open_to_question(judged)]


def _is_open_to_question(judged: JobVerdict) -> bool:
    decided = judged.verdict in (Verdict.SUPERSEDED, Verdict.UNSTABLE) or judged.lacks_secret
    return judged.job.failed and judged.job.source is Source.JOB and bool(judged.findings) and not decided


class _Inquirer:
    def __init__(self, report: Report, circumstances: Circumstances) -> None:
        self._known = circumstances
        self._merge_base = report.pull.merge_base
        self._hits = {hit.job.id: hit for hit in circumstances.hits}
        self._outages = {outage.key: outage for outage in current(circumstances.hits)}
        self._runs: defaultdict[object, list[Job]] = defaultdict(list)
        self._failures: defaultdict[str, list[Job]] = defaultdict(list)
        own = executions(one.job for one in report.jobs if one.job.source is Source.JOB)
        for job in sorted(own, key=lambda job: (job.completed_at or began(job), job.id)):
            self._runs[_identity(job)].append(job)
            for key in self._keys(job):
                self._failures[key].append(job)
        self._current = {
            _identity(one.job): one for one in report.jobs if one.verdict is not Verdict.SUPERSEDED
        }

    def about(self, judged: JobVerdict) -> Inquiry:
        job = judged.job
        if hit := hit_on(job):
            return self._about_machine(job, hit.key)
        undeclared = (one for one in judged.findings if one.basis is not Basis.DECLARED)
        by_verdict = groupby(undeclared, key=lambda one: one.verdict)
        findings = [one for _, alike in by_verdict for one in islice(alike, _FINDINGS_WEIGHED)]
        parts = [(one, self._about_finding(job, one)) for one in findings]
        for finding, part in parts:
            if finding.verdict is not Verdict.BROKEN_TRUNK and not (part.questions or part.follows):
                return part  # That one blocks, whatever else is found.
        doubted = [part for _, part in parts if part.doubt]
        return Inquiry(
            job,
            tuple(dict.fromkeys(question for _, part in parts for question in part.questions)),
            doubted[0].doubt if doubted else None,
            all(part.benefit_of_doubt for part in doubted),
            follows=next((part.follows for _, part in parts if part.follows), None),
            attempts=parts[0][1].attempts if parts else 1,
        )

    def _about_machine(self, job: Job, key: str) -> Inquiry:
        """Such a job has tested nothing, so no excuse will do in place of a real run."""
        runs = self._runs[_identity(job)]
        inquiry = Inquiry(job, doubt="it has not really run")
        latest = self._hits.get(runs[-1].id)
        if latest and latest.outage in self._outages and not latest.over_at:
            return replace(inquiry, outage=self._outages[latest.outage])
        if latest and latest.outage:
            # However often it served as the probe, that was one wait for one ending.
            rounds = {self._hits[one.id].over_at if self._in_outage(one) else one.id for one in runs}
            again = (_again(Ask.AFTER_OUTAGE, job),) if len(rounds) < 2 * _MOST_RUNS else ()
            return replace(inquiry, questions=again, was_outage=True)
        if leader := self._leader(job, key):
            return replace(inquiry, follows=leader)
        own = [one for one in runs if hit_on(one) and not self._in_outage(one)]
        questions = [_again(Ask.MACHINE, job)] if len(own) < _TRIES or self._is_asked(job) else []
        if len(own) > 1 and (tip := self._known.trunk.newest(job)):
            questions.append(Question(Ask.TIP, Want(tip.sha, job.workflow, job.name, began(own[0]))))
        return replace(inquiry, questions=tuple(questions), attempts=len(own))

    def _about_finding(self, job: Job, finding: Finding) -> Inquiry:
        cause = finding.cause
        runs = [one for one in self._runs[_identity(job)] if not hit_on(one)]
        alike = (
            [one for one in runs if shows(one, job, cause)] or [one for one in runs if one.failed] or [job]
        )
        flaky = finding.verdict is Verdict.FLAKY or (
            cause is not None and cause.signature in self._known.flaky
        )
        tries = _TRIES_OF_STEADY_TOOLS if cause and cause.kind in _STEADY_KINDS else _TRIES
        may_rerun = (len(alike) < tries and len(runs) < _MOST_RUNS) or self._is_asked(job)
        rerun = (_again(Ask.FLAKE, job),) if may_rerun else ()
        inquiry = Inquiry(job, attempts=len(alike))
        base = self._known.bases.get(job.run_id, self._merge_base)
        trials = Trials(self._known.trunk, job, cause, base) if base else None
        if finding.verdict is Verdict.BROKEN_TRUNK:
            return self._about_broken_trunk(inquiry, trials, cause, rerun, flaky) if trials else inquiry
        if finding.verdict is Verdict.FLAKY:
            inquiry = replace(inquiry, doubt="it is known to flake, but has not passed on this commit")
        if cause and (leader := self._leader(job, cause.signature)):
            return replace(inquiry, follows=leader)
        asked_at = self._known.asked_at if job.full_name in self._known.asked else None
        about_base = tuple(_about_base(job, trials, asked_at or began(alike[0]))) if trials else ()
        if (
            about_base
            and trials
            and not flaky
            and (trials.streak(trials.before) or trials.streak(trials.after))
        ):
            return replace(inquiry, questions=(*about_base, *(rerun if self._is_asked(job) else ())))
        # A rerun is the cheapest, so it comes first.
        return replace(inquiry, questions=(*rerun, *(about_base if len(alike) > 1 or not rerun else ())))

    def _about_broken_trunk(
        self, inquiry: Inquiry, trials: Trials, cause: Cause | None, rerun: tuple[Question, ...], flaky: bool
    ) -> Inquiry:
        """The change may have made a flaky test always fail, while trunk's failure was only bad luck."""
        on_base = trials.streak(trials.on_base)
        spell = trials.spell()
        witness = next(iter(spell or trials.on_base[-1:]), None)
        if witness is None:
            return inquiry
        had_passed = len(on_base) < len(trials.on_base) and cause is not None and cause.kind == "test"
        twice = len(on_base) > 1 or (not trials.on_base and len(spell) > 1)
        if len(spell) >= _TRIES or (twice and not flaky and not had_passed):
            return inquiry
        again = Question(Ask.BROKEN_BASE, Want.again(witness))
        runs = trials.runs(witness.sha)
        questions = (again,) if len(runs) < _MOST_RUNS else ()
        was_stopped = runs[-1].conclusion in CANCELLED
        return replace(
            inquiry,
            questions=questions + (rerun if flaky else ()),
            doubt="trunk fails the same way, but too seldom to rule out a flake",
            benefit_of_doubt=bool(questions) and not flaky and not was_stopped,
        )

    def _leader(self, job: Job, key: str) -> Job | None:
        """Of many jobs with one failure only the first is looked into, until that is cleared."""
        first = next(iter(self._failures[key]), job)
        leader = self._current.get(_identity(first))
        if leader is None or _identity(first) == _identity(job) or job.full_name in self._known.asked:
            return None
        if not leader.job.finished:
            return leader.job
        still_fails = key in self._keys(leader.job) and _is_open_to_question(leader)
        cleared = leader.verdict is Verdict.BROKEN_TRUNK and not hit_on(leader.job)
        return leader.job if still_fails and not cleared else None

    def _keys(self, job: Job) -> set[str]:
        if hit := hit_on(job):
            return set() if self._in_outage(job) else {hit.key}
        return {cause.signature for cause in job.causes if job.failed and cause.specific}

    def _in_outage(self, job: Job) -> bool:
        return job.id in self._hits and self._hits[job.id].outage is not None

    def _is_asked(self, job: Job) -> bool:
        """Whether it has not run again since someone asked."""
        asked = self._known.asked.get(job.full_name)
        return asked is not None and self._runs[_identity(job)][-1].id <= asked


def _about_base(job: Job, trials: Trials, since: datetime) -> Iterator[Question]:
    """The world may have changed before `since`, so only a later result clears the base."""
    runs = trials.runs(trials.base)
    if trials.on_base:
        if began(trials.on_base[-1]) < since and len(runs) < _MOST_RUNS:
            yield Question(Ask.STALE_BASE, _after(job, trials.base, runs))
        return
    passes_around = all(results and results[-1].succeeded for results in (trials.before, trials.after))
    if (passes_around and began(trials.after[-1]) >= since) or len(runs) >= _TRIES:
        return
    # A result that is on its way anyway costs nothing, and with the one before the base it may do.
    coming = trials.coming_after() if trials.before and not runs else None
    yield Question(Ask.BASE, _after(job, coming.sha if coming else trials.base, [] if coming else runs))


def _after(job: Job, sha: str, runs: Sequence[Job]) -> Want:
    name = runs[0].name if runs else job.name
    return Want(sha, job.workflow, name, after=max((one.id for one in runs if one.finished), default=0))


def _again(ask: Ask, job: Job) -> Question:
    return Question(ask, Want.again(job, on_head=True))


def _identity(job: Job) -> object:
    return job.workflow, job.name, job.event
