"""Tells from a run of git whether its disk is full, or the repository's own files are damaged."""

import re
import signal
from pathlib import Path

from bot.git.process import Finished, run_git

_CHECK_SECONDS = 600.0

_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|Out of diskspace|File too large")
_COMPLAINT = re.compile(r"^(?:error|fatal):|^warning: (?:ignoring|packfile|no corresponding)", re.MULTILINE)
# Everyday failures, which are not worth a check: they are the remote's, or the question's.
_NOT_OUR_FILES = re.compile(
    r"unable to access '\w+://|RPC failed|Authentication failed|could not read Username"
    r"|failed to push some refs|couldn't find remote ref|not our ref|unadvertised object"
    r"|path '.*' does not exist in"
)
# The check reads no file's content, so it would miss these.
_CORRUPT = re.compile(
    r"^(?:error|fatal): (?:inflate: |(?:loose|packed) object \w+ .*is corrupt|object file .* is empty"
    r"|corrupt loose object|failed to read delta|unable to unpack|packfile .* (?:match|accessed|claims))",
    re.MULTILINE,
)


def lacks_room(done: Finished) -> bool:
    return done.code == -signal.SIGXFSZ or bool(_NO_ROOM.search(_own_words(done)))


def is_damaged(git_dir: Path, done: Finished) -> bool:
    """Git has too many ways to complain of damage to list them, so any unusual complaint leads to a check."""
    said = _own_words(done)
    if _CORRUPT.search(said):
        return True
    if not _COMPLAINT.search(said) or _NOT_OUR_FILES.search(said):
        return False
    check = ("fsck", "--connectivity-only", "--no-dangling", "--no-progress")
    return run_git(git_dir, f"--git-dir={git_dir}", *check, seconds=_CHECK_SECONDS, accept=None).code != 0


def _own_words(done: Finished) -> str:
    return "\n".join(line for line in done.err.split("\n") if not line.startswith("remote:"))
