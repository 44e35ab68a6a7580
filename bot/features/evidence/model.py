"""What is wanted, what was started for it, and how that stands."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from bot.model.ci import Job

TRUNK = "trunk"
"""The asker of whatever no pull request asks for."""


@dataclass(frozen=True, slots=True)
class Want:
    """A result of one job on one commit. Any real one will do, unless `since` or `after` says otherwise."""

    sha: str
    workflow: str
    name: str
    since: datetime | None = None
    """Only a result that starts at this time or later."""
    after: int = 0
    """Only a result newer than the job with this id."""
    run_id: int | None = None
    """On a pull request's head: the run to repeat. Without it, the commit must be on trunk."""
    side_by_side: int = 1
    """How many results to go for at once. A run repeats a job only once at a time, so two take the tag."""

    @classmethod
    def again(cls, job: Job, *, on_head: bool = False) -> "Want":
        """One more result, after that of `job`."""
        return cls(job.sha, job.workflow, job.name, after=job.id, run_id=job.run_id if on_head else None)


class Progress(StrEnum):
    DONE = "done"
    """Such a result is already stored."""
    RUNNING = "running"
    WAITING = "waiting"
    """For a run to end, since GitHub reruns nothing until then, or for an outage to."""
    IMPOSSIBLE = "impossible"
    OVER_BUDGET = "over budget"

    @property
    def is_coming(self) -> bool:
        return self in (Progress.RUNNING, Progress.WAITING)


@dataclass(frozen=True, slots=True)
class Standing:
    progress: Progress
    reason: str = ""
    """Plain text: why it waits or cannot be had."""
    url: str | None = None
    """The job or run that gives the answer, once there is one."""


class Stage(StrEnum):
    PLANNED = "planned"
    SENT = "sent"
    """GitHub has been asked, or is about to be. From here on it counts as spent, whatever the answer."""
    ENDED = "ended"
    """Its runs are over, and its tag is gone."""
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Experiment:
    """One rerun or one tag, which serves everyone who needs it."""

    key: str
    """`rerun/RUN/ATTEMPT` or `tag/SHA/N`. GitHub can do each only once, and so it is stored only once."""
    sha: str
    wants: tuple[Want, ...]
    reason: str
    askers: tuple[str, ...]
    """`TRUNK`, or `NUMBER@HEAD` for a pull request."""
    at: datetime
    cost: int = 1
    """How many workflow runs it starts."""
    run_id: int | None = None
    attempt: int = 0
    """The attempt that is repeated."""
    tag: str | None = None
    stage: Stage = Stage.PLANNED
    refusal: str = ""

    @property
    def is_open(self) -> bool:
        return self.stage in (Stage.PLANNED, Stage.SENT)

    def lacks(self, want: Want) -> bool:
        """Whether it is a tag that nobody has yet asked for that job. One pushed by hand is for all jobs."""
        asked = {(one.workflow, one.name) for one in self.wants}
        return bool(self.tag and asked) and (want.workflow, want.name) not in asked

    @property
    def pulls(self) -> dict[int, str]:
        """The pull requests that asked, each with its head at the time."""
        parts = (asker.partition("@") for asker in self.askers if asker != TRUNK)
        return {int(number): head for number, _, head in parts}


@dataclass(frozen=True, slots=True)
class Hit:
    """A job that a host, the network, a runner or a disk made fail."""

    job: Job
    """Without its explanation. On a pull request, it has `pull` and `author`."""
    key: str
    """The same for all that one cause hits."""
    text: str
    at_tip: bool = False
    """It was that job's newest result on trunk."""
    outage: str | None = None
    """The key of the outage that it was part of."""
    over_at: datetime | None = None
    """When the bot saw that the cause had gone."""


@dataclass(frozen=True, slots=True)
class Outage:
    key: str
    """Stays the same while it lasts. The same cause on another day has another."""
    hits: tuple[Hit, ...]
    """Oldest first."""

    @property
    def text(self) -> str:
        """The failing line."""
        return self.hits[0].text

    @property
    def since(self) -> datetime:
        return min(began(hit.job) for hit in self.hits)

    @property
    def jobs(self) -> list[Job]:
        return [hit.job for hit in self.hits]

    @property
    def pulls(self) -> list[int]:
        return sorted({job.pull for job in self.jobs if job.pull})


class Ask(StrEnum):
    """What an experiment is to show about a failure."""

    FLAKE = "whether it is a flake"
    BASE = "whether the base fails too"
    STALE_BASE = "whether the base still passes"
    BROKEN_BASE = "whether trunk's failure repeats"
    MACHINE = "whether the machine's fault has passed"
    TIP = "whether trunk meets the same fault"
    AFTER_OUTAGE = "how it fares after the outage"


@dataclass(frozen=True, slots=True)
class Question:
    ask: Ask
    want: Want


@dataclass(frozen=True, slots=True)
class Inquiry:
    """What is still open about one failed job of a pull request."""

    job: Job
    questions: tuple[Question, ...] = ()
    doubt: str | None = None
    """Why the job's excuse, if it has one, does not hold yet."""
    benefit_of_doubt: bool = False
    """The excuse holds after all if no question can be answered in this repository."""
    outage: Outage | None = None
    """It waits for this to end."""
    was_outage: bool = False
    follows: Job | None = None
    """It waits for what is found out about this job, which failed the same way."""
    attempts: int = 1
    """How often it has failed this way on the head commit."""


def began(job: Job) -> datetime:
    return job.started_at or job.created_at or job.completed_at or datetime.min.replace(tzinfo=UTC)
