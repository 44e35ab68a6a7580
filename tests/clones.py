"""Real git repositories, built commit by commit."""

import os
import subprocess

from bot.git.repository import GitRepository


class Clone:
    """A bare repository. `main` starts with `files`, and `release/1.0` is cut there."""

    def __init__(self, path, files):
        self.path = path
        self._clock = 1_700_000_000
        path.mkdir()
        self.git("init", "--bare", "--quiet", "--initial-branch=main")
        self.repository = GitRepository(path)
        self.git("branch", "release/1.0", self.commit(files, "Start", first=True))

    def git(self, *arguments, stdin=None):
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(self.path)}
        done = subprocess.run(
            ["git", *arguments], input=stdin, env=environment, capture_output=True, check=True
        )
        return done.stdout.decode().strip()

    def commit(self, files, message="Change", on="main", author="Ada", first=False):
        """`None` deletes a file."""
        self._clock += 60
        person = f"{author} <{author.lower()}@example.org> {self._clock} +0000"
        script = [f"commit refs/heads/{on}", "mark :1", f"committer {person}", _data(message)]
        script += [] if first else [f"from refs/heads/{on}^0"]
        for name, content in files.items():
            script += [f"D {name}"] if content is None else [f"M 644 inline {name}", _data(content)]
        return self.git("fast-import", "--quiet", stdin="\n".join([*script, "", "get-mark :1", ""]).encode())

    def merged(self, *changes):
        """Lands each of `changes` as a commit of one pull request. Returns the merge commit."""
        self.git("branch", "--force", "topic", "main")
        for number, files in enumerate(changes):
            self.commit(files, f"Step {number}", on="topic")
        identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.org")
        message = "Merge pull request #1 from ada/topic"
        merge = self.git(*identity, "commit-tree", "topic^{tree}", "-p", "main", "-p", "topic", "-m", message)
        self.git("update-ref", "refs/heads/main", merge)
        return merge

    def on_branch(self, files, message="Change", author="Rhea"):
        return self.commit(files, message, on="release/1.0", author=author)


def _data(text):
    return f"data {len(text.encode())}\n{text}"
