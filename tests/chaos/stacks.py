"""A history of one stack: it is rebased, lands in part by `merge`, and in part by its orig pulls."""

from tests.chaos.history import PICK
from tests.chaos.landing import SKIPPING
from tests.stacking import submit

FIRST_HISTORY = 2000


def phases(repo, history, approved):
    stack = []

    def says(position, command):
        return lambda: stack[position].comment(f"@pytorchbot {command}", by="maintainer")

    def merges(position):
        return lambda: stack[position].merge()

    def merge_orig_pull():
        next(pull for pull in repo.pulls if pull.state == "open" and pull.branch.endswith("/orig")).merge()

    yield [lambda: repo.commit({".github/lamplighter.yml": "stacks: {open_orig_pulls: true}"})]
    yield [lambda: stack.extend(submit(repo, *({f"{name}.py": "N = 1\n"} for name in "abcd"), body=SKIPPING))]
    yield [lambda: repo.commit({"later.py": "N = 1\n"}), says(1, "rebase")]
    yield [
        lambda: stack[0].finish_ci(),
        lambda: stack[1].finish_ci(),
        lambda: stack[1].approve(by="reviewer"),
    ]
    yield [says(1, "merge")]
    yield [lambda: stack[0].approve(by="reviewer")]
    yield [merges(3), merges(2)] if history % 2 else [merges(2), merges(3)]
    yield [says(3, PICK), says(1, 'revert -m "it breaks the build on trunk" -c nosignal')]
    yield [merge_orig_pull]
    yield [merge_orig_pull]
