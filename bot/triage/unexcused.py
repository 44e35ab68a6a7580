"""What to say of a failure that nothing excuses: whether it is new, or only cannot be compared."""

from dataclasses import replace

from bot.model.causes import Cause, Difference, Relation
from bot.model.ci import Job
from bot.model.snapshots import Snapshot
from bot.model.verdicts import Basis, Evidence, Finding, Verdict
from bot.triage.comparing import relate
from bot.triage.flakes import Flakes
from bot.triage.machine import is_infrastructure
from bot.triage.trunk import Trunk


class Unexcused:
    def __init__(self, snapshot: Snapshot, trunk: Trunk, flakes: Flakes) -> None:
        self._merge_base = snapshot.pull.merge_base
        self._trunk = trunk
        self._flakes = flakes

    def finding(self, job: Job, cause: Cause | None) -> Finding:
        found = self._against_base(job, cause)
        if cause is None:
            return found
        found = replace(found, cause=cause, infrastructure=is_infrastructure(cause))
        return self._with_history(job, cause, found) if cause.comparable else found

    def _with_history(self, job: Job, cause: Cause, found: Finding) -> Finding:
        signature, said = self._trunk.signature_of(cause), found.evidence.text
        if own := self._trunk.own_breakage(signature):
            blamed = _finding(Basis.OWN_BREAKAGE, "broke trunk when this pull request last landed", own)
            return replace(blamed, cause=cause, infrastructure=found.infrastructure)
        if found.basis is Basis.BASE_UNSURE:
            return found
        if flake := self._flakes.judge(job, cause):
            evidence = Evidence(f"{said}; {flake.evidence.text}", flake.evidence.url)
            differences = flake.differences or found.differences
            return replace(
                found, evidence=evidence, differences=differences, flaked=flake.flaked, like_a_flake=True
            )
        seen = self._trunk.first_failure(signature)
        if seen and relate(job, cause, seen).same:
            where = f"in {seen.full_name}" if seen.sha == self._merge_base else f"at {seen.sha[:7]}"
            return replace(
                found, evidence=Evidence(f"{said}, though trunk showed this cause {where}", seen.html_url)
            )
        return found

    def _against_base(self, job: Job, cause: Cause | None) -> Finding:
        if self._merge_base is None:
            return _finding(Basis.NO_BASE, "the merge base is unknown")
        base = self._trunk.on_base_of(job)
        if running := [other for other in base if not other.finished]:
            return _finding(Basis.BASE_RUNNING, "still running on the merge base", running[0])
        if failed := [other for other in base if other.failed]:
            return _against_failures(job, cause, failed)
        if passed := [other for other in base if other.succeeded]:
            return _finding(Basis.BASE_PASSES, "passes on the merge base", passed[0])
        return _finding(Basis.BASE_MISSING, "did not run on the merge base")


def _against_failures(job: Job, cause: Cause | None, failed: list[Job]) -> Finding:
    illegible = "the merge base fails too, but the logs cannot be compared"
    if cause is None:
        return _finding(Basis.BASE_UNSURE, illegible, failed[0])
    comparisons = [(relate(job, cause, other), other) for other in failed]
    compared, other = min(
        comparisons, key=lambda pair: (pair[0].relation is Relation.DIFFERENT, pair[0].counterpart is None)
    )
    if compared.relation is Relation.DIFFERENT:
        differences = compared.differences if compared.counterpart else ()
        return _finding(Basis.BASE_DIFFERS, "the merge base fails differently", other, differences)
    said = f"the merge base fails too, but {compared.reason}" if compared.differences else illegible
    return _finding(Basis.BASE_UNSURE, said, other, compared.differences)


def _finding(
    basis: Basis, said: str, other: Job | None = None, differences: tuple[Difference, ...] = ()
) -> Finding:
    is_new = basis in (Basis.BASE_PASSES, Basis.BASE_DIFFERS, Basis.OWN_BREAKAGE)
    return Finding(
        Verdict.NEW if is_new else Verdict.UNCLASSIFIED,
        Evidence(said, other.html_url if other else None),
        basis=basis,
        shown_by=other.id if other else None,
        differences=differences,
    )
