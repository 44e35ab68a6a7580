"""Tells a culprit's author once, opens the revert, and lands it when CI shows that it mends trunk."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from bot.comments import merging as merge_wording
from bot.comments.text import code, text
from bot.config.probot import PROBOT
from bot.features.evidence.tasks.experiments import want
from bot.features.incidents import comments
from bot.features.incidents.model import STOP_LABELS, Blame, Ending, Incident
from bot.features.incidents.policy.reverts import (
    is_revert,
    must_still_fail_on,
    sighting_on_revert,
    stop_labels,
    undoes,
)
from bot.features.incidents.store import Blames, Incidents, Stored
from bot.features.incidents.tasks.publishing import publish_incident
from bot.model.errors import Refusal
from bot.model.merging import Hold, Request
from bot.model.pulls import Pull, Role
from bot.model.verdicts import Report
from bot.policy.exported import exported_revision
from bot.policy.merge_rules import opinions
from bot.store.trunk import TrunkCommits
from bot.store.trunk_history import COMMITS
from bot.tasks.context import Context
from bot.tasks.landings import find_landing, landed_together
from bot.tasks.merging.landing import land
from bot.tasks.merging.revert import propose_revert
from bot.tasks.origins import pull_behind
from bot.tasks.task import task
from bot.tasks.triage.status import fresh_report

_DAY = timedelta(days=1)
# No event tells when GitHub has made up its mind about a merge.
_RECHECK_SECONDS = 60


def follow_culprits(ctx: Context) -> None:
    named = {one.incident.culprit for one in Incidents(ctx.db, ctx.repo).ongoing()}
    for sha in sorted(filter(None, named | {one.sha for one in Blames(ctx.db, ctx.repo).unsettled()})):
        ctx.enqueue(follow_culprit.work(ctx.repo, sha=sha, base=ctx.repository.default_branch))


@task(lock="land/{base}", needs_server=True)
def follow_culprit(ctx: Context, *, sha: str, base: str) -> None:
    if ctx.settings.shadow:
        return
    blame = Blames(ctx.db, ctx.repo).get(sha)
    ongoing = [one for one in Incidents(ctx.db, ctx.repo).ongoing() if one.incident.culprit == sha]
    speaking = sorted(ongoing, key=lambda one: not (blame and one.incident.key == blame.incident))
    if stored := next((one for one in speaking if one.posted.number), None):
        known = blame or _first_blame(ctx, sha)
        _Culprit(ctx, replace(known, incident=stored.incident.key, settled=False), stored).follow()
    elif blame and not blame.settled and not ongoing:
        _settle(ctx, blame)


def _first_blame(ctx: Context, sha: str) -> Blame:
    """A message can name any pull request, so it must also be what that one landed."""
    pull = pull_behind(ctx, sha)
    if pull and pull.merge_commit != sha:
        with ctx.mirror() as mirror:
            landed = find_landing(ctx, mirror, pull).commits
        pull = pull if any(commit.sha == sha for commit in landed) else None
    if pull:
        return Blame(sha, "", pull.number, pull.author)
    (commit,) = ctx.github.contents.commits(sha, 1)
    return Blame(sha, "", author=commit.author)


def _accusation_key(blame: Blame) -> str:
    """A commit that is named anew after a retraction gets a comment of its own."""
    return f"culprit:{blame.sha}" + ":again" * blame.retractions


def _settle(ctx: Context, blame: Blame) -> None:
    """No incident names the commit any more."""
    stored, note = Incidents(ctx.db, ctx.repo).get(blame.incident), ""
    if stored and blame.told and blame.pull and blame.author and stored.incident.culprit != blame.sha:
        ctx.reply(blame.pull, f"{_accusation_key(blame)}:retracted", comments.retraction(blame.author))
        blame = replace(blame, told=False, retractions=blame.retractions + 1)
    if blame.revert:
        revert = ctx.pull(blame.revert)
        is_fixed = stored is not None and stored.incident.ending is not Ending.LOST
        # Once someone has added to it, or trunk may still be broken, it is theirs to decide.
        if revert.is_open and revert.head_sha == blame.revert_sha and stored and is_fixed:
            ctx.reply(revert.number, "revert:needless", comments.revert_needless(stored.posted.number or 0))
            ctx.github.issues.update(revert.number, state="closed")
            revert = replace(revert, is_open=False)
        note = comments.proposed(revert.number) if revert.is_open else comments.revert_ended(revert)
    _save(ctx, replace(blame, note=note, settled=True))


def _save(ctx: Context, blame: Blame) -> None:
    store = Blames(ctx.db, ctx.repo)
    if store.get(blame.sha) != blame:
        named = (one.incident for one in Incidents(ctx.db, ctx.repo).ongoing())
        with ctx.db.write():
            store.save(blame, ctx.now())
            for key in {blame.incident, *(one.key for one in named if one.culprit == blame.sha)}:
                ctx.enqueue(publish_incident.work(ctx.repo, key=key))


class _Culprit:
    def __init__(self, ctx: Context, blame: Blame, stored: Stored) -> None:
        self._ctx = ctx
        self._blame = blame
        self._incident: Incident = stored.incident
        self._posted = stored.posted
        self._config = ctx.config.incidents

    def follow(self) -> None:
        ctx, blame, proof = self._ctx, self._blame, self._incident.proof
        if not blame.told and blame.pull and blame.author and proof and not self._posted.dismissed:
            said = comments.accusation(self._incident, proof, self._posted.number or 0, blame.author)
            ctx.reply(blame.pull, _accusation_key(blame), said)
            self._save(told=True)
        self._save(note=self._revert())

    def _save(self, **changes: Any) -> None:
        self._blame = replace(self._blame, **changes)
        _save(self._ctx, self._blame)

    def _revert(self) -> str:
        """Takes the revert one step on, and says how it stands."""
        ctx, mode = self._ctx, self._config.mode if self._config.enabled else "notify"
        if self._blame.revert is None:
            if mode == "notify" or self._posted.dismissed:
                return ""
            if reason := self._propose():
                return reason
        revert = ctx.pull(self._blame.revert or 0)
        if not revert.is_open:
            return comments.revert_ended(revert)
        if mode != "revert" or self._posted.dismissed:
            return comments.proposed(revert.number)
        try:
            return self._land(revert)
        except Refusal as refusal:
            return comments.not_landing(revert.number, str(refusal))

    def _propose(self) -> str | None:
        """Why there is no revert, if there is none."""
        ctx, blame = self._ctx, self._blame
        if blame.pull is None:
            return comments.NO_PULL
        pull, (commit,) = ctx.pull(blame.pull), ctx.github.contents.commits(blame.sha, 1)
        if is_revert(commit.message) or is_revert(f"{pull.title}\n\n{pull.body}"):
            return comments.REVERT_OF_A_REVERT
        if revision := exported_revision(pull.body) or exported_revision(commit.message):
            return comments.exported(revision)
        if not ctx.config.revert.enabled:
            return comments.not_reverted("`revert` is turned off in this repository.")
        if stopped_by := self._stopped_by(pull):
            return comments.switched_off(stopped_by)
        if theirs := self._revert_by_hand(pull):
            return comments.proposed(theirs.number)
        limit, store = self._config.reverts_per_day, Blames(ctx.db, ctx.repo)
        if blame.reverted_at is None and store.reverts_since(ctx.now() - _DAY) >= limit:
            return comments.over_the_limit(limit)
        with ctx.mirror() as mirror:
            if others := landed_together(ctx, mirror, pull, find_landing(ctx, mirror, pull)):
                return comments.undoes_others(others)
        return self._open(pull)

    def _revert_by_hand(self, culprit: Pull) -> Pull | None:
        """One that its author or a maintainer has opened. Anyone can give a pull request such a title."""
        ctx = self._ctx
        alike = (one for one in ctx.known_pulls.open() if undoes(one, culprit, self._blame.sha))
        for one in (one for one in alike if one.author != ctx.github.login):
            if one.author == culprit.author or ctx.github.role(one.author) >= Role.WRITE:
                return one
        return None

    def _open(self, pull: Pull) -> str | None:
        ctx = self._ctx
        request = Request(
            f"incident:{self._incident.key}", ctx.github.login, ctx.now(), self._posted.url or ""
        )
        # Counted first, since GitHub's answer may be lost.
        self._save(reverted_at=ctx.now())
        try:
            revert = propose_revert(ctx, pull, request, "autorevert", comments.revert_reason(self._incident))
        except Refusal as refusal:
            self._save(reverted_at=None)
            return comments.not_reverted(str(refusal))
        assert revert is not None
        # The job that broke may run on a pull request only under the label of the evidence tag.
        label = (ctx.config.evidence.tag or "").removesuffix("/{sha}")
        if label in ctx.file(PROBOT).ciflow_push_tags:
            ctx.github.issues.add_labels(revert.number, [label])
        (head,) = ctx.github.contents.commits(revert.head_sha, 1)
        is_ours = revert.author == ctx.github.login and request.url in head.message
        self._save(revert=revert.number, revert_sha=revert.head_sha if is_ours else None)
        return None

    def _land(self, revert: Pull) -> str:
        ctx = self._ctx
        if revert.head_sha != self._blame.revert_sha or revert.base_ref != ctx.repository.default_branch:
            raise Refusal("it is not the revert that I made for this incident.")
        if revert.draft:
            raise Refusal("someone has made it a draft.")
        if waits_for := list(self._lacking(fresh_report(ctx, revert))):
            return comments.landing_after(revert.number, waits_for)
        # People are heard last, so that a label added while CI was being read still counts.
        revert = self._check_still_wanted(revert)
        (commit,) = ctx.github.contents.commits(revert.head_sha, 1)
        message = commit.message.partition("\n")[2].strip()
        outcome = land(ctx, revert, title=f"{revert.title} (#{revert.number})", message=message)
        if not outcome.obstacles:
            return comments.revert_ended(replace(revert, merged=True))
        if any(obstacle.hold is Hold.GITHUB for obstacle in outcome.obstacles):
            again = follow_culprit.work(ctx.repo, sha=self._blame.sha, base=revert.base_ref)
            ctx.enqueue(again, _RECHECK_SECONDS)
        return comments.landing_after(revert.number, list(map(merge_wording.describe, outcome.obstacles)))

    def _lacking(self, report: Report) -> Iterator[str]:
        ctx, incident, job = self._ctx, self._incident, self._incident.searched
        assert job is not None
        seen = sighting_on_revert(incident, job, report)
        if seen and seen.failure and not seen.recovered:
            raise Refusal(f"{text(job.full_name)} fails on it in the same way.")
        if seen is None:
            yield f"{text(job.full_name)} to show on it that the failure is gone"
        if report.blocking or report.untested:
            yield "its CI to pass"
        elif seen and (
            sha := must_still_fail_on(incident, report, TrunkCommits(ctx.db, ctx.repo).latest(COMMITS))
        ):
            want(ctx, sha, job.workflow, job.name, reason=f"whether {job.full_name} still needs its revert")
            yield f"a result on {sha[:10]}, in case trunk has been fixed meanwhile"
        yield from (f"the end of #{sev.number}" for sev in report.sevs if sev.blocks_merges)

    def _check_still_wanted(self, seen: Pull) -> Pull:
        ctx = self._ctx
        ctx.refresh_repository()
        revert, config = ctx.pull(seen.number), ctx.config.incidents
        if not (config.enabled and config.mode == "revert"):
            raise Refusal("the configuration no longer allows that.")
        if (revert.head_sha, revert.base_ref, revert.is_open) != (seen.head_sha, seen.base_ref, True):
            raise Refusal("it has just been changed.")
        if not ctx.github.issues.get(self._posted.number or 0).is_open:
            raise Refusal("this incident has been closed.")
        if stopped_by := self._stopped_by(ctx.pull(self._blame.pull or 0), revert):
            raise Refusal(f"#{stopped_by} has a label that forbids it.")
        reviews = ctx.github.pulls.reviews(revert.number)
        said = opinions(reviews, author=revert.author, asker=revert.author, reviewed=None, retargeted_at=None)
        if objector := next((user for user in said.objecting if ctx.github.role(user) >= Role.WRITE), None):
            raise Refusal(f"{code(objector)} has asked for changes.")
        return revert

    def _stopped_by(self, *pulls: Pull) -> int | None:
        """An open issue, or one of `pulls`, to which a maintainer has added a label against reverts."""
        issues = self._ctx.github.issues
        labelled = [issue.number for label in STOP_LABELS for issue in issues.labelled(label)]
        numbers = [*(pull.number for pull in pulls if stop_labels(pull.labels)), *labelled]
        return next((number for number in numbers if self._is_maintainers_word(number)), None)

    def _is_maintainers_word(self, number: int) -> bool:
        """An issue template adds labels in a stranger's name. With no record yet of who did, it counts."""
        github = self._ctx.github
        changes = github.issues.history(number)
        actors = {one.actor for one in changes if one.kind == "labeled" and stop_labels([one.label or ""])}
        return not actors or any(who == github.login or github.role(who) >= Role.TRIAGE for who in actors)
