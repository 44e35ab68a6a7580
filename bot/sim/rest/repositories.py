"""A repository's files, people and branch rules."""

import base64
from typing import Any
from urllib.parse import quote

from bot.sim.render import accounts, commits
from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.accounts import User
from bot.sim.state.base import ZERO_SHA, ApiError, Json, found
from bot.sim.state.refs import Protection, Push
from bot.sim.state.repository import Repository

routes = Routes("contents")
_MAX_INLINE_BYTES = 2**20
_MAX_DIRECTORY = 1000


def _abilities(repository: Repository, user: User) -> Json:
    roles = {"pull": "read", "triage": "triage", "push": "write", "maintain": "maintain", "admin": "admin"}
    return {ability: not user.app and repository.allows(user, role) for ability, role in roles.items()}


@routes(f"GET {REPO}", "metadata")
def get_repository(call: Call) -> Json:
    repository = call.repository
    shown = accounts.repository(repository)
    if repository.parent:
        shown["parent"] = shown["source"] = accounts.repository(repository.parent)
    return shown | ({"permissions": _abilities(repository, call.user)} if call.token else {})


@routes(f"GET {REPO}/contents/{{path:path}}")
def get_contents(call: Call) -> Reply | Json | list[Any]:
    repository = call.repository
    sha = repository.sha(call.query.get("ref"))
    entry = found(repository.objects.entry(sha, call.params["path"].strip("/")))
    if entry.is_directory:
        children = repository.objects.children(entry)[:_MAX_DIRECTORY]
        return [commits.content(repository, sha, child) for child in children]
    content = repository.objects.blob(entry.sha)
    if ".raw" in call.request.headers.get("accept", ""):
        return Reply(content, headers={"content-type": "application/vnd.github.raw"})
    if len(content) > _MAX_INLINE_BYTES:
        return commits.content(repository, sha, entry) | {"encoding": "none", "content": ""}
    encoded = base64.encodebytes(content).decode()
    return commits.content(repository, sha, entry) | {"encoding": "base64", "content": encoded}


@routes(f"GET {REPO}/collaborators/{{username}}/permission", "metadata", role="write")
def get_permission(call: Call) -> Json:
    repository, login = call.repository, call.params["username"]
    user = found(call.github.users.get(login.lower()), f"{login} is not a user")
    role = "none" if user.type == "Bot" and user not in repository.roles else repository.role(user)
    named = {"role_name": "" if role == "none" else role}
    return {
        **named,
        "permission": {"maintain": "write", "triage": "read"}.get(role, role),
        "user": accounts.user(call.github, user) | named | {"permissions": _abilities(repository, user)},
    }


def _team(call: Call) -> list[User]:
    if call.user.app and not found(call.token).grants("members", "read"):
        raise ApiError(403, "Resource not accessible by integration")
    return found(call.github.teams.get(f"{call.params['org']}/{call.params['team_slug']}".lower()))


@routes("GET /orgs/{org}/teams/{team_slug}/members")
def list_team(call: Call) -> Reply:
    return call.page(_team(call), lambda member: accounts.user(call.github, member))


@routes("GET /orgs/{org}/teams/{team_slug}/memberships/{username}")
def get_membership(call: Call) -> Json:
    if call.github.users.get(call.params["username"].lower()) not in _team(call):
        raise ApiError(404, "Not Found")
    return {"state": "active", "role": "member", "url": call.url}


def _classic_rules(repository: Repository, branch: str) -> Protection | None:
    rules = repository.protection(branch)
    return None if rules is None or rules.ruleset else rules


def _required_checks(rules: Protection) -> Json:
    return {
        "enforcement_level": "non_admins" if rules.checks else "off",
        "contexts": rules.checks,
        "checks": [{"context": name, "app_id": None} for name in rules.checks],
    }


@routes(f"GET {REPO}/activity")
def list_activity(call: Call) -> Reply:
    repository, query = call.repository, call.query
    listed = [
        {
            **accounts.identity("PSH", number),
            "before": push.before or ZERO_SHA,
            "after": push.after or ZERO_SHA,
            "ref": push.ref,
            "timestamp": accounts.time(at),
            "activity_type": kind,
            "actor": accounts.user(call.github, push.by),
        }
        for number, (at, push) in enumerate(repository.pushes, start=1)
        if push.ref.startswith("refs/heads/")
        and query.get("ref", push.ref) in (push.ref, push.ref.removeprefix("refs/heads/"))
        and query.get("activity_type", kind := _kind_of(repository, push)) == kind
    ]
    return call.page(listed[::-1], dict)


