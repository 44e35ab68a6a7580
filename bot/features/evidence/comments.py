"""What the status comment says of experiments and outages, and the replies to `verify` and `run`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.comments.ci_replies import some_jobs
from bot.comments.status_actions import AUTHOR
from bot.comments.status_entries import commit_link
from bot.comments.text import code, count, link, listing, text
from bot.features.evidence.model import Ask, Inquiry, Outage, Progress, Standing, Want
from bot.model.ci import Job
from bot.model.notices import Notice
from bot.model.snapshots import Subject

_SHOWN = 3
_TRYING = {
    Ask.FLAKE: "Rerunning {jobs} on this commit. A pass would show that the failure was a flake.",
    Ask.BASE: "Running {jobs} on trunk's {commits}. The same failure there would show that trunk is broken.",
    Ask.STALE_BASE: "Running {jobs} again on trunk's {commits}, whose result is older than this failure. "
    "The same failure there would show that something outside this change broke.",
    Ask.BROKEN_BASE: "Running {jobs} again on trunk's {commits}, where it failed the same way. "
    "Failing again would show that trunk is broken, and not only flaky.",
    Ask.MACHINE: "Rerunning {jobs}, which the machine or the network stopped before it tested this change.",
    Ask.TIP: "Running {jobs} again on trunk's {commits}. The same fault there would show an outage.",
    Ask.AFTER_OUTAGE: "The outage is over. Rerunning {jobs}, which it hit.",
}


def notices(
    pull: Subject, inquiries: Sequence[Inquiry], standings: Mapping[Want, Standing], reruns: Mapping[Job, Ask]
) -> Iterator[Notice]:
    """`reruns` are the jobs that are running again on the head commit, each with what it is to show."""
    trying: defaultdict[Ask, dict[Job, str]] = defaultdict(dict)
    stopped: defaultdict[Standing, list[Job]] = defaultdict(list)
    waits: defaultdict[Ask, set[str]] = defaultdict(set)
    for job, ask in reruns.items():
        trying[ask][job] = job.sha
    for inquiry in inquiries:
        answers = [(one, standings[one.want]) for one in inquiry.questions]
        coming = [question for question, standing in answers if standing.progress.is_coming]
        for question in coming:
            trying[question.ask][inquiry.job] = question.want.sha
            waits[question.ask].add(standings[question.want].reason)
        for standing in {one for _, one in answers if one.progress is not Progress.DONE and not coming}:
            stopped[standing].append(inquiry.job)
    for ask in (ask for ask in Ask if ask in trying):
        commits = listing(commit_link(pull, sha) for sha in sorted(set(trying[ask].values()))[:_SHOWN])
        said = _TRYING[ask].format(jobs=some_jobs(list(trying[ask]), _SHOWN), commits=commits)
        reasons = listing(sorted(waits[ask] - {""}))
        yield Notice(f"🔬 {said}" + (f" This has to wait, as {reasons}." if reasons else ""), claim=ask)
    for standing, jobs in sorted(stopped.items(), key=lambda item: item[0].reason):
        later = " It blocks until there is room again." if standing.progress is Progress.OVER_BUDGET else ""
        said = f"I cannot look further into {some_jobs(jobs, _SHOWN)}: {text(standing.reason)}.{later}"
        yield Notice(said, claim=standing.reason)


def outage_notice(outage: Outage, jobs: int, number: int, *, acting: bool, mention: str | None) -> Notice:
    others = len([one for one in outage.pulls if one != number])
    elsewhere = [
        *(["trunk"] if any(job.pull is None for job in outage.jobs) else []),
        *([count(others, "other pull request")] if others else []),
    ]
    too = f", and {listing(elsewhere)} too" if elsewhere else ""
    said = f"🌩️ **CI has an outage:** {code(outage.text, 200)}. It hit {count(jobs, 'job')} here{too}."
    how = f"`{mention} retry`" if mention else "a rerun"
    then = "I will rerun what it hit once it is over." if acting else f"Once it is over, {how} repeats those."
    return Notice(f"{said} It does not come from this change. {then}", claim=f"outage {outage.key}")


def outage_over(jobs: int, mention: str | None) -> Notice:
    how = f" with `{mention} retry`" if mention else ""
    return Notice(f"the outage that hit {count(jobs, 'job')} seems to be over, so rerun{how}.", AUTHOR)


def tested_on(pull: Subject, base: str, workflows: Sequence[str]) -> Notice:
    named = listing(code(workflow, 80) for workflow in workflows[:5])
    return Notice(
        f"{named} ran on this change merged with {commit_link(pull, base)}, trunk's tip at the time. "
        "That is the tested base, with which its failures are compared."
    )


def verifying(jobs: Sequence[Job]) -> str:
    return f"I am looking into {some_jobs(jobs)}. The status comment says what is tried, and then the result."


def running_all(sha: str, tag: str, repo_url: str, *, already: bool) -> str:
    commit = link(code(sha[:7]), f"{repo_url}/commit/{sha}")
    if already:
        return f"The tag {code(tag)} has already started full CI on {commit}."
    return f"I am starting full CI on {commit}, with the tag {code(tag)}. I will remove the tag afterwards."
