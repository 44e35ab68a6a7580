"""The bot and the real ghstack take turns on one stack.

    python -m venv /tmp/ghstack && /tmp/ghstack/bin/pip install ghstack==0.18.0
    GHSTACK_PYTHON=/tmp/ghstack/bin/python pytest tests/scenarios/stacks/check_ghstack_client.py

ghstack's library is called, not its command line, with its own invariant checks on. Its two GraphQL queries
are answered from REST.
"""

import os
import subprocess
from pathlib import Path

import pytest

from tests.stacking import changed, make_ready, subjects

CLIENT = Path(__file__).parents[2] / "ghstack_client.py"


class Author:
    """Someone with a clone, and a stack of three in it."""

    def __init__(self, world, home):
        self._world, self._folder = world, home / "clone"
        world.repo.grant("writer", "write")
        self._token = world.github.token("writer")
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            self._environment |= {f"GIT_{role}_NAME": "writer", f"GIT_{role}_EMAIL": "writer@example.org"}
        self._folder.mkdir()
        self.git("clone", world.repo.clone_url.replace("://", f"://writer:{self._token}@"), ".")
        for name in ("a.py", "b.py", "c.py"):
            self.commit(name, "1\n", "-m", f"Change {name}")

    def commit(self, name, text, *options):
        (self._folder / name).write_text(text)
        self.git("add", name)
        self.git("commit", *options)

    def git(self, *arguments):
        return self._run("git", *arguments)

    def ghstack(self, *arguments):
        """The last line that it prints: for `submit`, what became of each commit."""
        url, python = self._world.github.url, os.environ["GHSTACK_PYTHON"]
        printed = self._run(python, "-P", CLIENT, url, self._token, "writer", *arguments)
        self._world.wait(10)
        return printed.strip().rpartition("\n")[2]

    def _run(self, *command):
        done = subprocess.run(
            command, cwd=self._folder, env=self._environment, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(done.stderr[-2000:])
        return done.stdout


@pytest.fixture
def author(merging, tmp_path):
    return Author(merging, tmp_path)


def test_ghstack_goes_on_after_a_rebase_and_after_a_merge(merging, author, direct):
    repo = merging.repo
    author.ghstack("submit", "--direct" if direct else "")
    first, second, third = stack = [merging.thread(pull) for pull in repo.pulls]
    repo.commit({"later.py": "1\n"})
    second.comment("@pytorchbot rebase")
    second.expect_reply("#1: from", "#3: from")
    with pytest.raises(RuntimeError, match="Cowardly refusing"):
        author.ghstack("submit")

    author.git("fetch")
    author.ghstack("checkout", third.html_url)
    heads = [pull.head_sha for pull in stack]
    assert author.ghstack("submit") == "Skipped Skipped Skipped"
    assert [pull.head_sha for pull in stack] == heads
    author.commit("c.py", "2\n", "--amend", "--no-edit")
    assert author.ghstack("submit") == "Skipped Skipped Updated"
    assert [changed(pull) for pull in stack] == [["a.py"], ["b.py"], ["c.py"]]

    make_ready(first, second)
    second.comment("@pytorchbot merge")
    second.expect_reply("**Merged**")
    first.expect_reply("**landed**")
    author.git("pull", "--rebase", "origin", "main")
    author.commit("c.py", "3\n", "--amend", "--no-edit")
    assert author.ghstack("submit") == "Updated"
    make_ready(third)
    third.comment("@pytorchbot merge")
    third.expect_reply("**Merged**")
    assert subjects(repo, 3) == ["Change a.py (#1)", "Change b.py (#2)", "Change c.py (#3)"]
    assert repo.read("c.py") == "3\n"


def test_what_ghstack_landed_gets_no_orig_pull_and_is_reverted_on_trunk(merging, author):
    author.ghstack("submit")
    second = merging.thread(merging.repo.pulls[1])
    merging.repo.grant("writer", "admin")  # It reads the protection of trunk.
    author.ghstack("land", second.html_url)
    assert (second.merged, len(merging.repo.pulls)) == (True, 3)
    second.comment('@pytorchbot revert -m "breaks test_add" -c nosignal')
    second.expect_reply("**reverts**")
    assert (merging.repo.pulls[-1].base, changed(merging.repo.pulls[-1])) == ("main", ["b.py"])