def _kind_of(repository: Repository, push: Push) -> str:
    if push.before and push.after:
        return "push" if repository.objects.contains(push.after, push.before) else "force_push"
    return "branch_creation" if push.after else "branch_deletion"


@routes(f"GET {REPO}/branches")
def list_branches(call: Call) -> Reply:
    repository = call.repository

    def show(name: str) -> Json:
        tip = commits.pointer(repository, repository.refs[f"refs/heads/{name}"])
        return {"name": name, "commit": tip, "protected": bool(repository.protection(name))}

    return call.page(list(repository.branches), show)


@routes(f"GET {REPO}/branches/{{branch:path}}/protection", "administration", role="admin")
def get_protection(call: Call) -> Json:
    found(call.repository.branches.get(call.params["branch"]), "Branch not found")
    rules = found(_classic_rules(call.repository, call.params["branch"]), "Branch not protected")
    shown: Json = {
        "url": call.url,
        "allow_force_pushes": {"enabled": False},
    }
    if rules.checks or rules.strict:
        shown["required_status_checks"] = _required_checks(rules) | {"strict": rules.strict}
    if rules.reviews:
        shown["required_pull_request_reviews"] = {
            "required_approving_review_count": rules.reviews,
            "dismiss_stale_reviews": False,
            "require_code_owner_reviews": False,
        }
    return shown


@routes(f"GET {REPO}/branches/{{branch:path}}")
def get_branch(call: Call) -> Json:
    repository, name = call.repository, call.params["branch"]
    sha = found(repository.branches.get(name), "Branch not found")
    rules, url = _classic_rules(repository, name), f"{repository.url}/branches/{quote(name)}"
    return {
        "name": name,
        "commit": commits.commit(repository, repository.objects.commit(sha)),
        "protected": bool(repository.protection(name)),
        "protection": {
            "enabled": bool(rules),
            "required_status_checks": _required_checks(rules or Protection()),
        },
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repository.html_url}/tree/{quote(name)}"},
    }


@routes(f"GET {REPO}/rules/branches/{{branch:path}}", "metadata")
def list_rules(call: Call) -> Reply:
    repository = call.repository
    source = {"ruleset_source_type": "Repository", "ruleset_source": repository.full_name}
    listed = [
        rule | source | {"ruleset_id": rules.id}
        for rules in repository.rules_on(call.params["branch"])
        if rules.ruleset
        for rule in _rules_of(rules)
    ]
    return call.page(listed, dict)


@routes(f"GET {REPO}/rulesets/{{ruleset_id:int}}", "metadata")
def get_ruleset(call: Call) -> Json:
    repository = call.repository
    every = [*repository.protections.values(), *(rules for _, rules in repository.rulesets)]
    rules = found(next((one for one in every if one.ruleset and one.id == call.params["ruleset_id"]), None))
    return {
        "id": rules.id,
        "name": f"Ruleset {rules.id}",
        "source": repository.full_name,
        "enforcement": "active",
        "current_user_can_bypass": "always" if call.request.actor in rules.bypass else "never",
        "rules": _rules_of(rules),
    }


def _rules_of(rules: Protection) -> list[Json]:
    listed: list[Json] = [{"type": "deletion"}, {"type": "non_fast_forward"}]
    if rules.restrict_updates:
        listed.append({"type": "update"})
    if rules.merge_queue:
        listed.append({"type": "merge_queue"})
    if rules.checks or rules.strict:
        checks = {
            "required_status_checks": [{"context": name} for name in rules.checks],
            "strict_required_status_checks_policy": rules.strict,
        }
        listed.append({"type": "required_status_checks", "parameters": checks})
    if rules.reviews or rules.code_owners:
        reviews = {
            "required_approving_review_count": rules.reviews,
            "dismiss_stale_reviews_on_push": False,
            "require_code_owner_review": bool(rules.code_owners),
            "require_last_push_approval": False,
            "required_review_thread_resolution": False,
        }
        listed.append({"type": "pull_request", "parameters": reviews})
    return listed
