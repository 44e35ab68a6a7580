"""Runs git: with a time limit, without a terminal, and with configuration kept out of its arguments."""

import os
import signal
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from git.cmd import Git

from bot.model.errors import TryLater

LOCAL_SECONDS = 120.0

_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:http:file:ssh",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
# Whatever the account's own configuration says, output must parse and nothing may be run or signed.
_CONFIGURATION = {
    "color.ui": "false",
    "commit.gpgSign": "false",
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showRoot": "true",
    "log.showSignature": "false",
}


class GitError(Exception):
    """Git failed in a way that the caller did not expect. The message is plain text."""


class GitTimeout(TryLater):
    """Git was stopped at its time limit."""


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    out: str
    """Bytes that are not UTF-8 become surrogates, so that they can be given back to git unchanged."""
    err: str


def run_git(
    directory: Path,
    *arguments: str,
    stdin: str = "",
    config: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    seconds: float = LOCAL_SECONDS,
    accept: Collection[int] | None = (0,),
) -> Finished:
    """Runs git in `directory`. An exit code outside `accept` raises; None accepts every code."""
    settings = {**_CONFIGURATION, **(config or {})}
    environment = {**_ENVIRONMENT, **(env or {}), "GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    # In a session of its own, so that the time limit also reaches git's transport helpers.
    handle = Git(directory).execute(
        ["git", *arguments], istream=subprocess.PIPE, as_process=True, env=environment, start_new_session=True
    )
    process = cast("subprocess.Popen[bytes]", handle.proc)
    try:
        out, err = process.communicate(stdin.encode(errors="surrogateescape"), timeout=seconds)
    except subprocess.TimeoutExpired:
        raise GitTimeout(f"git took longer than {seconds:.0f} s") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    finished = Finished(
        process.returncode, out.decode(errors="surrogateescape"), err.decode(errors="replace")
    )
    if accept is not None and finished.code not in accept:
        raise GitError(finished.err.strip() or f"git exited with {finished.code}")
    return finished
