"""Pull requests, reviews and merging."""

from bot.sim.render import commits
from bot.sim.render import issues as render
from bot.sim.rest.issues import apply_edits, in_state, ordered
from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.base import ApiError, Json, found, invalid
from bot.sim.state.pulls import Pull

routes = Routes("pull_requests")
_PULL = f"{REPO}/pulls/{{pull_number:int}}"
_MAX_FILES = 3000
_MAX_COMMITS = 250
_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def _pull(call: Call) -> Pull:
    return call.repository.pull(call.params["pull_number"])


@routes(f"GET {REPO}/pulls")
def list_pulls(call: Call) -> Reply:
    head = call.query.get("head", "")
    matching = [
        pull
        for pull in call.listed(call.repository.pulls)
        if in_state(call, pull)
        and call.query.get("base", pull.base) == pull.base
        # GitHub ignores a `head` that lacks its owner.
        and (":" not in head or head == f"{pull.head_repository.owner.login}:{pull.branch}")
    ]
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(ordered(call, matching, direction), lambda pull: render.pull_summary(pull, settled=True))


@routes(f"POST {REPO}/pulls")
def create_pull(call: Call) -> Reply:
    repository = call.repository
    owner, _, branch = call.text("head").rpartition(":")
    source = call.github.repositories.get(f"{owner or repository.owner.login}/{repository.name}".lower())
    if source is None:
        raise invalid("head is invalid")
    pull = repository.propose(
        source, branch, call.text("base"), call.user, call.text("title"), call.body.get("body")
    )
    pull.draft = bool(call.body.get("draft"))
    pull.maintainer_can_modify = pull.from_fork and call.body.get("maintainer_can_modify", True)
    pull.open()
    return Reply(render.pull(pull, settled=False), 201)


@routes(f"GET {_PULL}")
def get_pull(call: Call) -> Json:
    return render.pull(call.fetched(_pull(call)))


@routes(f"PATCH {_PULL}")
def update_pull(call: Call) -> Json:
    pull = _pull(call)
    apply_edits(call, pull)
    if call.body.get("base", pull.base) != pull.base:
        pull.retarget(call.text("base"), by=call.user)
    return render.pull(pull)


@routes(f"GET {_PULL}/files")
def list_files(call: Call) -> Reply:
    pull = call.fetched(_pull(call))
    return call.page(
        pull.changes[:_MAX_FILES], lambda change: commits.file(pull.repository, pull.head_sha, change)
    )


@routes(f"GET {_PULL}/commits")
def list_commits(call: Call) -> Reply:
    return call.page(
        call.fetched(_pull(call)).commits[:_MAX_COMMITS],
        lambda commit: commits.commit(call.repository, commit),
    )


@routes(f"GET {_PULL}/reviews")
def list_reviews(call: Call) -> Reply:
    return call.page(call.listed(_pull(call).reviews), render.review)


@routes(f"GET {_PULL}/reviews/{{review_id:int}}")
def get_review(call: Call) -> Json:
    return render.review(
        found(next((r for r in _pull(call).reviews if r.id == call.params["review_id"]), None))
    )


@routes(f"POST {_PULL}/reviews")
def create_review(call: Call) -> Json:
    state = _REVIEW_STATES.get(call.text("event"))
    if state is None:
        raise invalid(f"event must be one of {', '.join(_REVIEW_STATES)}")
    return render.review(_pull(call).review(call.body.get("body", ""), by=call.user, state=state))


@routes(f"GET {_PULL}/merge")
def is_merged(call: Call) -> Reply:
    return Reply(status=204 if _pull(call).merged else 404)


@routes(f"PUT {_PULL}/merge", "contents", role="write")
def merge(call: Call) -> Json:
    pull, body = _pull(call), call.body
    if pull.state == "open" and body.get("sha", pull.head_sha) != pull.head_sha:
        raise ApiError(409, "Head branch was modified. Review and try the merge again.")
    if pull.stack_base:
        raise ApiError(405, "Stacked pull requests must be merged with the asynchronous merge API.")
    method = body.get("merge_method", "merge")
    sha = pull.merge(method, by=call.user, title=body.get("commit_title"), message=body.get("commit_message"))
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}
