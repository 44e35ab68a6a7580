"""Git objects, read and written in process: a subprocess for each would make every test slow."""

import difflib
import os
import stat
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from dulwich import objects
from dulwich.diff_tree import RenameDetector, tree_changes
from dulwich.errors import NotTreeError
from dulwich.object_store import DiskObjectStore, commit_tree_changes, tree_lookup_path

from bot.sim.state.base import Files

# The machine's own git configuration must not change how the simulator behaves.
GIT_ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}
_REGULAR_FILE = 0o100644


@dataclass(frozen=True)
class Signature:
    name: str
    email: str
    date: datetime


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    message: str
    author: Signature
    committer: Signature


@dataclass(frozen=True)
class Change:
    path: str
    status: str
    blob: str
    previous_path: str | None
    patch: tuple[str, ...]

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.patch)


@dataclass(frozen=True)
class Entry:
    path: str
    sha: str
    is_directory: bool


def _id(sha: str) -> objects.ObjectID:
    return objects.ObjectID(sha.encode())


def _signature(identity: bytes, timestamp: int) -> Signature:
    name, _, email = identity.decode(errors="replace").rpartition(" <")
    return Signature(name, email.removesuffix(">"), datetime.fromtimestamp(timestamp, UTC))


class Objects:
    """The objects that a repository shares with its forks."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir
        self._store = DiskObjectStore.init(str(git_dir / "objects"))
        self._commits: dict[str, Commit] = {}
        self._blobs: dict[str, bytes] = {}
        self._changes: dict[tuple[str | None, str], list[Change]] = {}

    def close(self) -> None:
        self._store.close()

    def borrow(self, git_dir: Path) -> None:
        self._store.add_alternate_path(str(git_dir.resolve() / "objects"))

    def git(self, *arguments: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        command = ["git", f"--git-dir={self.git_dir}", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, env=GIT_ENVIRONMENT, check=False)

    def expand(self, prefix: str) -> str | None:
        """The commit that a full or shortened id names, through any annotated tag."""
        matches = {_id(prefix)} if len(prefix) == 40 else set(self._store.iter_prefix(prefix.encode()))
        if len(matches) != 1 or (sha := matches.pop()) not in self._store:
            return None
        target = self._store[sha]
        while isinstance(target, objects.Tag):
            target = self._store[target.object[1]]
        return target.id.decode() if isinstance(target, objects.Commit) else None

    def commit(self, sha: str) -> Commit:
        if sha not in self._commits:
            raw = self._store[_id(sha)]
            assert isinstance(raw, objects.Commit)
            self._commits[sha] = Commit(
                sha,
                raw.tree.decode(),
                tuple(parent.decode() for parent in raw.parents),
                raw.message.decode(errors="replace").rstrip("\n"),
                _signature(raw.author, raw.author_time),
                _signature(raw.committer, raw.commit_time),
            )
        return self._commits[sha]

    def write_tree(self, parent: str | None, files: Files) -> str:
        tree = self._store[_id(self.commit(parent).tree)] if parent else objects.Tree()
        assert isinstance(tree, objects.Tree)
        edits: list[tuple[bytes, int | None, objects.ObjectID | None]] = []
        for path, content in files.items():
            if content is None:
                edits.append((path.encode(), None, None))
                continue
            blob = objects.Blob.from_string(content.encode() if isinstance(content, str) else content)
            self._store.add_object(blob)
            edits.append((path.encode(), _REGULAR_FILE, blob.id))
        return commit_tree_changes(self._store, tree, edits).decode()

    def write_commit(
        self, tree: str, parents: list[str], message: str, author: Signature, committer: Signature
    ) -> str:
        raw = objects.Commit()
        raw.tree = _id(tree)
        raw.parents = [_id(parent) for parent in parents]
        raw.message = message.rstrip("\n").encode() + b"\n"
        raw.author = f"{author.name} <{author.email}>".encode()
        raw.committer = f"{committer.name} <{committer.email}>".encode()
        raw.author_time, raw.commit_time = int(author.date.timestamp()), int(committer.date.timestamp())
        raw.author_timezone = raw.commit_timezone = 0
        self._store.add_object(raw)
        return raw.id.decode()

    def entry(self, commit: str, path: str) -> Entry | None:
        try:
            mode, sha = tree_lookup_path(
                self._store.__getitem__, _id(self.commit(commit).tree), path.encode()
            )
        except (KeyError, NotTreeError):
            return None
        return Entry(path, sha.decode(), stat.S_ISDIR(mode))

    def children(self, directory: Entry) -> list[Entry]:
        tree = self._store[_id(directory.sha)]
        assert isinstance(tree, objects.Tree)
        return [
            Entry(f"{directory.path}/{name.decode()}".lstrip("/"), sha.decode(), stat.S_ISDIR(mode))
            for name, mode, sha in tree.items()
        ]

    def blob(self, sha: str) -> bytes:
        if sha not in self._blobs:
            self._blobs[sha] = self._store[_id(sha)].as_raw_string()
        return self._blobs[sha]

    def history(self, head: str, without: str | None = None) -> list[Commit]:
        """The commits that `head` has and `without` lacks, parents before their children."""
        seen = {commit.sha for commit in self.history(without)} if without else set()
        ordered: list[Commit] = []
        stack = [(head, False)]
        while stack:
            sha, parents_done = stack.pop()
            if parents_done:
                ordered.append(self.commit(sha))
            elif sha not in seen:
                seen.add(sha)
                stack.append((sha, True))
                stack.extend((parent, False) for parent in reversed(self.commit(sha).parents))
        return ordered

    def contains(self, head: str, ancestor: str) -> bool:
        return any(commit.sha == ancestor for commit in self.history(head))

    def merge_base(self, one: str, other: str) -> str | None:
        theirs = {commit.sha for commit in self.history(other)}
        return next((commit.sha for commit in reversed(self.history(one)) if commit.sha in theirs), None)

    def merge(self, ours: str, theirs: str) -> str | None:
        """The merged tree, or None on a conflict."""
        if self.contains(theirs, ours):
            return self.commit(theirs).tree
        merged = self.git("merge-tree", "--write-tree", ours, theirs)
        return merged.stdout.decode().split()[0] if merged.returncode == 0 else None

    def replay(self, commit: Commit, onto: str, committer: Signature) -> str | None:
        """`commit` as a child of `onto`, or None on a conflict."""
        # Git 2.39 cannot be told a merge base, so give `onto`'s tree the same parent.
        stand_in = self.write_commit(
            self.commit(onto).tree, [commit.parents[0]], "onto", committer, committer
        )
        tree = self.merge(stand_in, commit.sha)
        return tree and self.write_commit(tree, [onto], commit.message, commit.author, committer)

    def changes(self, old: str | None, new: str) -> list[Change]:
        if (old, new) not in self._changes:
            self._changes[old, new] = sorted(self._diff(old, new), key=lambda change: change.path)
        return self._changes[old, new]

    def own_changes(self, commit: Commit) -> list[Change]:
        return self.changes(commit.parents[0] if commit.parents else None, commit.sha)

    def _diff(self, old: str | None, new: str) -> list[Change]:
        statuses = {"add": "added", "copy": "added", "delete": "removed", "rename": "renamed"}
        trees = (_id(self.commit(old).tree) if old else None, _id(self.commit(new).tree))
        changes = []
        for change in tree_changes(self._store, *trees, rename_detector=RenameDetector(self._store)):
            before, after = None if change.type == "copy" else change.old, change.new
            entry = after or before
            assert entry is not None
            patch = tuple(difflib.unified_diff(self._lines(before), self._lines(after), lineterm=""))[2:]
            previous = before.path.decode() if before and change.type == "rename" else None
            status = statuses.get(change.type, "modified")
            changes.append(Change(entry.path.decode(), status, entry.sha.decode(), previous, patch))
        return changes

    def _lines(self, entry: objects.TreeEntry | None) -> list[str]:
        if entry is None or objects.S_ISGITLINK(entry.mode):
            return []
        return self.blob(entry.sha.decode()).decode(errors="replace").splitlines()
