"""What the bot says about merges."""

from collections.abc import Callable, Iterable, Sequence

from bot.comments.text import code, count, link, listing, mention, text
from bot.config.merge_rules import MERGE_RULES
from bot.model.commits import Commit
from bot.model.merging import Decision, Hold, Landing, Merge, Obstacle
from bot.model.notices import Notice
from bot.model.verdicts import JobVerdict

_SHOWN = 10
# Running jobs go unnamed, or each one that ends would cost an edit.
_WAITS = {
    Hold.APPROVAL: "an approval from {any}",
    Hold.STALE_APPROVAL: "a new approval: the change is no longer the one approved by {all}",
    Hold.CHANGES_REQUESTED: "the changes requested by {all}",
    Hold.NOTICE: "the status comment's open items",
    Hold.SEV: "the end of a CI incident that blocks merges: {all}",
    Hold.FAILED: "these jobs to pass: {all}",
    Hold.UNTESTED: "a full run of {all}: an excused failure left tests unrun. `merge -i` lands without them",
    Hold.RUN_APPROVAL: "a maintainer to approve the workflow runs",
    Hold.NOT_STARTED: "CI to start: nothing has run on this commit yet",
    Hold.MISSING: "mandatory checks that have not reported: {all}",
    Hold.SKIPPED: "mandatory checks that were skipped: {all}",
    Hold.RUNNING: "the jobs that are still running",
    Hold.ALL_SKIPPED: "CI to test this commit: every job was skipped",
    Hold.SKIPPED_AS_DRAFT: "a new run of {all}, where jobs were skipped while this was a draft",
    Hold.OTHER_BASE: "a new run of {all}: the last one was for another base branch",
    Hold.OLD_RESULTS: "a new run of {all}: the last one is too old, and the base branch has moved on",
    Hold.UNTESTED_ON_TIP: "a run on the base branch's tip, which has also changed {all}",
    Hold.REMOVED_FAILURE: "jobs that failed on an earlier commit, and did not run on this one: {all}",
    Hold.QUEUE: "GitHub's merge queue, which it is in now",
    Hold.PROTECTION: "branch protection, which GitHub's merge box explains",
    Hold.REQUIRED_REVIEWS: "the reviews that the branch requires",
    Hold.REQUIRED_CHECKS: "checks that the branch requires: {all}",
    Hold.RULE_VIOLATION: "the branch's rules, of which GitHub says {all}",
    Hold.GITHUB: "GitHub to work out whether it can be merged",
}
_ABOUT_CHECKS = {
    Hold.FAILED,
    Hold.UNTESTED,
    Hold.RUN_APPROVAL,
    Hold.NOT_STARTED,
    Hold.MISSING,
    Hold.SKIPPED,
    Hold.RUNNING,
}
_NEW_RUN = (
    "Push a commit, or close and reopen the pull request, then ask again. A rerun repeats the old event."
)
_WAYS_OUT = {
    Hold.ALL_SKIPPED: _NEW_RUN + " If nothing needs to run, someone with write access can say {force}.",
    Hold.SKIPPED_AS_DRAFT: _NEW_RUN,
    Hold.OTHER_BASE: _NEW_RUN,
    Hold.OLD_RESULTS: "{rebase} rebases it, waits for the new results and merges.",
    Hold.UNTESTED_ON_TIP: "{rebase} rebases it, waits for the new results and merges.",
    Hold.REMOVED_FAILURE: "Bring them back, or have someone with write access say {ignore}.",
}

NO_RULES = (
    f"{code(MERGE_RULES.path)} on the default branch is absent, empty or unusable, so nothing says who may "
    "approve a merge. A maintainer can check it with `lamplighter check-config`."
)
NOT_ON_BYPASS_LIST = "a ruleset restricts who may update the branch, and I am not on its bypass list."
IN_GITHUB_STACK = (
    "this pull request is part of one of GitHub's own stacks, which I cannot merge. Merge the stack from "
    "GitHub's merge box, or take the pull request out of it."
)
_MOVE_THE_RULE = (
    'An administrator can give "Restrict updates" a ruleset of its own, with me on the bypass list of that '
    "one only."
)
CANNOT_READ_REQUIRED_CHECKS = (
    "the branch requires checks that I could bypass, and my token cannot read them. "
    "`lamplighter doctor` says which kind of token can."
)


