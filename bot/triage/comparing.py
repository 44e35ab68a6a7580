"""Whether a job's failure is the same as another's, by their logs and their JUnit reports together."""

from dataclasses import replace

from bot.model.causes import Cause, Comparison, Explanation
from bot.model.ci import Job
from bot.model.tests import is_same_test
from bot.triage.logs.relation import compare


def relate(job: Job, cause: Cause, other: Job) -> Comparison:
    """How `cause`, of `job`, relates to the failures of `other`. Only a result that is `same` excuses."""
    theirs = Explanation(other.report.causes) if other.report and other.report.causes else None
    ours = job.report.causes if job.report else ()
    if theirs and cause in ours:
        return compare(cause, theirs)
    found = compare(cause, other.explanation)
    if not (found.same and theirs and cause.test):
        return found
    # A log may give only a test's name and kind of error, where its report has the values.
    fuller = (compare(one, theirs) for one in ours if one.test and is_same_test(one.test, cause.test))
    return next((one for one in fuller if not one.same), found)


def is_known_as(cause: Cause, known: Cause) -> bool:
    """Whether `cause` is a failure that someone has accepted, wherever in a log it now stands."""
    return compare(replace(cause, nearby=()), Explanation((known,))).same
