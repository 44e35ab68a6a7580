"""How far a flake's record explains the failures on one commit."""

import math
from collections import defaultdict
from collections.abc import Sequence

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.snapshots import Snapshot
from bot.model.verdicts import Basis, Evidence, Finding, Verdict
from bot.triage.attempts import executions, recoveries, successors
from bot.triage.comparing import relate
from bot.triage.machine import is_infrastructure
from bot.triage.trunk import FlakeRecord, Trunk

# A rate from a few runs is mostly too high, since only a flake that was seen is ever asked about.
_UNSEEN_PASSES = 10
_LIKELY = 0.1
_WITNESSES_COMPARED = 20


class Flakes:
    def __init__(self, snapshot: Snapshot, trunk: Trunk) -> None:
        self._trunk = trunk
        own = [job for job in snapshot.jobs if job.sha == snapshot.pull.head_sha]
        recovered, replaced = set(recoveries(own)), successors(own)
        self._suites = {trunk.suites.of(job) for job in own}
        self._recovered: defaultdict[str, list[Job]] = defaultdict(list)
        self._failing: defaultdict[str, set[str]] = defaultdict(set)
        self._failures: defaultdict[str, list[Job]] = defaultdict(list)
        self._likely: dict[str, bool] = {}
        for job in (job for job in own if job.failed):
            if job not in recovered:
                self._failures[job.full_name].append(job)
            for cause in job.causes:
                if job in recovered:
                    self._recovered[cause.signature].append(job)
                elif job not in replaced:
                    self._failing[cause.signature].add(trunk.suites.of(job))

    def failures_of(self, job: Job) -> list[Job]:
        """Each time that it has failed on this commit since it last passed there."""
        return executions(self._failures[job.full_name])

    def repeats(self, job: Job, cause: Cause) -> int:
        """How many of those show `cause`."""
        return sum(
            any(one.signature in cause.signatures for one in run.causes) for run in self.failures_of(job)
        )

    def judge(self, job: Job, cause: Cause) -> Finding | None:
        """None unless such a failure is known to flake. A finding that blocks says why this is none."""
        record = self._trunk.flake_record(self._trunk.signature_of(cause))
        witnesses = [
            *record.recovered[-_WITNESSES_COMPARED:],
            *self._recovered[cause.signature][-_WITNESSES_COMPARED:],
            *record.isolated[-_WITNESSES_COMPARED:],
        ]
        if not witnesses:
            return None
        witness = next((one for one in witnesses if relate(job, cause, one).same), witnesses[0])
        compared = relate(job, cause, witness)
        verdict = Verdict.UNCLASSIFIED
        if not compared.same:
            said = f"a known flake looks alike, but {compared.reason}"
        elif (repeats := self.repeats(job, cause)) > 1:
            said = f"it failed this way {repeats} times in a row, which a known flake does not explain"
        elif not is_infrastructure(cause) and not self._is_likely(cause, record):
            jobs = len(self._failing[cause.signature])
            said = f"{jobs} jobs failed this way at once, which a known flake does not explain"
        elif witness in record.isolated and witness not in record.recovered:
            verdict, said = Verdict.FLAKY, "comes and goes on trunk"
        else:
            verdict, said = Verdict.FLAKY, f"failed, then passed on a rerun of {witness.sha[:7]}"
        return Finding(
            verdict,
            Evidence(said, witness.html_url),
            cause,
            infrastructure=is_infrastructure(cause),
            basis=Basis.FLAKE_RECORD,
            shown_by=witness.id,
            differences=compared.differences,
            flaked=(record.flakes, record.runs) if record.flakes else None,
        )

    def _is_likely(self, cause: Cause, record: FlakeRecord) -> bool:
        if cause.signature not in self._likely:
            failing = self._failing[cause.signature]
            exposed = failing | (record.suites & self._suites)
            rate = max(record.flakes, 1) / (record.runs + _UNSEEN_PASSES)
            self._likely[cause.signature] = chance_of(len(failing), len(exposed), rate) >= _LIKELY
        return self._likely[cause.signature]


def chance_of(failures: int, runs: int, rate: float) -> float:
    """That a flake of this rate fails at least so many of `runs`, given that it fails one."""
    if failures <= 1:
        return 1
    return _tail(range(failures, runs + 1), runs, rate) / (1 - (1 - rate) ** runs)


def _tail(counts: Sequence[int], runs: int, rate: float) -> float:
    """In logarithms, since the ways to choose among a thousand jobs overflow a float."""

    def log_chance(count: int) -> float:
        ways = math.lgamma(runs + 1) - math.lgamma(count + 1) - math.lgamma(runs - count + 1)
        return ways + count * math.log(rate) + (runs - count) * math.log1p(-rate)

    return sum(math.exp(log_chance(count)) for count in counts)
