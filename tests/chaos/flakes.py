"""A history in which a test keeps flaking, gets its issue and a quarantine, and is mended."""

from tests.evidence import failure

FIRST_HISTORY = 6000
_CONFIG = "flakes:\n  passes: 2\nbackends:\n  enabled: false\n"


def phases(repo, seed, approved):
    def land(files):
        def step():
            repo.commit(files, message=f"Add {min(files)}")
            repo.start_run("ci", ["test"])

        return step

    def fail():
        repo.runs[-1].finish("failure", log=failure())

    def succeed():
        repo.github.advance(2)
        repo.runs[-1].finish()

    def issues():
        return [issue for issue in repo.issues.values() if "flaky test" in issue.labels]

    def quarantine():
        (issue,) = issues()
        issue.comment("@pytorchbot quarantine", by="maintainer")

    yield [land({".github/lamplighter.yml": _CONFIG}), succeed]
    for at in range(3 + seed % 2):
        yield [land({f"flaky{at}.py": ""}), fail]
        yield [lambda: repo.runs[-1].rerun(), succeed]
    yield [quarantine]
    for at in range(2):
        yield [land({f"fine{at}.py": ""}), succeed]
    assert [issue.state for issue in issues()] == ["closed"]
