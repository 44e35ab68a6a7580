"""One version on its way out: what every step needs to know of it."""

from dataclasses import replace
from functools import cached_property

from packaging.version import Version

from bot.comments.text import code
from bot.features.shipping.model import Order
from bot.github.errors import GitHubError
from bot.model.commits import Commit
from bot.model.errors import Refusal
from bot.model.pulls import Issue
from bot.model.readiness import Hold, HoldKind
from bot.model.releases import Release
from bot.policy.releases.readiness import stale_candidate, with_waivers
from bot.policy.releases.versions import candidate_tags, final_tag, title_version
from bot.tasks.context import Context
from bot.tasks.facts import Fact
from bot.tasks.releases.survey import ReleaseRefs, fetch_release, survey
from bot.tasks.releases.tracker import Tracker

_NO_ISSUE = 0


class Shipment:
    def __init__(self, ctx: Context, order: Order) -> None:
        self.ctx = ctx
        self.order = order
        self.version = Version(order.version)
        self.tracker = Tracker(ctx, order.branch, trust_apps=order.at_a_terminal, version=self.version)
        self.bot = ctx.config.commands.mentions[0]

    @cached_property
    def refs(self) -> ReleaseRefs:
        if (refs := fetch_release(self.ctx, self.order.branch)) is None:
            advice = code(f"@{self.bot} release cut {self.order.version}")
            raise Refusal(f"the branch {code(self.order.branch)} does not exist. {advice} makes it.")
        return refs

    @property
    def candidates(self) -> list[str]:
        return candidate_tags(self.refs.tags, self.version)

    @property
    def final(self) -> str | None:
        return final_tag(self.refs.tags, self.version)

    @property
    def issue(self) -> Issue:
        """This version's tracker, open or not."""
        issues = self.tracker.issues
        if not issues or title_version(issues[-1].title) != self.version:
            raise Refusal(f"{self.order.version} has no release tracker. Cutting it opens one.")
        return issues[-1]

    @property
    def duplicates(self) -> list[Issue]:
        """Any other trackers of this version, as when two people each opened one."""
        return [one for one in self.tracker.issues[:-1] if title_version(one.title) == self.version]

    def require_open_tracker(self) -> None:
        if not self.issue.is_open:
            raise Refusal(
                f"the tracker of {self.order.version}, #{self.issue.number}, is closed. Reopen it first."
            )

    @cached_property
    def release(self) -> Release:
        """The branch as it is now."""
        return survey(self.ctx, self.order.branch, self.tracker)

    def holds_at(self, sha: str) -> list[Hold]:
        """What holds this commit. Later commits are not in it, but a pick that is still missing counts."""
        now = list(self.release.holds or ())
        if sha == self.release.tip:
            return now
        then = survey(self.ctx, self.order.branch, self.tracker, at=sha).holds or ()
        return [one for one in then if one.kind is not HoldKind.PICK] + [
            one for one in now if one.kind is HoldKind.PICK
        ]

    def holds_on_publishing(self, candidate: str) -> list[Hold]:
        """A tag is never moved, so leaving out what came after the candidate must be somebody's decision."""
        sha = self.refs.tags[candidate]
        holds = self.holds_at(sha)
        if later := self.commits(self.release.tip, sha):
            stale = stale_candidate(candidate, later, self.ctx.repository.html_url)
            holds += with_waivers([stale], self.tracker.read().waivers)
        return holds

    def commits(self, tip: str, since: str) -> list[Commit]:
        with self.ctx.mirror() as mirror:
            return mirror.log(tip, exclude=[since], first_parent=True)

    def tag(self, name: str, sha: str) -> None:
        """GitHub refuses a ref that exists, so no race can move one."""
        try:
            self.ctx.github.contents.create_ref(f"tags/{name}", sha)
        except GitHubError:
            now = fetch_release(self.ctx, self.order.branch)
            if now is None or name not in now.tags:
                raise
            if now.tags[name] != sha:
                raise Refusal(
                    f"someone has just tagged {code(name)} at {now.tags[name]}, so I left it."
                ) from None
        self.refs = replace(self.refs, tags={**self.refs.tags, name: sha})

    def makes(self, thing: str, *, missing: bool) -> bool:
        """Ask before making `thing`. A try after a crash finds it there, though it is this order's work."""
        if missing:
            self.note(thing, "made")
        return missing or self.noted(thing) is not None

    def note(self, name: str, value: str) -> None:
        """For later tries of this order."""
        if not self.order.dry_run:
            self._fact(name).put(self.ctx, _NO_ISSUE, self.order.key, value)

    def noted(self, name: str) -> str | None:
        return self._fact(name).get(self.ctx, _NO_ISSUE, self.order.key)

    def _fact(self, name: str) -> Fact[str]:
        return Fact(f"shipping {self.order.version}: {name}", str)

    def announce(self, tag: str, text: str) -> None:
        """What was done at a terminal is told on the tracker too."""
        if self.order.at_a_terminal and not self.order.dry_run and self.issue.is_open:
            self.ctx.reply(self.issue.number, f"tagged:{tag}", text)
