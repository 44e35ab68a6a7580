"""What the status comment adds to a verdict: what differs, what went untested, and what needed a rerun."""

from collections.abc import Iterator, Sequence

from bot.comments.text import block, code, count, listing, text
from bot.model.ci import Job, Source
from bot.model.verdicts import Finding, JobVerdict

_LINE_WIDTH = 240
_NAMES_SHOWN = 3


def differences(finding: Finding) -> str:
    """The other failure's lines beside this one's."""
    other = "flake" if finding.like_a_flake else "base"
    lines = [
        f"{side + ':':<{len(other) + 1}} {'(no such line)' if line is None else line.strip()[:_LINE_WIDTH]}"
        for pair in finding.differences
        for side, line in ((other, pair.base), ("head", pair.head))
    ]
    return f"What differs:\n\n{block(chr(10).join(lines), limit=3200)}" if lines else ""


def untested_notes(jobs: Sequence[JobVerdict]) -> Iterator[str]:
    untested = [judged for judged in jobs if judged.untested]
    never = sum(never_tested(judged.job) for judged in untested)
    if len(jobs) == 1 and untested:
        (judged,) = untested
        lead = "never reached its tests" if never else "not all tests ran"
        yield f"⚠️ {lead}: {'; '.join(_reasons(judged))}"
    elif untested:
        how = "never reached their tests" if never == len(untested) else "did not run all their tests"
        yield f"⚠️ {len(untested):,} of them {how}"


def never_tested(job: Job) -> bool:
    """Whether it shows no sign of a test. That alone does not mean that it has any."""
    if job.source is not Source.JOB:
        return False
    if job.explanation is None:
        return job.runner is None
    # A linter's job has no tests to reach.
    checked = any(cause.kind in ("test", "linter") for cause in job.causes)
    return not job.explanation.reached_tests and not checked


def flake_rate(finding: Finding) -> Iterator[str]:
    if finding.flaked:
        flakes, runs = finding.flaked
        yield f"flaked in {flakes:,} of {count(runs, 'recent run')} on trunk"


def _reasons(judged: JobVerdict) -> Iterator[str]:
    if judged.job.stopped_early:
        yield text(judged.job.stopped_early, 150)
    if judged.left_out:
        names = [code(name, 100) for name in judged.left_out[:_NAMES_SHOWN]]
        rest = len(judged.left_out) - len(names)
        yield f"skipped behind it: {listing([*names, f'{rest:,} more'] if rest else names)}"