def short(sha: str) -> str:
    return code(sha[:7])


def some(names: Sequence[str], conjunction: str = "and", show: Callable[[str], str] = code) -> str:
    rest = [f"{len(names) - _SHOWN:,} more"] if len(names) > _SHOWN else []
    return listing([*map(show, names[:_SHOWN]), *rest], conjunction)


def describe(obstacle: Obstacle, show: Callable[[str], str] = code) -> str:
    anyone = some(obstacle.names, "or", show) or "someone with write access"
    where = f"on #{obstacle.pull}, " if obstacle.pull else ""
    return where + _WAITS[obstacle.hold].format(any=anyone, all=some(obstacle.names, "and", show))


def waiting(merge: Merge, decision: Decision, obstacles: Sequence[Obstacle], bot: str) -> str:
    on_checks = any(obstacle.hold in _ABOUT_CHECKS for obstacle in obstacles)
    rebased = f" (rebased from {short(merge.rebased_from)})" if merge.rebased_from else ""
    beneath = listing(f"#{one.number}" for one in merge.beneath or ())
    stack = f", with {beneath} beneath it," if beneath else ""
    lines = [
        f"{_to(merge)} **{'Waiting for checks' if on_checks else 'Waiting'}** before I merge "
        f"{short(merge.sha)}{rebased}{stack} into {code(merge.base)}. I am waiting for:",
        "",
        *_bullets(obstacles, merge.base, bot),
        *_exceptions(merge, decision),
        "",
        f"A push or {code(f'@{bot} merge --cancel')} cancels the merge. "
        f"It expires on {merge.deadline:%Y-%m-%d at %H:%M} UTC.",
    ]
    return "\n".join(lines)


def held_by_failure(merge: Merge, failed: Obstacle, bot: str) -> str:
    why = ", where an excused failure left tests unrun" if failed.hold is Hold.UNTESTED else ""
    where = f" on #{failed.pull}" if failed.pull else ""
    return (
        f"{_to(merge)} **The merge is held up** by {some(failed.names)}{where}{why}. It still goes ahead if "
        "a rerun passes. Someone with write access can overrule the failure with "
        f"{code(f'@{bot} merge -i')}."
    )


def account(merge: Merge, decision: Decision) -> str:
    approved = f"Approved by {some(decision.approvers)} under the rule {code(decision.rule)}."
    return "\n".join([approved, *_exceptions(merge, decision)])


def merged(merge: Merge, landed: str | None) -> str:
    result = f" as {landed}" if landed else ""  # GitHub links a bare commit id.
    return f"{_to(merge)} **Merged** {short(merge.sha)} into {code(merge.base)}{result}. {merge.account}"


def merged_by_others(merge: Merge) -> str:
    return f"{_to(merge)} This pull request was merged by other means, so I have nothing left to do."


def cancelled(merge: Merge, reason: str) -> str:
    return f"{_to(merge)} **Merge cancelled**: {reason}"


def no_longer_waiting(merge: Merge) -> str:
    return f"The merge of {short(merge.sha)} that {code(merge.request.by)} asked for is no longer waiting."


def replaced(merge: Merge) -> str:
    return f"The merge that {code(merge.request.by)} asked for was replaced by a later command."


def expired(merge: Merge) -> str:
    still = f" It was waiting for {text('; '.join(merge.waits_for), 1000)}." if merge.waits_for else ""
    return f"its time limit has passed.{still} Ask again to start over."


def moved(merge: Merge) -> str:
    return replaced_by_push(merge.sha)


def replaced_by_push(sha: str) -> str:
    return f"a push replaced {short(sha)}, the commit that was asked for. Ask again to merge the new one."


