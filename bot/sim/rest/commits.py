"""Commits, comparisons, refs and tags."""

from bot.sim.render import accounts, issues
from bot.sim.render import commits as render
from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.base import ApiError, Json, found

routes = Routes("contents")
_MAX_FILES = 300
_MAX_COMPARED_COMMITS = 250


def commit_named(call: Call, ref: str) -> str:
    sha = call.repository.refs.resolve(ref)
    if sha is None:
        raise ApiError(422, f"No commit found for SHA: {ref}")
    return sha


@routes(f"GET {REPO}/commits")
def list_commits(call: Call) -> Reply:
    repository, objects = call.repository, call.repository.objects
    commits = objects.history(repository.sha(call.query.get("sha")))[::-1]
    if since := call.moment("since"):
        commits = [commit for commit in commits if commit.committer.date >= since]
    if until := call.moment("until"):
        commits = [commit for commit in commits if commit.committer.date <= until]
    if path := call.query.get("path", "").strip("/"):
        commits = [
            c for c in commits if any(f"{f.path}/".startswith(f"{path}/") for f in objects.own_changes(c))
        ]
    return call.page(commits, lambda commit: render.commit(repository, commit))


@routes(f"GET {REPO}/commits/{{commit_sha}}/pulls", "pull_requests")
def list_pulls_of_commit(call: Call) -> Reply:
    """The merged pull request that brought a commit; if it is not on trunk, the open ones too."""
    repository, objects = call.repository, call.repository.objects
    sha = commit_named(call, call.params["commit_sha"])
    on_trunk = objects.contains(repository.sha(), sha)
    pulls = []
    for pull in call.listed(repository.pulls):
        landed = objects.history(pull.landed_sha, without=pull.base_sha) if pull.landed_sha else []
        proposed = pull.commits if pull.merged or (pull.state == "open" and not on_trunk) else []
        if any(commit.sha == sha for commit in landed + proposed):
            pulls.append(pull)
    return call.page(pulls, lambda pull: issues.pull_summary(pull, settled=True))


@routes(f"GET {REPO}/commits/{{ref:path}}")
def get_commit(call: Call) -> Json:
    repository = call.repository
    commit = repository.objects.commit(commit_named(call, call.params["ref"]))
    changes = repository.objects.own_changes(commit)[:_MAX_FILES]
    return render.commit(repository, commit) | {
        "files": [render.file(repository, commit.sha, c) for c in changes]
    }


def _compared(call: Call, side: str) -> str:
    owner, _, ref = side.rpartition(":")
    name = f"{owner.partition(':')[0] or call.params['owner']}/{call.params['repo']}"
    return found(found(call.github.repositories.get(name.lower())).refs.resolve(ref))


@routes(f"GET {REPO}/compare/{{basehead:path}}")
def compare(call: Call) -> Reply:
    repository, objects = call.repository, call.repository.objects
    left, _, right = call.params["basehead"].partition("...")
    base, head = _compared(call, left), _compared(call, right)
    merge_base = found(objects.merge_base(base, head), f"No common ancestor between {left} and {right}.")
    ahead, behind = objects.history(head, without=base), objects.history(base, without=head)
    if call.query.keys() & {"page", "per_page"}:
        reply = call.page(ahead, lambda commit: render.commit(repository, commit))
    else:
        reply = Reply([render.commit(repository, commit) for commit in ahead[-_MAX_COMPARED_COMMITS:]])
    page = f"{repository.html_url}/compare/{base}...{head}"
    changes = objects.changes(merge_base, head)[:_MAX_FILES] if call.count("page", 1) == 1 else []
    reply.body = {
        **dict.fromkeys(("html_url", "permalink_url", "diff_url", "patch_url"), page),
        "url": f"{repository.url}/compare/{base}...{head}",
        "base_commit": render.commit(repository, objects.commit(base)),
        "merge_base_commit": render.commit(repository, objects.commit(merge_base)),
        "status": ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical"),
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": reply.body,
        "files": [render.file(repository, head, change) for change in changes],
    }
    return reply


@routes(f"GET {REPO}/tags", "metadata")
def list_tags(call: Call) -> Reply:
    repository = call.repository

    def show(name: str) -> Json:
        sha = repository.sha(f"refs/tags/{name}")
        archives = {f"{kind}_url": f"{repository.url}/{kind}/{sha}" for kind in ("zipball", "tarball")}
        commit = render.pointer(repository, sha)
        return {"name": name, "node_id": accounts.node_id("REF", name), "commit": commit, **archives}

    return call.page(list(repository.tags)[::-1], show)


@routes(f"GET {REPO}/git/ref/{{ref:path}}")
def get_ref(call: Call) -> Json:
    name = f"refs/{call.params['ref']}"
    sha = found(call.github.replica.refs(call.repository.refs).get(name))
    return render.ref(call.repository, name, sha)


@routes(f"GET {REPO}/git/matching-refs/{{ref:path}}")
def list_matching_refs(call: Call) -> Reply:
    repository, prefix = call.repository, f"refs/{call.params['ref']}"
    refs = call.github.replica.refs(repository.refs)
    return Reply([render.ref(repository, name, sha) for name, sha in refs.items() if name.startswith(prefix)])


def _existing_ref(call: Call) -> str:
    name = f"refs/{call.params['ref']}"
    if name not in call.repository.refs:
        raise ApiError(422, "Reference does not exist")
    return name


def _target(call: Call) -> str:
    sha = call.text("sha")
    if call.repository.refs.resolve(sha) != sha:
        raise ApiError(422, "Object does not exist")
    return sha


def _move(call: Call, name: str, sha: str | None) -> None:
    may_edit_workflows = found(call.token).grants("workflows", "write")
    call.repository.check_push(name, sha, call.user, may_edit_workflows=may_edit_workflows)
    call.repository.move(name, sha, call.user)


@routes(f"POST {REPO}/git/refs", role="write")
def create_ref(call: Call) -> Reply:
    name = call.text("ref")
    if name in call.repository.refs:
        raise ApiError(422, "Reference already exists")
    _move(call, name, _target(call))
    return Reply(render.ref(call.repository, name), 201)


@routes(f"PATCH {REPO}/git/refs/{{ref:path}}", role="write")
def update_ref(call: Call) -> Json:
    repository, name, sha = call.repository, _existing_ref(call), _target(call)
    if not call.body.get("force") and not repository.objects.contains(sha, repository.sha(name)):
        raise ApiError(422, "Update is not a fast forward")
    _move(call, name, sha)
    return render.ref(repository, name)


@routes(f"DELETE {REPO}/git/refs/{{ref:path}}", role="write")
def delete_ref(call: Call) -> Reply:
    name = _existing_ref(call)
    if name == f"refs/heads/{call.repository.default_branch}":
        raise ApiError(422, "Cannot delete the default branch")
    _move(call, name, None)
    return Reply(status=204)
