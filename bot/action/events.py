"""What the Action does for each kind of event."""

import json
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, partial

import structlog

from bot.action.commands import Commands, OwnRun
from bot.action.pulls import announce, catch_up, look_up, may_be_on_a_pull, pulls_of
from bot.action.stamps import Gate, Progress, essentials
from bot.action.worker import Worker
from bot.commands.conversation import lines_for_the_bot
from bot.github.actions import WORKFLOW_RUN
from bot.github.events import ISSUE_COMMENT, PULL_REQUEST
from bot.github.payloads import parse_issue, timestamp
from bot.model.ci import PASSING, Run
from bot.model.events import CommentEvent, Delivery
from bot.model.pulls import Issue, Pull
from bot.model.work import Work
from bot.routes.deliveries import SWEEPS, work_for
from bot.routes.serverless import NEEDS_OPEN_PULLS
from bot.tasks.context import Context, Services
from bot.tasks.tracking import sync_open_pulls
from bot.tasks.triage.issues import is_about_ci
from bot.triage.marks import SEV_LABEL, has_label
from bot.web.intake import record

log = structlog.get_logger()

_SWEPT = timedelta(days=1)
_ISSUES_FOLLOWED = timedelta(hours=2)
# The rest of the hour's requests is for events.
_SWEEP_SHARE = 0.5