def cannot_land(landing: Landing, base: str) -> str | None:
    if not landing.clean:
        where = f" in {some(landing.conflicts)}" if landing.conflicts else ""
        return f"it conflicts with {code(base)}{where}. Resolve that, then ask again."
    if landing.marked:
        return f"it would add conflict markers to {some(landing.marked)}. Resolve them, then ask again."
    if not landing.paths:
        return f"{code(base)} already has all of its changes, so it can be closed."
    return None


def brings_back(commits: Sequence[Commit], base: str) -> str:
    return (
        f"it would bring back {some([commit.sha[:7] for commit in commits])}, which a forced push removed "
        f"from {code(base)}. Drop that with {code(f'git rebase -i origin/{base}')}. If it is meant to "
        "return, commit it anew, or have a maintainer use GitHub's merge box."
    )


def why_rebased(base: str) -> str:
    return f"{code(base)} has changed some of the same files, so it must be tested on its tip, and "


def would_skip_ci(where: str) -> str:
    return (
        f"{where} holds a marker that skips CI, and here it could land as written. Reword it, then ask again."
    )


def behind(base: str) -> str:
    return f"branch protection wants the branch up to date with its base. Try {code(f'merge -r {base}')}."


def cannot_judge(rules: Sequence[str]) -> str:
    return (
        f"my merge could bypass rules of the branch that only GitHub can judge: {some(rules)}. "
        f"{_MOVE_THE_RULE}"
    )


def cannot_tell_source(statuses: Sequence[str]) -> str:
    return (
        f"the branch requires {some(statuses)} from one particular App, and I cannot tell who set a commit "
        "status. An administrator can let the rule accept any source."
    )


def no_rule_covers(rule: str, paths: Sequence[str]) -> str:
    return (
        f"no one rule in {code(MERGE_RULES.path)} covers all of its files. "
        f"The nearest, {code(rule)}, leaves out {some(paths)}."
    )


def notice(merge: Merge) -> Notice:
    asked = link("asked", merge.request.url)
    said = f"{code(merge.request.by)} {asked} to merge {short(merge.sha)} as soon as nothing blocks."
    return Notice(said, claim=said)


def _to(merge: Merge) -> str:
    return mention(merge.request.by)


def _bullets(obstacles: Iterable[Obstacle], base: str, bot: str) -> Iterable[str]:
    options = {"rebase": f"-r {base}", "force": "-f REASON", "ignore": "-i"}
    commands = {name: code(f"@{bot} merge {option}") for name, option in options.items()}
    for obstacle in obstacles:
        yield f"- {describe(obstacle)}"
        if way_out := _WAYS_OUT.get(obstacle.hold):
            yield f"  - {way_out.format(**commands)}"
        if obstacle.hold is Hold.NOTICE:
            yield from (f"  - {summary}" for summary in obstacle.names)


def _exceptions(merge: Merge, decision: Decision) -> list[str]:
    lines = []
    if merge.force_reason:
        lines += ["", f"**Forced** by {code(merge.request.by)}: {text(merge.force_reason, 1000)}"]
    if decision.overridden:
        verb = "Skipped with `-f`" if merge.force_reason else "Ignored with `-i`"
        lines += ["", f"{verb}: {_jobs(decision.overridden)}"]
    if decision.removed_failures:
        lines += [
            "",
            f"Failed earlier, no longer run, and ignored with `-i`: {some(decision.removed_failures)}",
        ]
    if decision.excused:
        lines += ["", f"Excused: {_jobs(decision.excused)}"]
    return lines


def _jobs(jobs: Sequence[JobVerdict]) -> str:
    ranked = sorted(jobs, key=lambda judged: (judged.verdict.rank, judged.job.full_name))
    lines = [f"- {link(code(one.job.full_name), one.job.html_url)} ({_standing(one)})" for one in ranked[:50]]
    rest = [f"- and {len(ranked) - len(lines):,} more"] if len(ranked) > len(lines) else []
    return "\n".join([count(len(jobs), "job"), *lines, *rest])


def _standing(judged: JobVerdict) -> str:
    return judged.verdict.replace("_", " ") + (", not all tests ran" if judged.untested else "")
