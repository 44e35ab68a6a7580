"""`cut`: the branch and its tracker, and then the chores that the repository has configured."""

from collections.abc import Callable
from functools import partial

from packaging.version import Version

from bot.comments.text import code, link, marker, text
from bot.config.releases import RELEASE_ONLY, EditTemplate
from bot.features.shipping.model import Answer
from bot.features.shipping.policy import variables
from bot.features.shipping.tasks.edits import Chore, propose
from bot.features.shipping.tasks.shipment import Shipment
from bot.github.actions import LISTING_LAG
from bot.github.errors import GitHubError, NotInstalled
from bot.model.errors import InputError, Refusal, TryLater
from bot.policy.releases.versions import branch_version, final_tag
from bot.tasks.releases.cutting import Cut, make_cut, plan_cut
from bot.tasks.releases.tracker import Tracker, release_branches

_STARTING = "I am starting"


def cut(shipment: Shipment) -> Answer:
    ctx, order = shipment.ctx, shipment.order
    if order.force and not order.commit:
        raise InputError("--force needs --commit")
    begun_at = shipment.noted("cut at")  # Trunk, and with it `--commit main`, may have moved since.
    plan = plan_cut(ctx, shipment.version, begun_at or order.commit, force=order.force)
    if plan.new_branch:
        shipment.note("cut at", plan.commit)
    new_branch = plan.new_branch or begun_at is not None
    new_tracker = shipment.makes("tracker", missing=not plan.tracker_url)
    url = plan.tracker_url if order.dry_run else make_cut(ctx, plan)
    lines = [
        f"{code(plan.branch)} {_made(shipment, new_branch)} at {begun_at or plan.commit}",
        f"{link(text(plan.tracker_title), url)} {_made(shipment, new_tracker)}",
    ]
    succeeded = True
    for name, chore in _chores(shipment, plan).items():
        try:
            lines.append(f"{name}: {chore()}")
        except NotInstalled:
            raise
        except (Refusal, GitHubError) as error:
            reason = str(error) if isinstance(error, Refusal) else text(str(error), 600)
            lines.append(f"{name} **failed**, and cutting again tries once more. {reason}")
            succeeded = False
    return Answer("\n".join(f"- {line}" for line in lines), succeeded)


def _made(shipment: Shipment, is_new: bool) -> str:
    return "exists already" if not is_new else "would be created" if shipment.order.dry_run else "created"


def _chores(shipment: Shipment, plan: Cut) -> dict[str, Callable[[], str]]:
    ctx, version = shipment.ctx, shipment.version
    config, trunk = ctx.config.release.cut, ctx.repository.default_branch
    chores: dict[str, Callable[[], str]] = {}
    if config.orig_branch:
        chores[code(f"orig/{plan.branch}")] = partial(_keep_the_cut, shipment, plan)
    if not (config.branch_edits or config.trunk_edits or config.workflow) or _is_past(shipment, plan):
        return chores
    values = variables(version, plan.branch)
    if config.branch_edits:
        chore = Chore(
            config.branch_edits,
            plan.branch,
            f"release-only-{values['version']}",
            f"{RELEASE_ONLY} Prepare {values['version']}",
            f"The release-only edits for {values['version']}, from `release.cut.branch_edits`.",
        )
        chores["The branch's edits"] = partial(propose, shipment, chore, values, plan.commit)
    if config.trunk_edits and not version.micro and not _has_later_branch(shipment):
        chore = Chore(
            config.trunk_edits,
            trunk,
            f"after-cutting-{values['series']}",
            f"Start work on {values['next']}",
            f"{code(plan.branch)} is cut. These edits are from `release.cut.trunk_edits`.",
        )
        chores["Trunk's edits"] = partial(propose, shipment, chore, values, None)
    if config.workflow:
        inputs = {
            name: EditTemplate(one).safe_substitute(values) for name, one in config.workflow_inputs.items()
        }
        chores[code(config.workflow)] = partial(_dispatch, shipment, plan.branch, config.workflow, inputs)
    return chores


def _is_past(shipment: Shipment, plan: Cut) -> bool:
    """Cutting an old version again must not set the branch's version back."""
    if plan.new_branch:
        return False
    tags = shipment.refs.tags
    return bool(final_tag(tags, shipment.version)) or any(Version(tag) > shipment.version for tag in tags)


def _has_later_branch(shipment: Shipment) -> bool:
    prefix = shipment.ctx.config.release.branch_prefix
    others = filter(None, (branch_version(name, prefix) for name in release_branches(shipment.ctx)))
    return any(other > shipment.version for other in others)


def _keep_the_cut(shipment: Shipment, plan: Cut) -> str:
    ctx, name = shipment.ctx, f"heads/orig/{plan.branch}"
    with ctx.mirror() as mirror:
        existing = mirror.remote_tip(f"refs/{name}")
        is_new = shipment.makes(name, missing=not existing)
        if existing:
            return f"{_made(shipment, is_new)} at {existing}"
        trunk = mirror.fetch_branch(ctx.repository.default_branch)
        sha = mirror.merge_base(trunk, mirror.fetch_commit(plan.commit))
    if sha is None:
        raise Refusal("The branch shares no history with trunk.")
    if not shipment.order.dry_run:
        ctx.github.contents.create_ref(name, sha)
    return f"{_made(shipment, is_new=True)} at {sha}"


def _dispatch(shipment: Shipment, branch: str, workflow: str, inputs: dict[str, str]) -> str:
    """A dispatch cannot be repeated safely, so the tracker is told before and after it."""
    ctx, key = shipment.ctx, f"dispatch:{shipment.order.version}"
    tracker = Tracker(ctx, branch, trust_apps=shipment.order.at_a_terminal, version=shipment.version)
    note = tracker.find(key)
    is_done = note is not None and _STARTING not in note.body
    is_new = shipment.makes(key, missing=not is_done)
    if is_done:
        return "started" if is_new else "was started before"
    if shipment.order.dry_run or ctx.settings.shadow:
        return "would be started"
    if tracker.current is None:
        raise Refusal("The tracker is closed.")
    runs = (
        ctx.github.actions.runs(workflow=workflow, branch=branch, event="workflow_dispatch", limit=1)
        if note
        else []
    )
    if not (note and any(run.created_at >= note.created_at for run in runs)):
        if note and (wait := note.created_at + LISTING_LAG - ctx.now()).total_seconds() > 0:
            raise TryLater(f"GitHub may not list the run of {workflow} yet", after=wait.total_seconds())
        note = note or ctx.github.issues.add_comment(
            tracker.current.number, f"{marker(key)}\n{_STARTING} {code(workflow)}."
        )
        assert note is not None
        try:
            ctx.github.actions.dispatch(workflow, branch, inputs)
        except GitHubError:
            ctx.github.issues.delete_comment(note.id)
            raise
    ctx.github.issues.edit_comment(note.id, f"{marker(key)}\nI started {code(workflow)} on {code(branch)}.")
    return "started"
