"""Steps that the release stories share."""

BRANCH = "release/1.0"
PICK = f"@pytorchbot cherry-pick --onto {BRANCH} -c docs"


def lines(**replaced):
    """A file of twenty lines, with `lines(n3="x")` replacing the third."""
    return "".join(f"{replaced.get(f'n{number}', f'line {number}')}\n" for number in range(1, 21))


class Releasing:
    """A repository with `release/1.0` cut, and its tracker open."""

    def __init__(self, world):
        self.world = world
        self.repo = world.repo
        with world.paused():
            self.repo.commit({"ops.py": lines()}, message="Add the operators")
            self.repo.branch(BRANCH)
            self.repo.create_labels("release tracker")
            self.tracker = world.open_issue(
                "[v1.0.0] Release Tracker", "Ask here.", labels=["release tracker"]
            )

    def land(self, files, title="Fix an operator", method="squash", **details):
        with self.world.paused():
            pull = self.world.open_pull(files=files, title=title, **details)
            pull.merge(method)
        return pull

    def picked(self, pull, command=PICK):
        """Asks for the pick, and returns its pull request."""
        pull.comment(command)
        pull.expect_reply("the pick onto")
        return self.picks()[-1]

    def picks(self):
        pulls = [pull for pull in self.repo.pulls if pull.branch.startswith("cherry-pick-")]
        return [self.world.thread(pull) for pull in pulls]

    def pick_branches(self):
        return [name for name in self.repo.branches if name.startswith("cherry-pick-")]

    def own_comments(self, kind):
        self.world.settle()
        return [c.body for c in self.tracker.comments if c.body.startswith(f"<!-- lamplighter:{kind}:")]

    @property
    def table(self):
        (body,) = self.own_comments("picks")
        return body

    def row(self, pull):
        (row,) = [
            line
            for line in self.table.splitlines()
            if line.startswith("|") and f"#{pull.number} " in line.rsplit("|", 5)[0]
        ]
        return row

    def pass_ci(self):
        """On the branch's tip."""
        self.repo.start_run("trunk", ["test"], branch=BRANCH).finish("success")
        self.world.settle()

    def say(self, words, by="maintainer"):
        """Gives a command on the tracker, and returns the answer: a reply, or a record."""
        asked = self.tracker.comment(f"@pytorchbot {words}", by=by)
        (answer,) = [c.body for c in self.tracker.comments if f":{asked.id}:0 -->" in c.body.split("\n")[0]]
        return answer

    def request(self, trunk="N/A", pick="N/A", by="contributor"):
        """As people write it by hand."""
        return self.tracker.comment(
            f"Trunk PR:\n* {trunk}\n\nLink to release branch PR:\n* {pick}\n\nCriteria Category: docs",
            by=by,
        )

    @property
    def verdict(self):
        return self.table.partition("## Picks for")[0]

    def gate(self, pull):
        statuses = self.repo.checks.latest_statuses(pull.head_sha)
        (status,) = [one for one in statuses if one.context == "Lamplighter / release"]
        return status.state
