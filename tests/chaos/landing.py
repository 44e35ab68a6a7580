"""Histories about landing: results that have gone stale, and the merge queue."""

import random
from itertools import zip_longest

from tests.chaos.history import Story

FIRST_HISTORY = 1000
QUEUED_BRANCH = "staging"
WORDS = "Thanks @ada.\n\ncc @acme/core"
SKIPPING = f"Docs only. [skip ci] {WORDS}"


class Landing(Story):
    def __init__(self, repo, name, chance):
        super().__init__(repo, name, chance, approved=None)
        self.author, self.merge = "maintainer", self.says("merge", by="maintainer")

    def open(self, body=SKIPPING, **details):
        details |= {"title": f"Add {self.name}", "body": body, "files": {f"{self.name}.py": "N = 1\n"}}
        self.pull = self.repo.open_pull(by=self.author, branch=self.name, **details)

    def retargeted(self):
        yield [lambda: self.repo.branch("feature"), lambda: self.open(base="feature"), self.start_ci]
        yield [self.finish_ci, lambda: self.pull.retarget("main")]
        yield [self.review, self.merge]
        yield [self.start_ci, self.finish_ci]

    def skipped_as_a_draft(self):
        yield [lambda: self.open(draft=True), self.start_ci, lambda: self.pull.finish_ci("skipped")]
        yield [lambda: self.pull.set_draft(False), self.review, self.merge]
        yield [self.start_ci, self.finish_ci]

    def removes_its_failure(self):
        yield [self.open, self.start_ci, self.fail_ci]
        yield [self.push, lambda: self.pull.start_run("pull", ["build"]), self.finish_ci]
        yield [self.review, self.merge]
        yield [self.says("merge -i", by="maintainer")]

    def through_the_queue(self):
        yield [self.add_queue, lambda: self.open(WORDS, base=QUEUED_BRANCH), self.start_ci, self.finish_ci]
        yield [self.review]
        for conclusion in ("failure", "success"):
            yield [self.merge]
            yield []
            yield [lambda conclusion=conclusion: self.test_in_the_queue(conclusion)]
            yield []
            yield []

    def add_queue(self):
        self.repo.branch(QUEUED_BRANCH)
        self.repo.add_ruleset(QUEUED_BRANCH, merge_queue=True, checks=["Lamplighter CI"])

    def test_in_the_queue(self, conclusion):
        branch = self.repo.merge_queue.entries[self.pull].branch
        run = self.repo.start_run("pull", ["test"], branch=branch, event="merge_group")
        run.finish(conclusion, log="FAILED tests/test_ops.py::test_queue - AssertionError: shapes differ\n")


def phases(repo, history, approved):
    stale, queued = (Landing(repo, name, random.Random(history)) for name in ("lamp", "wick"))
    ways = (stale.retargeted, stale.skipped_as_a_draft, stale.removes_its_failure)
    for parts in zip_longest(ways[history % len(ways)](), queued.through_the_queue(), fillvalue=()):
        yield [step for part in parts for step in part]
