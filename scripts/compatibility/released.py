"""The released commit's files, taken from this clone's history."""

import io
import subprocess
import tempfile
from pathlib import Path
from zipfile import ZipFile

from filelock import FileLock

RELEASED = "0231a669bf2a0c84a40362d0bbbea5bd088f48cf"
ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".tools" / "released"

_SHIPPED = ("bot", "backend_checks", "workflows", "action.yml")


class NotInHistory(Exception):
    pass


def released_tree() -> Path:
    """A folder that holds what was shipped. It is shared, so copy it before changing it."""
    tree = CACHE / RELEASED
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not tree.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                ZipFile(io.BytesIO(_archive())).extractall(Path(scratch, "tree"))
                Path(scratch, "tree").rename(tree)
    return tree


def _archive() -> bytes:
    done = subprocess.run(
        ["git", "archive", "--format=zip", RELEASED, *_SHIPPED], cwd=ROOT, capture_output=True
    )
    if done.returncode:
        raise NotInHistory(
            f"cannot read the released commit {RELEASED[:7]} ({done.stderr.decode().strip()}). "
            "In a shallow clone, run `git fetch --unshallow`."
        )
    return done.stdout
