"""`verify` and `run`."""

import re
from dataclasses import dataclass

from bot.commands.ci import JobArgs, author_retries_left, jobs_named
from bot.commands.context import CommandContext
from bot.commands.grammar import UsageError, argument, command
from bot.commands.handover import hand_over, taken_over
from bot.comments.text import code, text
from bot.features.evidence import comments
from bot.features.evidence.model import TRUNK, Progress
from bot.features.evidence.policy.ways import PushTag
from bot.features.evidence.tasks.commits import experiments_of, is_on
from bot.features.evidence.tasks.experiments import plan
from bot.features.evidence.tasks.review import ASKED, Asked
from bot.features.evidence.tasks.starting import is_on_trunk
from bot.github.errors import GitHubError
from bot.model.ci import Source
from bot.model.errors import Refusal
from bot.model.pulls import Role
from bot.model.utterances import Utterance
from bot.model.work import Priority
from bot.store.marks import Retries
from bot.tasks.context import Context
from bot.tasks.task import task
from bot.tasks.triage.status import fresh_report, refresh_status


@dataclass(frozen=True)
class RunArgs:
    sha: str = argument(metavar="SHA", help="A commit of the default branch: its id, or the start of that.")


@command(JobArgs, needs=Role.CONTRIBUTOR, example="verify pull / unittest", needs_server=True)
def verify(ctx: CommandContext, args: JobArgs) -> None:
    """Find out whether failed jobs come from this change, by running them again here and on the base.

    Without write access, the author may ask where `evidence` is set. It counts as one of their retries.
    """
    work = finish_verify.work(
        ctx.repo, number=ctx.number, utterance=ctx.utterance, position=ctx.position, job=args.job
    )
    hand_over(ctx, work)


@task(lock="ci-commands/{number}", priority=Priority.COMMAND, needs_server=True)
def finish_verify(ctx: Context, *, number: int, utterance: Utterance, position: int, job: str) -> None:
    """A task, since there may be logs to read."""
    with taken_over(ctx, utterance, position) as asked:
        retries, pull = Retries(ctx.db, ctx.repo), ctx.pull(number)
        if retries.has(asked.key):
            return
        if not pull.is_open:
            raise Refusal("this pull request is closed, so nothing is run for it.")
        if not is_on(ctx) or asked.user != pull.author:
            asked.require(Role.WRITE, "`verify` here")
        report = fresh_report(ctx, pull)
        if not asked.has(Role.WRITE):
            author_retries_left(asked, pull, report)
        named = (one.job for one in jobs_named(report, job))
        if not (failed := [one for one in named if one.failed and one.source is Source.JOB]):
            raise Refusal(f"no {'such ' if job else ''}job of GitHub Actions has failed on this commit.")
        asked.say(comments.verifying(failed))
        earlier = ASKED.get(ctx, number, pull.head_sha)
        jobs = (earlier.jobs if earlier else {}) | {one.full_name: one.id for one in failed}
        with ctx.db.write():
            retries.add(asked.key, pull.head_sha, asked.user, ctx.now())
            ASKED.put(ctx, number, pull.head_sha, Asked(ctx.now(), jobs))
            ctx.enqueue(refresh_status.work(ctx.repo, number=number))


@command(RunArgs, needs=Role.WRITE, example="run 4f2a9c1", on_issues=True, needs_server=True)
def run(ctx: CommandContext, args: RunArgs) -> None:
    """Run full CI on a trunk commit, by pushing the evidence tag."""
    if ctx.config.evidence.tag is None:
        raise Refusal("this takes `evidence.tag` in `.github/lamplighter.yml`: the tag that starts full CI.")
    sha = _trunk_commit(ctx, args.sha.strip("`").lower().rpartition("/")[2])
    tag = ctx.config.evidence.tag_for(sha) or ""
    store, reason = experiments_of(ctx), f"asked for by {ctx.user} ({ctx.key})"
    earlier = [one for one in store.on(sha) if one.tag]
    ours = any(one.reason == reason for one in earlier)
    live = next((one for one in earlier if one.is_open), None)
    already = not ours and (live is not None or ctx.github.contents.ref(f"tags/{tag}") is not None)
    if live:
        store.update(live.key, asker=TRUNK)
    elif not (ours or already):
        standing = plan(ctx, PushTag(f"tag/{sha}/{len(earlier)}"), sha, (), reason, TRUNK)
        if standing.progress is Progress.OVER_BUDGET:
            raise Refusal(f"{text(standing.reason)}. Ask again later, or raise `evidence.runs_per_day`.")
    ctx.say(comments.running_all(sha, tag, ctx.repository.html_url, already=already))


def _trunk_commit(ctx: CommandContext, typed: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{7,64}", typed):
        raise UsageError("name the commit by at least 7 digits of its id")
    try:
        (commit,) = ctx.github.contents.commits(typed, 1)
    except GitHubError as error:
        if error.status not in (404, 422):
            raise
        raise Refusal(f"this repository has no commit {code(typed)}.") from None
    if not is_on_trunk(ctx, commit.sha):
        raise Refusal(
            f"{code(typed)} is not on {code(ctx.repository.default_branch)}, and a tag would run its code "
            "with secrets. For a pull request, use a `ciflow` label."
        )
    return commit.sha
