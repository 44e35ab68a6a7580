"""The reasons for which one failure may be excused. Each returns a finding with its evidence, or None."""

from collections.abc import Iterator

from bot.model.causes import Cause
from bot.model.ci import INFRASTRUCTURE_KINDS, Job
from bot.model.snapshots import FlakyMark, Snapshot
from bot.model.verdicts import Basis, Evidence, Finding, Verdict
from bot.triage import marks
from bot.triage.comparing import is_known_as, relate
from bot.triage.flakes import Flakes
from bot.triage.trunk import Trunk

__all__ = ["INFRASTRUCTURE_KINDS", "Excuses"]


class Excuses:
    def __init__(self, snapshot: Snapshot, trunk: Trunk) -> None:
        self._snapshot = snapshot
        self._trunk = trunk
        self.flakes = Flakes(snapshot, trunk)

    def find(self, job: Job, cause: Cause) -> Finding | None:
        return next(filter(None, self._tried(job, cause)), None)

    def shareable(self, job: Job, cause: Cause) -> Finding | None:
        """The first excuse that may also hold for other jobs."""
        found = filter(None, self._tried(job, cause))
        return next((finding for finding in found if self.holds_elsewhere(job, finding)), None)

    def holds_elsewhere(self, job: Job, finding: Finding) -> bool:
        """Whether an excuse is about the cause itself, and so may cover other jobs that fail with it.

        One that takes whatever a job or a test does would also take what the pull request broke everywhere.
        """
        cause = finding.cause
        if cause is None or not cause.specific or self._is_own_breakage(cause):
            return False
        if finding == self._disabled(job, cause):
            # Other jobs are beyond the issue's platforms, so this very error must be older than the change.
            older = self._trunk.first_failure(self._trunk.signature_of(cause))
            return older is not None and relate(job, cause, older).same
        if finding == self._by_rule(job, cause):
            rule = marks.matching_rule(self._snapshot.flaky_rules, job, cause)
            return rule is not None and not marks.matches_anything(rule)
        # A flake's record is weighed for each job by itself.
        return finding.verdict.excused and finding.basis is not Basis.FLAKE_RECORD

    def _tried(self, job: Job, cause: Cause) -> Iterator[Finding | None]:
        """The strongest first."""
        if cause.comparable and not self._is_own_breakage(cause):
            yield self._on_merge_base(job, cause)
            yield self._around_merge_base(job, cause)
            yield self._proven_flake(job, cause)
        yield self._disabled(job, cause)
        yield self._quarantined(cause)
        yield self._marked(cause)
        yield self._by_rule(job, cause)

    def _is_own_breakage(self, cause: Cause) -> bool:
        return self._trunk.own_breakage(self._trunk.signature_of(cause)) is not None

    def _on_merge_base(self, job: Job, cause: Cause) -> Finding | None:
        for base in self._trunk.failures_on(self._snapshot.pull.merge_base, job):
            if (compared := relate(job, cause, base)).same:
                signature = self._trunk.signature_of(compared.counterpart or cause)
                # Noise may have given the base's failure another signature, and with it another history.
                if self._trunk.own_breakage(signature):
                    return None
                return Finding(
                    Verdict.BROKEN_TRUNK,
                    Evidence("fails the same way on the merge base", base.html_url),
                    cause,
                    first_seen=self._trunk.first_seen(signature, self._trunk.suites.of(job)),
                    fixed_by=self._trunk.fixed_by(signature, self._trunk.suites.of(job)),
                    infrastructure=cause.kind in INFRASTRUCTURE_KINDS,
                    basis=Basis.BASE_SAME,
                    shown_by=base.id,
                )
        return None

    def _around_merge_base(self, job: Job, cause: Cause) -> Finding | None:
        """One side is not enough: the fix, or the breakage, may lie between it and the base."""
        sides = [
            next((one for one in self._trunk.failures_on(sha, job) if relate(job, cause, one).same), None)
            for sha in self._trunk.neighbours(job) or ()
        ]
        if len(found := list(filter(None, sides))) < 2:
            return None
        before, after = found
        said = (
            f"fails the same way on trunk before and after the merge base ({before.sha[:7]}, {after.sha[:7]})"
        )
        return Finding(
            Verdict.BROKEN_TRUNK,
            Evidence(said, before.html_url),
            cause,
            fixed_by=self._trunk.fixed_by(self._trunk.signature_of(cause), self._trunk.suites.of(job)),
            infrastructure=cause.kind in INFRASTRUCTURE_KINDS,
            basis=Basis.BASE_SAME,
            shown_by=before.id,
        )

    def _proven_flake(self, job: Job, cause: Cause) -> Finding | None:
        found = self.flakes.judge(job, cause)
        return found if found and found.verdict.excused else None

    def _disabled(self, job: Job, cause: Cause) -> Finding | None:
        issue = marks.naming_test(self._snapshot.disabled, job, cause)
        return _declared(cause, "an open DISABLED issue names this test", issue.url) if issue else None

    def _quarantined(self, cause: Cause) -> Finding | None:
        for one in self._snapshot.quarantines if cause.test else ():
            if any(is_known_as(cause, known) for known in one.known):
                return _declared(cause, "this test is in quarantine for this failure", one.url)
        return None

    def _marked(self, cause: Cause) -> Finding | None:
        for mark in self._snapshot.flaky_marks if cause.specific else ():
            if _covers(mark, cause):
                said = f"marked flaky by {mark.by} until {mark.expires_at:%Y-%m-%d}: {mark.reason}"
                return _declared(cause, said, mark.url)
        return None

    def _by_rule(self, job: Job, cause: Cause) -> Finding | None:
        rule = marks.matching_rule(self._snapshot.flaky_rules, job, cause)
        return _declared(cause, f"matches the flaky rule for “{rule.name}”", rule.url) if rule else None


def _covers(mark: FlakyMark, cause: Cause) -> bool:
    """A mark of an earlier release has only its signature."""
    return is_known_as(cause, mark.cause) if mark.cause else mark.signature in cause.signatures


def _declared(cause: Cause, reason: str, url: str | None) -> Finding:
    infrastructure = cause.kind in INFRASTRUCTURE_KINDS
    return Finding(
        Verdict.FLAKY, Evidence(reason, url), cause, infrastructure=infrastructure, basis=Basis.DECLARED
    )
