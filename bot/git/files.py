"""Reads and replaces the files of a tree, with no checkout."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from bot.git.repository import GitRepository

_PLAIN = "100644"


def plain_files(repository: GitRepository, tree: str) -> dict[str, str]:
    """Paths with their modes. Links and submodules are left out."""
    listed = repository.run("ls-tree", "-r", "-z", "--end-of-options", tree).out.split("\0")[:-1]
    return {entry.partition("\t")[2]: entry[:6] for entry in listed if entry.startswith("100")}


def read_bytes(repository: GitRepository, tree: str, path: str) -> bytes:
    return repository.run("cat-file", "blob", f"{tree}:{path}").out.encode(errors="surrogateescape")


def with_files(repository: GitRepository, tree: str, contents: Mapping[str, bytes]) -> str:
    """A new tree. A file that was there keeps its mode."""
    modes, entries = plain_files(repository, tree), []
    for path, content in contents.items():
        blob = repository.run("hash-object", "-w", "--stdin", stdin=content.decode(errors="surrogateescape"))
        entries.append(f"{modes.get(path, _PLAIN)} {blob.out.strip()}\t{path}\0")
    with tempfile.TemporaryDirectory(prefix="lamplighter-") as scratch:
        own_index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        repository.run("read-tree", tree, env=own_index)
        repository.run("update-index", "--add", "-z", "--index-info", stdin="".join(entries), env=own_index)
        return repository.run("write-tree", env=own_index).out.strip()
