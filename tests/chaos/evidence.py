"""Histories in which the bot settles red jobs by experiment: a flake, a broken base, or an outage."""

from tests.evidence import CONFIG, HOST_DOWN, TRIGGERS, failure, gate

FIRST_HISTORY = 3000
_ROUNDS = 5


def phases(repo, seed, approved):
    files = {
        ".github/lamplighter.yml": f"{CONFIG}backends:\n  enabled: false\n",
        ".github/workflows/ci.yml": f"name: ci\n{TRIGGERS}",
    }
    trouble = ("broken base", "outage", "flake")[seed % 3]
    host = {"down": False}

    def land(changes, conclusion):
        repo.commit(changes, message=f"Add {min(changes)}")
        repo.start_run("ci", ["test"]).finish(conclusion)

    def propose(author):
        pull = repo.open_pull(by=author, title=f"A change by {author}", files={f"{author}.py": ""})
        pull.start_run("ci", ["test"])

    def log_of(run):
        flakes = trouble == "flake" and run.attempt == 1 and run.event == "pull_request"
        return HOST_DOWN if host["down"] else failure() if flakes or repo.read("bug.py", run.sha) else None

    def finish_ci():
        for run in [run for run in repo.runs if run.status != "completed"]:
            run.finish("failure" if log_of(run) else "success", log=log_of(run))

    yield [lambda: land(files, "success")]
    if trouble == "broken base":
        yield [lambda: land({"bug.py": "BUG = 1\n"}, "skipped")]
    if trouble == "outage":
        yield [lambda: host.update(down=True), lambda: repo.start_run("ci", ["test"]), finish_ci]
    yield [lambda: propose("maintainer"), lambda: propose("contributor")]
    yield [finish_ci]
    if trouble == "outage":
        yield [lambda: host.update(down=False), lambda: repo.start_run("ci", ["test"])]
    for _ in range(_ROUNDS):
        yield [lambda: _answer_tags(repo), finish_ci]
    assert [gate(pull) for pull in repo.pulls] == ["success", "success"]


def _answer_tags(repo):
    for tag, sha in repo.tags.items():
        if all(run.branch != tag for run in repo.runs):
            repo.start_run("ci", ["test"], sha=sha, branch=tag)
