"""What a release manager asks for, in a comment or at a terminal, and what comes of it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

Step = Literal["cut", "ready", "waive", "phase", "rc", "publish"]
WORKFLOW_LOGIN = "github-actions[bot]"


@dataclass(frozen=True, slots=True)
class Order:
    step: Step
    branch: str
    version: str
    by: str
    key: str
    """Names this one order, also when it is carried out again after a crash."""
    dry_run: bool = False
    at_a_terminal: bool = False
    names: tuple[str, ...] = ()
    """What to waive, or the phase."""
    reason: str = ""
    starts: date | None = None
    """The phase's first day."""
    commit: str | None = None
    """Where to cut."""
    force: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    """Markdown."""
    succeeded: bool = True
    is_posted: bool = False
    """It is on the tracker already, as a record."""
