"""Actions policies."""

from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.base import Json, found

routes = Routes("administration")
_POLICIES = f"{REPO}/actions/policies"


def _policies(call: Call) -> list[Json]:
    """Reportedly, whoever may not see them is told that there is no such page."""
    return found(call.repository.actions_policies if call.repository.allows(call.user, "admin") else None)


def _summary(policy: Json) -> Json:
    return {key: value for key, value in policy.items() if key not in ("conditions", "rules")}


@routes(f"GET {_POLICIES}")
def list_policies(call: Call) -> Reply:
    return call.page(_policies(call), _summary, "policies")


@routes(f"GET {_POLICIES}/{{policy_id:int}}")
def get_policy(call: Call) -> Json:
    return found(next((one for one in _policies(call) if one["id"] == call.params["policy_id"]), None))


@routes(f"POST {_POLICIES}", role="admin")
def create_policy(call: Call) -> Reply:
    policy = {
        "id": call.github.next_id(),
        "name": call.text("name"),
        "target": "actions",
        "source_type": "Repository",
        "source": call.repository.full_name,
        "enforcement": call.text("enforcement"),
        "conditions": call.body.get("conditions") or {"workflow_path": {"include": ["~ALL"], "exclude": []}},
        "rules": call.body.get("rules") or [],
    }
    call.repository.actions_policies.append(policy)
    return Reply(policy, 201)
