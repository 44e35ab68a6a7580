"""A history in which trunk breaks, and the bot finds the culprit and lands its revert."""

from tests.evidence import CONFIG, TRIGGERS, failure

FIRST_HISTORY = 4000
_ROUNDS = 8


def phases(repo, seed, approved):
    files = {
        ".github/lamplighter.yml": f"{CONFIG}incidents:\n  mode: revert\nbackends:\n  enabled: false\n",
        ".github/workflows/ci.yml": f"name: ci\n{TRIGGERS}",
    }

    def commit(changes):
        return lambda: repo.commit(changes, message=f"Add {min(changes)}")

    def open_the_culprit():
        repo.open_pull(by="contributor", title="Fuse the adds", files={"bug.py": ""})

    def land_the_culprit():
        repo.pulls[-1].merge("squash")

    def start_ci():
        """On whatever has had none: trunk's tip, and the revert."""
        if not any(run.sha == repo.sha() for run in repo.runs):
            repo.start_run("ci", ["test"])
        for pull in repo.pulls:
            if pull.state == "open" and not pull.runs:
                pull.start_run("ci", ["test"])

    def finish_ci():
        for run in [run for run in repo.runs if run.status != "completed"]:
            is_broken = repo.read("bug.py", run.sha) is not None
            run.finish("failure" if is_broken else "success", log=failure() if is_broken else None)

    yield [commit(files), start_ci, finish_ci]
    for at in range(1 + seed % 3):
        yield [commit({f"fine{at}.py": ""}), start_ci, finish_ci]
    # Opened and merged at once, it would get a status comment only if the bot happened to see it open.
    yield [open_the_culprit]
    yield [land_the_culprit, start_ci]
    for _ in range(_ROUNDS):
        yield [finish_ci]
        yield [start_ci]
    assert repo.read("bug.py") is None, "the revert never landed"
