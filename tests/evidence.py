"""A repository whose CI answers whatever the bot starts."""

TRIGGERS = "on: {pull_request: {}, workflow_dispatch: {}, push: {branches: [main], tags: [ciflow/trunk/*]}}\n"
CONFIG = "evidence:\n  tag: 'ciflow/trunk/{sha}'\n"
HOST_DOWN = (
    "Cloning into '/work/third-party/wick'...\n"
    "fatal: unable to access 'https://git.example.org/wick.git/': The requested URL returned error: 403\n"
    "##[error]Process completed with exit code 1.\n"
)
GATE = "Lamplighter CI"
MINUTES = 10
ROUND = 60 * MINUTES + 120
"""Long enough for a job to end and the bot to act on it."""


def failure(test="add", error="AssertionError: shapes differ"):
    return f"FAILED tests/test_ops.py::test_{test} - {error}\n=== 1 failed, 40 passed in 3.10s ===\n"


def set_up(world, config=CONFIG, jobs=("build", "test"), minutes=MINUTES):
    """`ci` runs its jobs on each trunk commit but those with `[unsampled]` in their message."""
    repo = world.repo

    def unsampled(run):
        return run.branch == "main" and run.event == "push" and "[unsampled]" in run.title

    files = {".github/workflows/ci.yml": f"name: ci\n{TRIGGERS}", ".github/lamplighter.yml": config}
    repo.commit(files, message="Set up CI")
    repo.ci.define("ci", jobs, minutes=minutes, skip=unsampled)
    world.wait(60)


def land(world, files=None, *, sampled=True):
    """A trunk commit, once its CI is over."""
    name = f"step{len(world.repo.log())}"
    sha = world.repo.commit(files or {f"{name}.py": ""}, message=name + ("" if sampled else " [unsampled]"))
    world.wait(ROUND)
    return sha


def started(world):
    """What the bot has started, as `tag`, `rerun` or `rerun-failed-jobs`."""
    kinds = (request.path.rpartition("/")[2] for request in world.requests("POST") if request.status < 300)
    return ["tag" if kind == "refs" else kind for kind in kinds if kind.startswith(("refs", "rerun"))]


def gate(pull):
    return pull.repository.checks.named(pull.head_sha, GATE).conclusion


def gates(pull):
    """Every conclusion that the bot has ever given the pull request's check."""
    written = (request for request in pull.github.requests if request.method != "GET" and request.reply)
    checks = (request.reply for request in written if "check-runs" in request.path)
    return {one["conclusion"] for one in checks if (one["name"], one["head_sha"]) == (GATE, pull.head_sha)}
