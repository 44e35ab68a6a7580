"""Check runs, check suites and commit statuses."""

from bot.sim.render import accounts
from bot.sim.render import ci as render
from bot.sim.rest.commits import commit_named
from bot.sim.rest.routing import REPO, Call, Reply, Routes
from bot.sim.state.accounts import App
from bot.sim.state.base import ApiError, Json, found
from bot.sim.state.checks import PASSING, CheckRun

routes = Routes("checks")
_CHECK = f"{REPO}/check-runs/{{check_run_id:int}}"
_COMMIT = f"{REPO}/commits/{{ref:path}}"


def _app(call: Call) -> App:
    if call.user.app is None:
        raise ApiError(403, "You must authenticate via a GitHub App.")
    return call.user.app


def _check(call: Call) -> CheckRun:
    return found(call.repository.checks.runs.get(call.params["check_run_id"]))


@routes(f"POST {REPO}/check-runs")
def create_check_run(call: Call) -> Reply:
    sha = commit_named(call, call.text("head_sha"))
    return Reply(
        render.check_run(call.repository.checks.create(_app(call), sha, call.text("name"), call.body)), 201
    )


@routes(f"GET {_CHECK}")
def get_check_run(call: Call) -> Json:
    return render.check_run(call.fetched(_check(call)))


@routes(f"GET {_CHECK}/annotations")
def list_annotations(call: Call) -> Reply:
    check = _check(call)
    return call.page(check.annotations, lambda given: render.annotation(check, given))


@routes(f"PATCH {_CHECK}")
def update_check_run(call: Call) -> Json:
    check = _check(call)
    if check.app is not _app(call):
        raise ApiError(403, f"Invalid app_id `{_app(call).id}` - check run can only be modified by its App.")
    check.update(**call.body)
    return render.check_run(check)


@routes(f"GET {_COMMIT}/check-runs")
def list_check_runs(call: Call) -> Reply:
    sha, query = commit_named(call, call.params["ref"]), call.query
    matching = [
        check
        for check in reversed(
            call.listed(call.repository.checks.on(sha, latest=query.get("filter") != "all"))
        )
        if query.get("check_name", check.name) == check.name
        and query.get("status", check.status) == check.status
        and call.count("app_id", check.app.id) == check.app.id
    ]
    return call.page(matching, render.check_run, "check_runs")


@routes(f"GET {_COMMIT}/check-suites")
def list_check_suites(call: Call) -> Reply:
    repository, sha = call.repository, commit_named(call, call.params["ref"])
    suites: dict[int, tuple[App, Json]] = {}
    checks = repository.checks.on(sha)
    for check in checks:
        outcomes = {other.conclusion for other in checks if other.suite_id == check.suite_id}
        conclusion = None if None in outcomes else "success" if outcomes.issubset(PASSING) else "failure"
        status = "completed" if conclusion else "in_progress"
        suites[check.suite_id] = check.app, {"status": status, "conclusion": conclusion, "head_branch": None}
    for run in repository.runs:
        if run.sha == sha:
            progress = {"status": run.status, "conclusion": run.conclusion, "head_branch": run.branch}
            suites[run.suite_id] = call.github.actions_app, progress
    matching = [
        (key, app, shown) for key, (app, shown) in suites.items() if call.count("app_id", app.id) == app.id
    ]
    return call.page(
        matching, lambda s: render.check_suite(repository, s[0], s[1], sha, s[2]), "check_suites"
    )


@routes(f"POST {REPO}/statuses/{{sha}}", "statuses", role="write")
def create_status(call: Call) -> Reply:
    status = call.repository.checks.set_status(
        commit_named(call, call.params["sha"]),
        call.body.get("context", "default"),
        call.text("state"),
        description=call.body.get("description"),
        target_url=call.body.get("target_url"),
        by=call.user,
    )
    return Reply(render.status(call.repository, status), 201)


@routes(f"GET {_COMMIT}/statuses", "statuses")
def list_statuses(call: Call) -> Reply:
    repository = call.repository
    sha = repository.sha(call.params["ref"])
    statuses = [status for status in reversed(repository.checks.statuses) if status.sha == sha]
    return call.page(statuses, lambda status: render.status(repository, status))


@routes(f"GET {_COMMIT}/status", "statuses")
def get_combined_status(call: Call) -> Reply:
    repository = call.repository
    sha = repository.sha(call.params["ref"])
    statuses = repository.checks.latest_statuses(sha)
    states = {status.state for status in statuses}
    reply = call.page(statuses, lambda status: render.status(repository, status), "statuses")
    reply.body |= {
        "state": "failure"
        if states & {"error", "failure"}
        else "success"
        if states == {"success"}
        else "pending",
        "sha": sha,
        "url": f"{repository.url}/commits/{sha}/status",
        "commit_url": f"{repository.url}/commits/{sha}",
        "repository": accounts.repository(repository),
    }
    return reply
