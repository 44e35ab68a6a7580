"""A bare repository's refs, and who may move them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from dulwich.refs import Ref, check_ref_format

from bot.sim.state.accounts import User
from bot.sim.state.base import ApiError
from bot.sim.state.objects import Objects

_CONFIG = """\
[core]
    bare = true
    fsync = none
[receive]
    autogc = false
    denyDeleteCurrent = refuse
    hideRefs = refs/pull
[uploadpack]
    allowAnySHA1InWant = true
    allowFilter = true
"""


@dataclass
class Protection:
    """A branch's rules. `ruleset` shows them under /rules/branches instead of /protection."""

    checks: list[str] = field(default_factory=list)
    reviews: int = 0
    strict: bool = False
    bypass: list[str] = field(default_factory=list)
    ruleset: bool = False
    restrict_updates: bool = False
    """Only those on the bypass list may move the branch."""
    code_owners: list[str] = field(default_factory=list)
    """One of them must approve."""
    id: int = 1
    merge_queue: bool = False


@dataclass(frozen=True)
class Push:
    ref: str
    before: str | None
    after: str | None
    by: User


class Refs(dict[str, str]):
    """Full ref names and their ids, mirrored into the loose files that git serves."""

    def __init__(self, git_dir: Path, default_branch: str, shared: Objects | None) -> None:
        super().__init__()
        self.git_dir = git_dir
        (git_dir / "refs").mkdir(parents=True)
        (git_dir / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
        (git_dir / "config").write_text(_CONFIG)
        if shared:
            (git_dir / "objects").symlink_to(shared.git_dir / "objects")
        self.objects = shared or Objects(git_dir)

    def write(self, name: str, sha: str | None) -> None:
        file = self.git_dir / name
        if sha is None:
            del self[name]
            file.unlink(missing_ok=True)
            for folder in file.parents[: name.count("/") - 1]:
                if folder.is_dir() and not any(folder.iterdir()):
                    folder.rmdir()
            return
        if not (name.startswith("refs/") and name.count("/") >= 2 and check_ref_format(Ref(name.encode()))):
            raise ApiError(422, f"{name} is not a valid ref name.")
        if any(other.startswith(f"{name}/") or name.startswith(f"{other}/") for other in self):
            raise ApiError(422, "Reference update failed")
        file.parent.mkdir(parents=True, exist_ok=True)
        # A fetch may be reading at this moment.
        draft = self.git_dir / "ref.draft"
        draft.write_text(f"{sha}\n")
        draft.replace(file)
        self[name] = sha

    def on_disk(self, name: str) -> str | None:
        file = self.git_dir / name
        return file.read_text().strip() if file.is_file() else None

    def under(self, prefix: str) -> dict[str, str]:
        return {
            name.removeprefix(prefix): sha for name, sha in sorted(self.items()) if name.startswith(prefix)
        }

    def resolve(self, name: str) -> str | None:
        """The commit that a branch, tag, ref or id names."""
        for prefix in ("", "refs/", "refs/heads/", "refs/tags/"):
            if prefix + name in self:
                return self.objects.expand(self[prefix + name])
        return self.objects.expand(name.lower()) if re.fullmatch(r"[0-9a-fA-F]{4,40}", name) else None
