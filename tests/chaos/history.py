"""Random pull request histories.

A history is played in phases, and the bot comes to rest between them. Within a phase nothing depends on how
fast the bot is, so however it is disturbed, GitHub must end in the same state.
"""

import random
from itertools import zip_longest

RELEASE = "release/1.0"
PICK = f"cherry-pick --onto {RELEASE} -c docs"
FAILURE = "FAILED tests/test_ops.py::test_{name} - AssertionError: shapes differ\n"
FILES = {
    "ops.py": "ADD = 1\n",
    ".github/pytorch-probot.yml": "mergebot: true\nciflow_push_tags: [ciflow/trunk]\n",
    ".github/merge_rules.yaml": "- {name: all, patterns: ['*'], approved_by: [reviewer]}\n",
    ".github/workflows/backend-checks.yml": (
        "name: Backend checks\nrun-name: Backend checks ${{ inputs.request }}\n"
        "on:\n  workflow_dispatch:\n"
        "    inputs: {commit: {}, pull: {}, targets: {}, suites: {}, request: {}}\n"
    ),
}


def create_repository(github):
    with github.webhooks.muted():
        repo = github.create_repository("acme/widgets", FILES)
        repo.grant("reviewer", "write")
        repo.create_labels("bug", "docs", "ciflow/trunk", "release tracker")
        # Trunk is one ahead, or the backend run of a starting bot's sweep would be on the release too.
        repo.branch(RELEASE)
        repo.commit({"VERSION": "1.1\n"}, message="Begin 1.1")
    repo.open_issue("[v1.0.0] Release Tracker", "Ask here.", labels=["release tracker"])
    return repo


class Story:
    """One pull request's. Each step is a function, so that faults can come between them."""

    def __init__(self, repo, name, chance, approved):
        self.repo, self.name, self.chance = repo, name, chance
        self.author = chance.choice(("maintainer", "contributor"))
        self.has_prerequisite = chance.random() < 0.3
        self.pull = None
        self._approved = approved

    def phases(self):
        maybe, from_fork = self._maybe, self.author == "contributor"
        yield [self.open, self.start_ci, *maybe(0.7, self.says("label ciflow/trunk")), *self.chatter()]
        if from_fork:
            yield [self.approve_runs]
        if self.chance.random() < 0.4:
            yield [self.push, self.start_ci, *self.chatter()]
            if from_fork and self.chance.random() < 0.5:
                return
            if from_fork:
                yield [self.approve_runs]
        elif not from_fork and self.chance.random() < 0.3:
            yield [self.finish_ci, self.move_trunk, self.says("rebase -b main")]
            yield [self.start_ci]
        yield from self.chance.choice((self.lands, self.lands, self.lands, self.is_closed, self.stays))()

    def lands(self):
        merge, flaky = self.says("merge", by="maintainer"), self.chance.random() < 0.3
        if flaky:
            yield [self.fail_ci]
            yield [self.says("retry", by="maintainer")]
        pick, picked_early = self.says(PICK), self.chance.random() < 0.25
        if picked_early:
            yield [pick]
        if self.chance.random() < 0.5:
            yield [self.review, merge]
            yield [self.finish_ci]
        else:
            yield [self.finish_ci, self.review, merge]
        if not picked_early and self.chance.random() < 0.3:
            revert = self.says('revert -m "it breaks the build on trunk" -c nosignal', by="maintainer")
            yield [revert, *self.chatter()]
            return
        if not picked_early:
            yield [pick, *self.chatter()]
        if self.has_prerequisite:
            yield [self.says(f"{PICK} --with-prerequisites")]
        if decision := self.chance.choice(("approve", "decline -m too risky", None, None)):
            yield [lambda: self.its_pick().comment(f"@pytorchbot {decision}", by="maintainer")]
        if decision == "approve":
            yield [lambda: self.its_pick().merge("squash")]

    def is_closed(self):
        yield [self.fail_ci, *self.chatter()]
        if self.chance.random() < 0.6:
            yield [self.says("explain", by="stranger")]
            yield [self.says("flaky test -m the runner was busy", by="maintainer")]
        yield [lambda: self.pull.close()]

    def stays(self):
        yield [self.finish_ci, self.says("backends cadence", by="maintainer"), *self.chatter()]
        # Until CI is over, the comment's counts may rightly be behind, by how many edits were spent.
        yield [self.fail_backend_run]

    def chatter(self):
        return self.chance.choice(
            (
                [],
                [self.says("label bug"), self.says("unlabel bug")],
                [self.says("unlabel bug"), self.says("label bug")],
                [self.says("lable bug"), self.says("drci")],
                [self.says("merge", by="stranger")],
                [lambda: self.pull.review("@pytorchbot label docs", by="maintainer")],
            )
        )

    def says(self, command, by=None):
        return lambda: self.pull.comment(f"@pytorchbot {command}", by=by)

    def its_pick(self):
        return next(p for p in self.repo.pulls if p.branch.startswith(f"cherry-pick-{self.pull.number}-"))

    def open(self):
        if self.has_prerequisite:
            self.repo.commit({f"{self.name}.py": "N = 0\n"}, message=f"Begin {self.name}")
        files = {f"{self.name}.py": "N = 1\n"}
        self.pull = self.repo.open_pull(
            by=self.author, title=f"Add {self.name}", files=files, branch=self.name
        )

    def push(self):
        self.pull.push({f"{self.name}.py": "N = 2\n"})

    def move_trunk(self):
        self.repo.commit({f"before_{self.name}.py": "N = 1\n"}, message=f"Prepare for {self.name}")

    def start_ci(self):
        self.pull.start_run("pull", ["build", "test"], awaiting_approval=self.author == "contributor")

    def approve_runs(self):
        self._approved(self.pull.head_sha)
        self.pull.approve_runs()

    def review(self):
        self.pull.approve(by="reviewer")

    def finish_ci(self):
        self.pull.runs[-1].finish("success")

    def fail_ci(self):
        self.pull.runs[-1].job("test").finish("failure", log=FAILURE.format(name=self.name))
        self.finish_ci()

    def fail_backend_run(self):
        (run,) = (one for one in self.repo.dispatched if one.inputs["pull"] == str(self.pull.number))
        run.finish("failure")

    def _maybe(self, likelihood, step):
        return [step] if self.chance.random() < likelihood else []


def phases(repo, seed, approved):
    """Lists of steps. `approved` is told of each commit from a fork just before a maintainer approves it."""
    stories = [Story(repo, name, random.Random(f"{seed} {name}"), approved) for name in ("lamp", "wick")]
    for parts in zip_longest(*(story.phases() for story in stories), fillvalue=()):
        yield [step for part in parts for step in part]
