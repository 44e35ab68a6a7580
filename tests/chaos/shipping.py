"""A history in which a conflict is resolved in a draft, and the release is tagged and published."""

from tests.releasing import BRANCH, PICK, lines

FIRST_HISTORY = 5000


def phases(repo, seed, approved):
    def set_up():
        repo.commit(
            {"ops.py": lines(), ".github/lamplighter.yml": "backends: {enabled: false}"}, message="Add"
        )
        repo.branch(BRANCH)
        repo.commit({"ops.py": lines(n5="pinned")}, branch=BRANCH, message="Pin")
        repo.open_issue("[v1.0.0] Release Tracker", "Ask here.", labels=["release tracker"])

    def say(words):
        tracker = next(issue for issue in repo.issues.values() if "Tracker" in issue.title)
        return lambda: tracker.comment(f"@pytorchbot {words}", by="maintainer")

    def open_a_fix():
        repo.open_pull(files={"ops.py": lines(n5="fixed")}, title="Fix add")

    def pass_ci():
        repo.start_run("trunk", ["test"], branch=BRANCH).finish("success")

    yield [set_up]
    stray = repo.sha(BRANCH)
    yield [open_a_fix]
    yield [lambda: repo.pulls[0].merge("squash")]
    yield [lambda: repo.pulls[0].comment(f"{PICK} --draft")]
    (pick,) = repo.pulls[1:]
    yield [lambda: pick.push({"ops.py": lines(n5="both")}, by="maintainer"), lambda: pick.set_draft(False)]
    yield [lambda: pick.merge("squash"), pass_ci]
    yield [say(f"release waive {stray} -m a pin"), say("release rc"), say("release rc")]
    yield [say("release publish"), say("release publish")]
    assert (sorted(repo.tags), len(repo.releases)) == (["v1.0.0", "v1.0.0-rc1"], 1)
