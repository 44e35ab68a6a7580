"""Takes a stack that was merged into its own base branches on to trunk, by pull requests from `/orig`."""

from datetime import timedelta

from bot.features.stacks import comments, policy
from bot.features.stacks.tasks.reading import Stacks
from bot.features.stacks.tasks.rebasing import rebase_stack, retarget_to_trunk
from bot.git.mirror import Mirror
from bot.github.releases import pulls_closed_since
from bot.model.errors import Refusal
from bot.model.events import PullEvent
from bot.model.pulls import Pull
from bot.model.work import Priority
from bot.policy import ghstack
from bot.policy.autolabel import with_prefix
from bot.policy.harmless import harmless
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.landings import landed_commits
from bot.tasks.task import task

_SWEPT = timedelta(days=3)
_SETTLED = Fact("orig pull settled", bool)
_STUCK = Fact("orig pull stuck", bool)
_REPLY = "orig-pull"


def follow_closed_pull(ctx: Context, event: PullEvent) -> None:
    pull = event.pull
    if (
        event.action != "closed"
        or not ghstack.has_stack_branch(pull)
        or not ctx.config.stacks.open_orig_pulls
    ):
        return
    if _is_in_its_base(pull):
        ctx.enqueue(open_orig_pull.work(ctx.repo, number=pull.number))
    elif ghstack.is_ghstack_pull(pull):
        _go_on_above(ctx, pull)
    else:
        # GitHub retargets them itself where it deletes a merged branch, and then only the index finds them.
        for other in (*ctx.github.pulls.where("open", base=pull.head_ref), *ctx.known_pulls.open()):
            if ghstack.is_orig_pull(other) and policy.is_same_user(other.head_ref, pull.head_ref):
                ctx.enqueue(restack_orig_pull.work(ctx.repo, number=other.number))


@task(lock="sweep/orig-pulls", priority=Priority.SWEEP, needs_server=True)
def sweep_orig_pulls(ctx: Context) -> None:
    if not ctx.config.stacks.open_orig_pulls:
        return
    since = max(ctx.watched.since, ctx.now() - _SWEPT)
    for pull in pulls_closed_since(ctx.github.api, since):
        is_recent = pull.closed_at and pull.closed_at >= since
        if is_recent and _is_in_its_base(pull) and not _SETTLED.get(ctx, pull.number, pull.head_sha):
            ctx.enqueue(open_orig_pull.work(ctx.repo, number=pull.number))
    for pull in ctx.known_pulls.open():
        if ghstack.is_orig_pull(pull) and ctx.is_active(pull):
            ctx.enqueue(restack_orig_pull.work(ctx.repo, number=pull.number))


@task(lock="orig-pulls")
def open_orig_pull(ctx: Context, *, number: int) -> None:
    with ctx.mirror() as mirror:
        stacks = Stacks(ctx, mirror)
        pull = stacks.find(number)
        if pull is None or not _is_in_its_base(pull) or _SETTLED.get(ctx, number, pull.head_sha):
            return
        try:
            on_its_way = bool(landed_commits(ctx, mirror, pull)) or _open(ctx, mirror, stacks, pull)
        except Refusal as refusal:
            ctx.reply(number, f"{_REPLY}:refused", comments.orig_refused(pull, stacks.trunk, refusal))
            return
    if on_its_way:
        _go_on_above(ctx, pull)
        _SETTLED.put(ctx, number, pull.head_sha, True)


@task(lock="orig-pulls")
def restack_orig_pull(ctx: Context, *, number: int) -> None:
    """Once what was beneath it has landed, merging it into that branch would land nothing."""
    with ctx.mirror() as mirror:
        stacks = Stacks(ctx, mirror)
        pull = stacks.find(number)
        if pull is None or not pull.is_open or _STUCK.get(ctx, number, pull.head_sha):
            return
        if stacks.landed_from(pull.head_sha):  # By `merge`, which has yet to close it.
            return
        try:
            beneath = stacks.beneath(pull)
            if not beneath.unlanded:
                retarget_to_trunk(ctx, pull)
            base = beneath.unlanded[-1].head_ref if beneath.unlanded else stacks.trunk
            movable = all(one.is_open and ghstack.is_orig_pull(one) for one in beneath.unlanded)
            if movable and not mirror.is_ancestor(stacks.root(pull).sha, stacks.tip(base)):
                rebase_stack(ctx, pull, {}, stacks.trunk, f"restack:{number}:{stacks.tip(pull.head_ref)}")
        except Refusal as refusal:
            ctx.reply(number, f"restack:{pull.head_sha}", comments.not_restacked(stacks.trunk, refusal))
            _STUCK.put(ctx, number, pull.head_sha, True)


def _open(ctx: Context, mirror: Mirror, stacks: Stacks, pull: Pull) -> bool:
    """Whether it now has an open orig pull. One that somebody closed is not opened again."""
    earlier = stacks.orig_pulls(pull)
    opened = earlier[0] if earlier else _create(ctx, mirror, stacks, pull)
    if opened is None or not opened.is_open:
        return False
    if opened.author == ctx.github.login:
        prefixes = {ctx.config.requirements.label_prefix, ctx.config.release.notes_label_prefix}
        labels = {label for prefix in prefixes for label in with_prefix(pull.labels, prefix)}
        ctx.github.issues.add_labels(opened.number, sorted(labels - set(opened.labels)))
        ctx.reply(pull.number, _REPLY, comments.orig_opened(pull, opened, stacks.trunk))
    ctx.enqueue(restack_orig_pull.work(ctx.repo, number=opened.number))
    return True


def _create(ctx: Context, mirror: Mirror, stacks: Stacks, pull: Pull) -> Pull | None:
    branch = ghstack.sibling(pull.head_ref, "orig")
    if mirror.commit(stacks.tip(branch)).tree != mirror.commit(mirror.fetch_commit(pull.head_sha)).tree:
        raise Refusal(comments.orig_differs(branch))
    beneath = stacks.beneath(pull).unlanded
    if lower := next((one for one in beneath if not ghstack.is_orig_pull(one)), None):
        if lower.is_open:
            ctx.reply(pull.number, _REPLY, comments.orig_waits(pull, lower, stacks.trunk))
        elif _is_in_its_base(lower) and not stacks.orig_pulls(lower):
            ctx.enqueue(open_orig_pull.work(ctx.repo, number=lower.number))
        else:
            raise Refusal(comments.not_open(lower, stacks.trunk))
        return None
    base = beneath[-1].head_ref if beneath else stacks.trunk
    body = comments.orig_description(pull, stacks.trunk, ctx.config.stacks.orig_pull_footer)
    return ctx.github.pulls.create(harmless(pull.title), body, branch=branch, base=base)


def _is_in_its_base(pull: Pull) -> bool:
    return pull.merged and ghstack.is_ghstack_pull(pull) and ghstack.branch_kind(pull.base_ref) == "base"


def _go_on_above(ctx: Context, pull: Pull) -> None:
    """The next one may have been merged first, and be waiting for this one."""
    for number in policy.listed_above(pull)[:1]:
        ctx.enqueue(open_orig_pull.work(ctx.repo, number=number))
