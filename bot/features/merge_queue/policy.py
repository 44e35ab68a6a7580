"""When a queue's commit gets its verdict. Either one is final: it lands, or is thrown out."""

from datetime import timedelta

from bot.model.verdicts import Basis, Report, State, Verdict

# One event starts all of a commit's workflows, but a quick one can end before a slow one is listed.
_ALL_STARTED = timedelta(seconds=30)


def is_decided(report: Report, age: timedelta) -> bool:
    if report.state is State.FAILING:
        blocking = report.having(Verdict.NEW, Verdict.UNCLASSIFIED, Verdict.CANCELLED)
        # The same job, still running on the base, may yet excuse a failure.
        return any(
            not judged.findings
            or any(
                found.verdict.blocks and found.basis is not Basis.BASE_RUNNING for found in judged.findings
            )
            for judged in blocking
        )
    has_ended = report.started and not report.having(Verdict.PENDING, Verdict.AWAITING_APPROVAL)
    return has_ended and age >= _ALL_STARTED
