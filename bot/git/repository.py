"""Reads and writes the objects of one repository. Nothing here moves a ref or touches a working tree."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from bot.git.process import LOCAL_SECONDS, Finished, GitError, run_git
from bot.model.commits import Applied, Commit, Person
from bot.model.errors import InputError

_FIELDS = ("%H", "%T", "%P", "%an", "%ae", "%ad", "%cn", "%ce", "%cd", "%B")
# A fixed identity and date make the same scaffold commit the same object every time.
_SCAFFOLDER = Person("Lamplighter", "lamplighter@invalid", "1000000000 +0000")
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class GitRepository:
    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir.absolute()

    @staticmethod
    def discover(directory: Path) -> "GitRepository":
        """The repository, bare or not, that `directory` belongs to."""
        if not directory.is_dir():
            raise InputError(f"{directory} is not a directory")
        found = run_git(directory, "rev-parse", "--absolute-git-dir", accept=None)
        if found.code:
            reason = found.err.strip().partition("\n")[0].removeprefix("fatal: ")
            raise InputError(f"{directory}: {reason}")
        return GitRepository(Path(found.out.removesuffix("\n")))

    def run(
        self,
        *arguments: str,
        stdin: str = "",
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        seconds: float = LOCAL_SECONDS,
        accept: Collection[int] | None = (0,),
    ) -> Finished:
        """For this package's modules. Put `--end-of-options` before any name from outside."""
        return run_git(
            self.git_dir,
            f"--git-dir={self.git_dir}",
            *arguments,
            stdin=stdin,
            config=config,
            env=env,
            seconds=seconds,
            accept=accept,
        )

    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").out.strip() == "true"

    def resolve(self, revision: str) -> str | None:
        """The id of the commit that `revision` names, if there is one."""
        if "\0" in revision or revision.startswith("^"):
            return None
        found = self.run(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", accept=None
        )
        return None if found.code else found.out.strip()

    def named(self, revision: str) -> Commit:
        """The commit that someone typed. A clone's `origin/NAME` will do for `NAME`, as in `git switch`."""
        sha = self.resolve(revision) or self.resolve(f"refs/remotes/origin/{revision}")
        if sha is None:
            raise InputError(f"{revision!r} names no commit in {self.git_dir}")
        return self.commit(sha)

    def refs(self, *patterns: str) -> dict[str, str]:
        """Full names to commit ids, for prefixes such as `refs/tags`, or globs."""
        listed = self.run("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "--", *patterns)
        rows = (line.rstrip(" ").split(" ") for line in listed.out.split("\n") if line)
        return {row[0]: row[-1] for row in rows}

    def commit(self, revision: str) -> Commit:
        return self.log(revision, limit=1)[0]

    def log(
        self,
        tip: str,
        *,
        exclude: Iterable[str] = (),
        paths: Sequence[str] = (),
        first_parent: bool = False,
        merges: bool = True,
        limit: int | None = None,
        matching: str | None = None,
    ) -> list[Commit]:
        """The commits that `tip` has and `exclude` lacks, oldest first. `limit` keeps the newest.

        `matching` is an extended regular expression for their messages.
        """
        options = ["-z", "--date=raw", f"--format={'%x00'.join(_FIELDS)}", "--reverse"]
        options += ["--first-parent"] if first_parent else [] if limit == 1 else ["--topo-order"]
        options += [] if merges else ["--no-merges"]
        options += [] if limit is None else [f"--max-count={limit}"]
        options += [] if matching is None else ["--extended-regexp", f"--grep={matching}"]
        revisions = [tip, *(f"^{other}" for other in exclude)]
        fields = self.run("log", *options, "--end-of-options", *revisions, "--", *paths).out.split("\0")
        size = len(_FIELDS)
        return [_commit(fields[start : start + size]) for start in range(0, len(fields) - 1, size)]

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """True also when the two are the same commit."""
        return not self.run(
            "merge-base", "--is-ancestor", "--end-of-options", ancestor, descendant, accept=(0, 1)
        ).code

    def merge_base(self, one: str, other: str) -> str | None:
        return self.run("merge-base", "--end-of-options", one, other, accept=(0, 1)).out.strip() or None

    def changed_paths(self, before: str, after: str) -> list[str]:
        """The paths that differ between two commits or trees. A rename gives both of its names."""
        listed = self.run("diff-tree", "-r", "-z", "--name-only", "--end-of-options", before, after, "--")
        return listed.out.split("\0")[:-1]

    def renames(self, before: str, after: str) -> dict[str, str]:
        """Old paths to new ones, between two commits or trees."""
        options = ("-r", "-z", "--name-status", "--find-renames", "--diff-filter=R")
        fields = self.run("diff-tree", *options, "--end-of-options", before, after, "--").out.split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def read(self, revision: str, path: str) -> str | None:
        """A file's text in a commit or tree, if it is there."""
        found = self.run("cat-file", "blob", "--end-of-options", f"{revision}:{path}", accept=None)
        return None if found.code else found.out

    def apply(self, commit: Commit, onto_tree: str) -> Applied:
        """Cherry-picks onto a tree. A merge commit stands for its change against its first parent."""
        if not commit.parents:
            return self.merge_trees(_EMPTY_TREE, onto_tree, commit.tree)
        if len(commit.parents) > 1:
            return self.merge_trees(f"{commit.parents[0]}^{{tree}}", onto_tree, commit.tree)
        return self.merge(self._scaffold(onto_tree, commit.parents[0]), commit.sha)

    def revert(self, commit: Commit, onto_tree: str) -> Applied:
        """Undoes on a tree what `commit` changed against its first parent."""
        before = f"{commit.parents[0]}^{{tree}}" if commit.parents else _EMPTY_TREE
        return self.merge_trees(commit.tree, onto_tree, before)

    def merge_trees(self, base: str, ours: str, theirs: str) -> Applied:
        """Applies to the tree `ours` the change from the tree `base` to the tree `theirs`."""
        root = self._scaffold(base)
        return self.merge(self._scaffold(ours, root), self._scaffold(theirs, root))

    def make_commit(
        self, tree: str, parents: Sequence[str], message: str, *, author: Person, committer: Person
    ) -> str:
        """Writes a commit and returns its id. Pass a `Commit`'s author and message to keep them."""
        options = [option for parent in parents for option in ("-p", parent)]
        identities = _identity("AUTHOR", author) | _identity("COMMITTER", committer)
        made = self.run("commit-tree", *options, "--end-of-options", tree, stdin=message, env=identities)
        return made.out.strip()

    def _scaffold(self, tree: str, *parents: str) -> str:
        # Git 2.39 cannot be told a merge base, so throwaway commits give it the one we want.
        return self.make_commit(tree, parents, "scaffold\n", author=_SCAFFOLDER, committer=_SCAFFOLDER)

    def merge(self, ours: str, theirs: str) -> Applied:
        """A plain merge of two commits."""
        merged = self.run(
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            "--end-of-options",
            ours,
            theirs,
            accept=(0, 1),
        )
        tree, *paths = merged.out.split("\0")
        if not tree:
            raise GitError(merged.err.strip())
        return Applied(tree, clean=not merged.code, conflicts=tuple(dict.fromkeys(filter(None, paths))))


def _commit(fields: Sequence[str]) -> Commit:
    sha, tree, parents = fields[:3]
    return Commit(sha, tree, tuple(parents.split()), Person(*fields[3:6]), Person(*fields[6:9]), fields[9])


def _identity(role: str, person: Person) -> dict[str, str]:
    # Git refuses a name of nothing but punctuation, though old commits have them.
    name = person.name if re.search(r"[^\s.,:;<>\"'\\]", person.name) else "unknown"
    date = f"@{person.date}" if person.date else ""
    return {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": person.email, f"GIT_{role}_DATE": date}
