"""Cuts a release branch and opens its tracker. Repeating it does only what is still missing."""

from dataclasses import dataclass

from packaging.version import Version

from bot.comments.releases.tracker import new_tracker
from bot.comments.text import code, listing
from bot.config.reading import decode
from bot.github.errors import GitHubError
from bot.model.errors import InputError, Refusal
from bot.policy.releases.versions import title_version
from bot.policy.viable import first_parents, unmet
from bot.tasks.context import Context
from bot.tasks.releases.tracker import branch_for

_COMMITS_TRIED = 100


@dataclass(frozen=True, slots=True)
class Cut:
    branch: str
    commit: str
    new_branch: bool
    tracker_title: str
    tracker_body: str
    tracker_url: str | None
    """Set if the tracker exists already."""


def plan_cut(ctx: Context, version: Version, commit: str | None, *, force: bool) -> Cut:
    config, contents = ctx.config.release, ctx.github.contents
    branch = branch_for(ctx, version)
    existing = contents.ref(f"heads/{branch}")
    chosen = _on_trunk(ctx, commit) if commit else None
    trunk = ctx.repository.default_branch
    # A branch that was cut there may have had picks since.
    if existing and chosen not in (None, existing) and chosen != contents.merge_base(trunk, existing):
        raise Refusal(f"{branch} already exists, at {existing}, and was left there")
    if existing is None and version.micro:
        raise Refusal(f"{version} would be released from {branch}, which does not exist")
    if chosen and not (existing or force) and (faults := _faults(ctx, chosen)):
        raise Refusal(f"{chosen[:10]} is not green ({faults}); --force cuts there all the same")
    sha = existing or chosen or _newest_green(ctx)
    full = f"{version.major}.{version.minor}.{version.micro}"
    template = contents.file(config.tracker_template, trunk)
    body = new_tracker(
        decode(template, config.tracker_template) if template else None,
        version=full,
        branch=branch,
        commit=chosen or sha,
        classes=listing(map(code, config.classes), "or"),
        bot=ctx.config.commands.mentions[0],
    )
    trackers = ctx.github.issues.labelled(config.tracker_label, "all")
    url = next((issue.html_url for issue in trackers if title_version(issue.title) == version), None)
    return Cut(branch, sha, existing is None, f"[v{full}] Release Tracker", body, url)


def make_cut(ctx: Context, cut: Cut) -> str | None:
    """The tracker's address."""
    if cut.new_branch:
        ctx.github.contents.create_ref(f"heads/{cut.branch}", cut.commit)
    if cut.tracker_url:
        return cut.tracker_url
    issue = ctx.github.issues.create(cut.tracker_title, cut.tracker_body, [ctx.config.release.tracker_label])
    return issue.html_url if issue else None


def _on_trunk(ctx: Context, commit: str) -> str:
    trunk = ctx.repository.default_branch
    try:
        found = ctx.github.contents.commits(commit, 1)
    except GitHubError as error:
        if error.status not in (404, 422):
            raise
        found = []
    if not found:
        raise InputError(f"{commit!r} names no commit in {ctx.repo}")
    sha = found[0].sha
    if ctx.github.contents.merge_base(trunk, sha) != sha:
        raise InputError(f"{commit} is not on {trunk}")
    return sha


def _newest_green(ctx: Context) -> str:
    trunk = ctx.repository.default_branch
    history = ctx.github.contents.commits(f"heads/{trunk}", _COMMITS_TRIED)
    if not history:
        raise Refusal(f"{ctx.repo} has no commits yet")
    for commit in first_parents(history, until=None):
        if not _faults(ctx, commit.sha):
            return commit.sha
    faults = _faults(ctx, history[0].sha)
    raise Refusal(f"no recent commit of {trunk} is green (the newest: {faults}); name one with --commit")


def _faults(ctx: Context, sha: str) -> str:
    """Why the commit is not green. Without a list of required workflows, all that its push started count."""
    runs = ctx.github.actions.runs_on(sha, ctx.config.viable_strict.requires)
    started = {run.workflow for run in runs if run.event == "push" and run.conclusion != "skipped"}
    required = ctx.config.viable_strict.requires or sorted(started)
    if not required:
        return "no workflow has run on it"
    return ", ".join(f"{fault.workflow}: {fault.state}" for fault in unmet(required, runs))