class Action:
    def __init__(self, services: Services, worker: Worker, repo: str, own_run: OwnRun) -> None:
        self._ctx = Context(services, Work("handle-event", repo, {}))
        self._worker = worker
        self._own_run = own_run
        self._commands = Commands(self._ctx, worker, own_run)

    def handle(self, delivery: Delivery) -> None:
        payload = json.loads(delivery.body)
        if delivery.event == WORKFLOW_RUN.name:
            self._handle_run(delivery, WORKFLOW_RUN.parse(payload))
        elif delivery.event == ISSUE_COMMENT.name:
            self._handle_comment(delivery, ISSUE_COMMENT.parse(payload))
        elif delivery.event == PULL_REQUEST.name and PULL_REQUEST.parse(payload).pull.is_open:
            self._deliver(delivery)
            pull = PULL_REQUEST.parse(payload).pull
            catch_up(self._ctx, self._worker, pull, *look_up(self._ctx, pull.head_sha))
        else:
            if delivery.event in NEEDS_OPEN_PULLS:
                sync_open_pulls(self._ctx)
            self._deliver(delivery)
        self._worker.finish()

    def sweep(self) -> None:
        """Commands first, and then the pull requests that changed last, for as long as requests last."""
        ctx = self._ctx
        self._commands.run_missed(ctx.github.issues.comments_since(self._commands.since()))
        pulls = ctx.github.pulls.updated_since(ctx.now() - _SWEPT)
        for pull in pulls:
            ctx.known_pulls.save(pull)
        for one in SWEEPS:
            ctx.enqueue(one.work(ctx.repo))
        self._worker.finish()
        for done, pull in enumerate(pulls):
            if self._share_spent() >= _SWEEP_SHARE:
                log.warning("sweep_cut_short", reason="half of the hour is spent", left=len(pulls) - done)
                return
            self._sweep_pull(ctx.known_pull(pull.number))

    def _sweep_pull(self, pull: Pull) -> None:
        ctx = self._ctx
        if pull.is_open:
            progress, gate = look_up(ctx, pull.head_sha)
            if not _has_seen(gate, pull, progress) or (gate and self._may_be_outdated(gate, pull, progress)):
                catch_up(ctx, self._worker, pull, progress, gate)
        elif ctx.is_active(pull):
            announce(ctx, "closed", pull)
            self._worker.finish()

    def _may_be_outdated(self, gate: Gate, pull: Pull, progress: Progress) -> bool:
        """An excuse begins or ends, and another system's check reports, with no event for the Action."""
        changed = self._changed_ci_issues
        if any(has_label(issue, SEV_LABEL) for issue in changed) or (changed and progress.failures):
            return True
        return progress.failures > 0 if gate.conclusion == "success" else self._ctx.is_active(pull)

    @cached_property
    def _changed_ci_issues(self) -> list[Issue]:
        """The `ci: sev`, `UNSTABLE` and `DISABLED` issues that were opened, edited or closed of late."""
        since = timestamp(self._ctx.now() - _ISSUES_FOLLOWED)
        listed = map(parse_issue, self._ctx.github.api.pages("issues", state="all", since=since))
        return [issue for issue in listed if is_about_ci(replace(issue, is_open=True))]

    def _handle_run(self, delivery: Delivery, run: Run) -> None:
        ctx = self._ctx
        if run.event == "merge_group":
            # A pass decides nothing while others run, and judging the commit takes thirty requests.
            if run.finished and not (run.conclusion in PASSING and self._progress(run).is_running):
                self._deliver(delivery)
            return
        if not may_be_on_a_pull(run):
            if run.event == "workflow_dispatch":  # A backend run is on trunk, but for a pull request.
                sync_open_pulls(ctx)
            if run.finished or run.event == "workflow_dispatch":
                self._deliver(delivery)
            return
        gate = None if self._own_run.is_rerun else Gate.on(ctx.github, run.sha)
        # One more start is no news where CI is known to run. This run's end will bring the rest.
        if gate and not run.finished and gate.has_seen_ci(Progress.of([run])):
            return
        progress = self._progress(run)
        if gate and gate.has_seen_ci(progress):
            return
        pulls = pulls_of(ctx, run)
        if pulls or run.event == "push":  # A tag's run that its pull request has left behind is cancelled.
            self._deliver(delivery)
        for pull in pulls:
            catch_up(ctx, self._worker, pull, progress, gate)

    def _progress(self, run: Run) -> Progress:
        return Progress.of(self._ctx.github.actions.runs_on(run.sha), run)

    def _handle_comment(self, delivery: Delivery, event: CommentEvent) -> None:
        ctx, number = self._ctx, event.issue.number
        if event.action != "created" or not lines_for_the_bot(ctx, event.comment):
            self._deliver(delivery)
            return
        earlier = ((number, one) for one in ctx.github.issues.comments(number) if one.id < event.comment.id)
        if self._commands.run_missed(earlier):
            return
        self._commands.run_new(event.comment, partial(self._deliver, delivery))
        if not self._worker.undone():
            self._follow_commands(event)

    def _follow_commands(self, event: CommentEvent) -> None:
        """A label that a command added, or a pull request that it opened, causes no event here."""
        ctx = self._ctx
        for pull in ctx.github.pulls.updated_since(event.comment.created_at):
            is_asked = pull.number == event.issue.number
            if not pull.is_open or not (is_asked or pull.author == ctx.github.login):
                continue
            ctx.known_pulls.save(pull)
            progress, gate = look_up(ctx, pull.head_sha)
            added = set(pull.labels) - set(event.issue.labels) if is_asked else set()
            for label in sorted(added):
                announce(ctx, "labeled", pull, label)
            is_same = is_asked and essentials(pull) == essentials(replace(pull, labels=event.issue.labels))
            if not _has_seen(gate, pull, progress) and (gate or not is_same):
                catch_up(ctx, self._worker, pull, progress, gate)

    def _deliver(self, delivery: Delivery) -> None:
        record(self._ctx.services, [(delivery, work_for(delivery))])

    def _share_spent(self) -> float:
        budget = self._ctx.services.github.budget
        known = [one for one in (budget.standings() if budget else ()) if one.limit]
        return max((1 - (one.remaining or 0) / (one.limit or 1) for one in known), default=0)


def _has_seen(gate: Gate | None, pull: Pull, progress: Progress) -> bool:
    return gate is not None and gate.has_seen_ci(progress) and gate.has_seen_pull(pull, progress)
