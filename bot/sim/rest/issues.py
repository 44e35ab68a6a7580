"""Issues, labels, comments and reactions."""

import re
from collections.abc import Iterable
from typing import TypeVar

from bot.sim.render import issues as render
from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.base import Json, found, invalid
from bot.sim.state.issues import REACTIONS, Comment, Issue, Remark

routes = Routes("issues", "pull_requests")
_ISSUE = f"{REPO}/issues/{{issue_number:int}}"
_COMMENT = f"{REPO}/issues/comments/{{comment_id:int}}"
_GRAPHQL_REACTIONS = {"THUMBS_UP": "+1", "THUMBS_DOWN": "-1"} | {name.upper(): name for name in REACTIONS[2:]}

_Dated = TypeVar("_Dated", bound=Issue | Comment)


def ordered(call: Call, items: Iterable[_Dated], direction: str) -> list[_Dated]:
    """Apply `since`, `sort` and `direction`."""
    since, by_update = call.moment("since"), call.query.get("sort") == "updated"
    return sorted(
        (item for item in items if since is None or item.updated_at >= since),
        key=lambda item: (item.updated_at if by_update else item.created_at, item.id),
        reverse=call.query.get("direction", direction) == "desc",
    )


def in_state(call: Call, issue: Issue) -> bool:
    return call.query.get("state", "open") in ("all", issue.state)


def apply_edits(call: Call, issue: Issue) -> None:
    if call.user is not issue.user:
        call.require("triage")
    issue.edit(title=call.body.get("title"), body=call.body.get("body"), by=call.user)
    if call.body.get("state") == "closed":
        issue.close(by=call.user)
    elif call.body.get("state") == "open":
        issue.reopen(by=call.user)


def _issue(call: Call) -> Issue:
    return call.repository.issue(call.params["issue_number"])


def _comments(call: Call) -> list[Comment]:
    return [comment for issue in call.repository.issues.values() for comment in issue.comments]


def _comment(call: Call) -> Comment:
    return found(next((c for c in _comments(call) if c.id == call.params["comment_id"]), None))


def _own_comment(call: Call) -> Comment:
    comment = _comment(call)
    if comment.user is not call.user:
        call.require("write")
    return comment


def _label_names(call: Call) -> list[str]:
    given = call.request.body if isinstance(call.request.body, list) else call.body.get("labels") or []
    return [label["name"] if isinstance(label, dict) else label for label in given]


def _labels_of(call: Call, issue: Issue) -> Reply:
    return Reply([render.label(call.repository, label) for label in issue.label_records])


def _replace_labels(call: Call, issue: Issue) -> None:
    wanted = _label_names(call)
    for name in issue.labels:
        if name.lower() not in map(str.lower, wanted):
            issue.unlabel(name, by=call.user)
    issue.label(*wanted, by=call.user)


@routes(f"GET {REPO}/labels")
def list_labels(call: Call) -> Reply:
    repository = call.repository
    return call.page(
        sorted(repository.labels), lambda name: render.label(repository, repository.labels[name])
    )


@routes(f"GET {REPO}/labels/{{name:path}}")
def get_label(call: Call) -> Json:
    return render.label(call.repository, found(call.repository.labels.get(call.params["name"].lower())))


@routes(f"POST {REPO}/labels", role="write")
def create_label(call: Call) -> Reply:
    repository, name = call.repository, call.text("name")
    if name.lower() in repository.labels:
        raise invalid("already_exists")
    label = repository.create_label(name, call.body.get("color", "ededed"), call.body.get("description"))
    return Reply(render.label(repository, label), 201)


@routes(f"GET {REPO}/issues")
def list_issues(call: Call) -> Reply:
    labels = {name.strip().lower() for name in call.query.get("labels", "").split(",") if name}
    matching = [
        issue
        for issue in call.listed(call.repository.issues.values())
        if in_state(call, issue)
        and labels <= {name.lower() for name in issue.labels}
        and call.query.get("creator", issue.author).lower() == issue.author.lower()
    ]
    return call.page(ordered(call, matching, "desc"), render.issue)


@routes(f"POST {REPO}/issues", "issues")
def create_issue(call: Call) -> Reply:
    # GitHub drops the labels of someone without push access, in silence.
    labels = _label_names(call) if call.repository.allows(call.user, "write") else []
    issue = call.repository.open_issue(call.text("title"), call.body.get("body"), by=call.user, labels=labels)
    return Reply(render.issue(issue), 201)


@routes(f"GET {_ISSUE}")
def get_issue(call: Call) -> Json:
    return render.issue(call.fetched(_issue(call)))


