"""Webhook payloads. The state says what happened with its own objects, and each is shown here."""

from bot.sim.render import accounts, ci, commits, issues
from bot.sim.state.accounts import Installation, User
from bot.sim.state.actions import Run
from bot.sim.state.base import Json
from bot.sim.state.checks import CheckRun, Status
from bot.sim.state.github import GitHub
from bot.sim.state.issues import Comment, Issue, Label
from bot.sim.state.merge_queue import Group
from bot.sim.state.pulls import Pull, Review
from bot.sim.state.refs import Push
from bot.sim.state.repository import Repository
from bot.sim.state.workflows import Workflow


def payload(github: GitHub, facts: Json) -> Json:
    """`facts` has the payload's keys. Whatever is already JSON stays as it is."""
    shown: Json = {}
    for key, fact in facts.items():
        # A push and a status have no key of their own: their fields stand at the top.
        if isinstance(fact, Push):
            shown |= commits.push(facts["repository"], fact.ref, fact.before, fact.after, fact.by)
        elif isinstance(fact, Status):
            shown |= ci.status_event(facts["repository"], fact)
        else:
            shown[key] = _show(github, key, fact, facts)
    return shown


def _show(github: GitHub, key: str, fact: object, facts: Json) -> object:  # noqa: C901
    match fact:
        case User():
            return accounts.user(github, fact)
        case Repository():
            return accounts.repository(fact)
        case [Repository(), *_]:
            return [accounts.repository_name(repository) for repository in facts[key]]
        case Installation() if "repository" in facts:
            return {"id": fact.id, "node_id": accounts.node_id("MDIz", fact.id)}
        case Installation():
            return accounts.installation(github, fact)
        case Pull() if key == "pull_request":
            # GitHub works out mergeability later than it sends the webhook.
            return issues.pull_summary(fact) if "review" in facts else issues.pull(fact, settled=False)
        case Issue():
            return issues.issue(fact)
        case Comment():
            return issues.comment(fact)
        case Review():
            return issues.review(fact) | {"state": fact.state.lower(), "body": fact.body or None}
        case Label():
            return issues.label(facts["repository"], fact)
        case Group():
            return {
                "head_sha": fact.sha,
                "head_ref": f"refs/heads/{fact.branch}",
                "base_sha": fact.parent,
                "base_ref": f"refs/heads/{fact.base}",
                "head_commit": commits.simple_commit(fact.repository.objects.commit(fact.sha)),
            }
        case Workflow():
            return ci.workflow(facts["repository"], fact)
        case Run():
            return ci.run(fact)
        case CheckRun():
            return ci.job(facts[key]) if key == "workflow_job" else ci.check_run(fact)
    return fact
