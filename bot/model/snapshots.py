"""All that a verdict depends on."""

from dataclasses import dataclass
from datetime import datetime

from bot.model.causes import Cause
from bot.model.ci import Job
from bot.model.notices import Notice


@dataclass(frozen=True, slots=True)
class Subject:
    """The commit under judgement and its base. Without a pull request, `number` is 0 and `author` empty."""

    number: int
    author: str
    head_sha: str
    merge_base: str | None = None
    earlier_landings: tuple[str, ...] = ()
    """Its own trunk commits, since reverted."""
    from_fork: bool = False
    repo_url: str | None = None


@dataclass(frozen=True, slots=True)
class FlakyRule:
    """An entry of `flaky-rules.json`: RE2 patterns for a job's name and for a failing line."""

    name: str
    captures: tuple[str, ...]
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Marked:
    """A job or test that an open `UNSTABLE` or `DISABLED` issue names."""

    name: str
    url: str | None = None
    platforms: tuple[str, ...] = ()
    """If any are given, only jobs with one of them in their name are meant."""


@dataclass(frozen=True, slots=True)
class FlakyMark:
    """A cause that someone declared flaky with the `flaky` command."""

    signature: str
    text: str
    by: str
    reason: str
    expires_at: datetime
    url: str | None = None
    cause: Cause | None = None
    """The failure itself. With it, the mark covers only what is the same, values included."""


@dataclass(frozen=True, slots=True)
class Quarantine:
    """A flaky test, of which only the known failures are excused."""

    known: tuple[Cause, ...]
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Sev:
    """An open `ci: sev` issue."""

    number: int
    title: str
    url: str
    blocks_merges: bool = False


@dataclass(frozen=True, slots=True)
class Snapshot:
    pull: Subject
    jobs: tuple[Job, ...]
    trunk_jobs: tuple[Job, ...] = ()
    other_jobs: tuple[Job, ...] = ()
    """On other pull requests. Those are unmerged, so they excuse nothing."""
    trunk_commits: tuple[str, ...] = ()
    """Oldest first. Without it, commits are ordered by when their jobs finished."""
    flaky_rules: tuple[FlakyRule, ...] = ()
    flaky_marks: tuple[FlakyMark, ...] = ()
    unstable: tuple[Marked, ...] = ()
    disabled: tuple[Marked, ...] = ()
    needs_secrets: tuple[str, ...] = ()
    """Globs for the names of jobs that cannot pass on forks."""
    expects_workflows: bool = False
    """The repository's CI is on Actions, so other systems' checks alone do not show that it ran."""
    sevs: tuple[Sev, ...] = ()
    notices: tuple[Notice, ...] = ()
    ci_jobs: tuple[str, ...] = ()
    """Globs. If there are any, only jobs with such a name show that CI ran."""
    cla_checks: tuple[str, ...] = ()
    """Globs for other systems' checks that say nothing of the code."""
    reverts: tuple[str, ...] = ()
    """The trunk commits that revert others."""
    untested_blocks: bool = False
    quarantines: tuple[Quarantine, ...] = ()


@dataclass(frozen=True, slots=True)
class ExtraJobs:
    """Results that another feature wants judged like jobs. Give them `Source.RESULT` and their causes."""

    head: tuple[Job, ...] = ()
    trunk: tuple[Job, ...] = ()
