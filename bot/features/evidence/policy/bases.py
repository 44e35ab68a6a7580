"""Which trunk commit a pull request's run was tested on top of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.model.ci import Run, TrunkCommit
from bot.model.verdicts import JobVerdict


def tip_when_started(run: Run, commits: Sequence[TrunkCommit], first_runs: Mapping[str, Run]) -> str | None:
    """`commits` are newest first. A commit may be older than its push, so its first run dates it, if any."""
    for commit in commits:
        pushed = first_runs.get(commit.sha)
        if (
            (pushed.created_at, pushed.id) < (run.created_at, run.id)
            if pushed
            else commit.committed_at < run.created_at
        ):
            return commit.sha
    return None


def against_tested_base(judged: JobVerdict) -> JobVerdict:
    """The same verdict, in words that do not send the reader to the merge base."""
    findings = (
        replace(
            one, evidence=replace(one.evidence, text=one.evidence.text.replace("merge base", "tested base"))
        )
        for one in judged.findings
    )
    return replace(judged, findings=tuple(findings))
