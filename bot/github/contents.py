"""A repository's files, commits and refs."""

import base64
from itertools import islice

from bot.config.reading import SIZE_LIMIT
from bot.github.api import Api, segment
from bot.github.errors import EmptyRepository, GitHubError
from bot.github.lag import ABSENT
from bot.github.payloads import parse_commit
from bot.model.errors import InputError
from bot.model.pulls import CommitSummary


class Contents:
    def __init__(self, api: Api) -> None:
        self._api = api

    def file(self, path: str, ref: str | None, *, repo: str | None = None) -> bytes | None:
        """A configuration file. None if there is none. Another `repo` is read with this one's token."""
        root = f"/repos/{segment(repo, slashes=True)}/" if repo else ""
        data = self._api.find(f"{root}contents/{segment(path, slashes=True)}", ref=ref)
        if data is None:
            return None
        if not isinstance(data, dict) or data["type"] != "file":
            raise InputError(f"{path}:1: not a file")
        # GitHub leaves out the content of a large file, which must not pass for an empty one.
        if data["size"] > SIZE_LIMIT:
            raise InputError(f"{path}:1: larger than the limit of {SIZE_LIMIT // 1024} KiB")
        return base64.b64decode(data["content"])

    def commits(self, ref: str, limit: int, path: str | None = None) -> list[CommitSummary]:
        """History from `ref`, newest first; with `path`, only the commits that changed it."""
        try:
            listed = self._api.pages("commits", sha=ref, path=path)
            return [parse_commit(data) for data in islice(listed, limit)]
        except EmptyRepository:
            return []

    def merge_base(self, base: str, head: str) -> str | None:
        span = f"{segment(base, slashes=True)}...{segment(head, slashes=True)}"
        comparison = self._api.find(f"compare/{span}", per_page=1)
        return comparison["merge_base_commit"]["sha"] if comparison else None

    def ref(self, name: str) -> str | None:
        """What `heads/NAME` or `tags/NAME` points at. None if it does not exist."""
        data = self._api.find(f"git/ref/{segment(name, slashes=True)}")
        sha: str | None = data["object"]["sha"] if data else None
        self._api.own_writes.confirm({f"refs/{name}": sha or ABSENT})
        return sha

    def refs(self, prefix: str) -> dict[str, str]:
        """Every ref that starts with `prefix`, such as `tags/ciflow`, named without `refs/`."""
        try:
            found = self._api.get(f"git/matching-refs/{segment(prefix, slashes=True)}")
        except EmptyRepository:
            return {}
        refs = {data["ref"]: data["object"]["sha"] for data in found}
        self._api.own_writes.confirm(refs, lists=f"refs/{prefix}*")
        return {name.removeprefix("refs/"): sha for name, sha in refs.items()}

    def create_ref(self, name: str, sha: str) -> None:
        with self._api.own_writes.making({f"refs/{name}": sha}):
            self._api.write("POST", "git/refs", {"ref": f"refs/{name}", "sha": sha})

    def move_ref(self, name: str, sha: str, *, force: bool = False) -> None:
        """Without `force`, GitHub allows only a fast-forward."""
        with self._api.own_writes.making({f"refs/{name}": sha}):
            self._api.write("PATCH", f"git/refs/{segment(name, slashes=True)}", {"sha": sha, "force": force})

    def delete_ref(self, name: str) -> None:
        with self._api.own_writes.making({f"refs/{name}": ABSENT}):
            try:
                self._api.write("DELETE", f"git/refs/{segment(name, slashes=True)}")
            except GitHubError as error:
                if "does not exist" not in error.message and self._api.find(
                    f"git/ref/{segment(name, slashes=True)}"
                ):
                    raise