@routes(f"PATCH {_ISSUE}")
def update_issue(call: Call) -> Json:
    issue = _issue(call)
    apply_edits(call, issue)
    if "labels" in call.body and call.repository.allows(call.user, "triage"):
        _replace_labels(call, issue)
    return render.issue(issue)


@routes(f"GET {_ISSUE}/events")
def list_events(call: Call) -> Reply:
    return call.page(call.fetched(_issue(call)).events, lambda event: render.event(call.repository, event))


@routes(f"GET {_ISSUE}/labels")
def list_issue_labels(call: Call) -> Reply:
    return call.page(
        call.fetched(_issue(call)).label_records, lambda label: render.label(call.repository, label)
    )


@routes(f"POST {_ISSUE}/labels", role="triage")
def add_labels(call: Call) -> Reply:
    _issue(call).label(*_label_names(call), by=call.user)
    return _labels_of(call, _issue(call))


@routes(f"PUT {_ISSUE}/labels", role="triage")
def set_labels(call: Call) -> Reply:
    _replace_labels(call, _issue(call))
    return _labels_of(call, _issue(call))


@routes(f"DELETE {_ISSUE}/labels/{{name:path}}", role="triage")
def remove_label(call: Call) -> Reply:
    _issue(call).unlabel(call.params["name"], by=call.user)
    return _labels_of(call, _issue(call))


@routes(f"GET {_ISSUE}/comments")
def list_comments(call: Call) -> Reply:
    return call.page(ordered(call, call.listed(_issue(call).comments), "asc"), render.comment)


@routes(f"GET {REPO}/issues/comments")
def list_repository_comments(call: Call) -> Reply:
    return call.page(ordered(call, call.listed(_comments(call)), "asc"), render.comment)


@routes(f"POST {_ISSUE}/comments")
def create_comment(call: Call) -> Reply:
    return Reply(render.comment(_issue(call).comment(call.text("body"), by=call.user)), 201)


@routes(f"GET {_COMMENT}")
def get_comment(call: Call) -> Json:
    return render.comment(call.fetched(_comment(call)))


@routes(f"PATCH {_COMMENT}")
def update_comment(call: Call) -> Json:
    comment = _own_comment(call)
    comment.edit(call.text("body"), by=call.user)
    return render.comment(comment)


@routes(f"DELETE {_COMMENT}")
def delete_comment(call: Call) -> Reply:
    _own_comment(call).delete(by=call.user)
    return Reply(status=204)


@routes(f"GET {_COMMENT}/reactions")
def list_reactions(call: Call) -> Reply:
    given = [r for r in _comment(call).reaction_records if call.query.get("content", r.content) == r.content]
    return call.page(given, lambda reaction: render.reaction(call.repository, reaction))


@routes(f"POST {_COMMENT}/reactions")
def create_reaction(call: Call) -> Reply:
    comment = _comment(call)
    earlier = list(comment.reaction_records)
    reaction = comment.react(call.text("content"), by=call.user)
    return Reply(render.reaction(call.repository, reaction), 200 if reaction in earlier else 201)


@routes(f"DELETE {_COMMENT}/reactions/{{reaction_id:int}}")
def delete_reaction(call: Call) -> Reply:
    given = _comment(call).reaction_records
    own = (one for one in given if one.id == call.params["reaction_id"] and one.user is call.user)
    given.remove(found(next(own, None)))
    return Reply(status=204)


def graphql(call: Call) -> Json:
    """The `addReaction` mutation: REST cannot react to a review. Arguments may be inline or variables."""
    query, variables = call.text("query"), call.body.get("variables") or {}

    def argument(name: str) -> str:
        given = re.search(rf'(?<![$\w]){name}\s*:\s*(\$?)"?([\w=-]+)', query)
        if given is None:
            return str(variables.get("input", {}).get(name))
        return str(variables.get(given[2]) if given[1] else given[2])

    subject, content = argument("subjectId"), argument("content")
    remark = _remarks(call).get(subject)
    if remark is None or content not in _GRAPHQL_REACTIONS:
        problem = {
            "type": "NOT_FOUND",
            "message": f"Could not resolve '{subject}' with the reaction {content}.",
        }
        return {"data": {"addReaction": None}, "errors": [problem]}
    remark.react(_GRAPHQL_REACTIONS[content], by=call.user)
    added = {"clientMutationId": None, "reaction": {"content": content}, "subject": {"id": subject}}
    return {"data": {"addReaction": added}}


def _remarks(call: Call) -> dict[str, Remark]:
    remarks: dict[str, Remark] = {}
    for repository in call.github.repositories.values():
        if repository.allows(call.user, "read"):
            remarks |= {
                f"IC_{said.id}": said for issue in repository.issues.values() for said in issue.comments
            }
            remarks |= {f"PRR_{said.id}": said for pull in repository.pulls for said in pull.reviews}
    return remarks
