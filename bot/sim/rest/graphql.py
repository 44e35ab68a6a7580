"""The little of GraphQL that REST cannot do. An operation is known by a field that it names."""

from collections.abc import Callable

from bot.sim.rest import issues
from bot.sim.rest.routing import Call, Routes
from bot.sim.state.base import ApiError, Json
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


_OPERATIONS: dict[str, Callable[[Call], Json]] = {
    "addReaction": issues.graphql,
    "reviewDecision": _review_decision,
}
