"""The little of GraphQL that REST cannot do. An operation is known by a field that it names."""

from collections.abc import Callable
from functools import partial

from bot.sim.render.accounts import node_id, time
from bot.sim.rest import issues
from bot.sim.rest.routing import Call, Routes
from bot.sim.state.base import ApiError, Json, found
from bot.sim.state.pulls import Pull

routes = Routes("issues", "pull_requests")


@routes("POST /graphql")
def answer(call: Call) -> Json:
    for name, operation in _OPERATIONS.items():
        if name in call.text("query"):
            return operation(call)
    raise ApiError(400, f"The simulator's GraphQL has only {', '.join(_OPERATIONS)}.")


def _pull(call: Call) -> Pull:
    """The one that the variables `owner`, `name` and `number` name."""
    given = call.body.get("variables") or {}
    call.params |= {"owner": given.get("owner"), "repo": given.get("name")}
    return call.repository.pull(given.get("number", 0))


def _review_decision(call: Call) -> Json:
    """GitHub reportedly leaves it null where only a ruleset asks for reviews."""
    pull = _pull(call)
    rules, decision = pull.repository.protection(pull.base), None
    if rules and not rules.ruleset and (rules.reviews or rules.code_owners):
        decision = "REVIEW_REQUIRED" if pull.lacking_review(rules) else "APPROVED"
    return {"data": {"repository": {"pullRequest": {"reviewDecision": decision}}}}


def _queue_standing(call: Call) -> Json:
    pull = _pull(call)
    queue = pull.repository.merge_queue
    removals = [
        {
            "id": node_id("RFMQE", one.id),
            "createdAt": time(one.at),
            "reason": one.reason,
            # Unlike REST, GraphQL names an App without "[bot]".
            "actor": {"login": one.by.login.removesuffix("[bot]")},
            "beforeCommit": one.commit and {"oid": one.commit},
        }
        for one in queue.removals
        if one.pull is pull
    ]
    shown = {
        "id": node_id("PR", pull.id),
        "isInMergeQueue": pull in queue.entries,
        "timelineItems": {"nodes": removals[-1:]},
    }
    return {"data": {"repository": {"pullRequest": shown}}}


def _change_pull(mutation: str, call: Call) -> Json:
    """Takes the variables `pull`, a node's id, and `head`."""
    given = call.body.get("variables") or {}
    pulls = (pull for repository in call.github.repositories.values() for pull in repository.pulls)
    try:
        pull = found(next((one for one in pulls if node_id("PR", one.id) == given.get("pull")), None))
        if not pull.repository.allows(call.user, "write"):
            raise ApiError(403, "Resource not accessible")
        if given.get("head", pull.head_sha) != pull.head_sha:
            raise ApiError(409, "Head branch was modified")
        queue = pull.repository.merge_queue
        if mutation == "convertPullRequestToDraft":
            pull.set_draft(True)
        else:
            (queue.enqueue if mutation == "enqueuePullRequest" else queue.dequeue)(pull, call.user)
    except ApiError as error:
        return {"data": {mutation: None}, "errors": [{"type": "UNPROCESSABLE", "message": error.message}]}
    return {"data": {mutation: {"clientMutationId": None}}}


_OPERATIONS: dict[str, Callable[[Call], Json]] = {
    "addReaction": issues.graphql,
    "reviewDecision": _review_decision,
    "isInMergeQueue": _queue_standing,
    **{
        name: partial(_change_pull, name)
        for name in ("enqueuePullRequest", "dequeuePullRequest", "convertPullRequestToDraft")
    },
}
