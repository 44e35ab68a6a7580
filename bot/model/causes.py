"""What a log says went wrong, and how two such failures relate."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class Cause:
    """One distinct failure in a log. Secrets are masked in all of its text."""

    line: int
    text: str
    signature: str
    """Finds candidates for the same failure in other runs. It leaves out values, so it proves nothing."""
    kind: str
    """The family: test, compiler, linker, linter, traceback, install, git, network, memory, timeout..."""
    excerpt: str = ""
    specific: bool = True
    """False where no rule names the failure, as for "exit code 1". Only its surroundings can tell it."""
    test: str | None = None
    routine: bool = False
    """Not worth showing: a passing run prints it too, or it echoes another. It must still be explained."""
    report: tuple[str, ...] = ()
    """The lines that state the failure. Both their words and their values are compared."""
    nearby: tuple[str, ...] = ()
    """The lines around it, less those of a passing run. Only their words are compared."""
    former_signatures: tuple[str, ...] = ()
    """How earlier versions signed it, where they signed it otherwise."""
    ending: str = ""
    """Where it is not specific: packed hashes of the lines with which its step ends, noise included."""
    details: tuple[str, ...] = ()
    """What a failed test said elsewhere in the log. Where both sides have any, it counts as their report."""

    @property
    def signatures(self) -> tuple[str, ...]:
        """Every signature under which a mark or a record of this failure may be stored."""
        return self.signature, *self.former_signatures

    @property
    def comparable(self) -> bool:
        """Whether enough is known of it to find it the same as another."""
        return self.specific or bool(self.report)


@dataclass(frozen=True, slots=True)
class Explanation:
    """Every distinct failure in a log, the best first.

    A wrapper line is listed only where nothing more specific accounts for the failure it reports.
    """

    causes: tuple[Cause, ...] = ()
    complete: bool = True
    """False when a limit cut the log or the list short, so that a failure may be missing."""
    reached_tests: bool = False
    edition: str = ""
    """Of the rules that a stored one was read with. Another edition may find other causes."""
    stopped_early: str | None = None
    """Why some of the job's tests did not run, as a phrase. None if they all did, or the log cannot tell."""
    seen: str = ""
    """Packed hashes of the lines near its failures, and of those with which its failed steps end."""
    signature_version: int = 1


class Relation(StrEnum):
    SAME = "same"
    """The only relation that excuses."""
    UNSURE = "unsure"
    DIFFERENT = "different"


@dataclass(frozen=True, slots=True)
class Difference:
    """A line as each side has it. None where that side has no such line."""

    base: str | None
    head: str | None


@dataclass(frozen=True, slots=True)
class Comparison:
    relation: Relation
    reason: str = ""
    """A phrase for a comment, such as "the values differ"."""
    differences: tuple[Difference, ...] = ()
    counterpart: Cause | None = None
    """The other log's failure that comes closest, if one does."""

    @property
    def same(self) -> bool:
        return self.relation is Relation.SAME
