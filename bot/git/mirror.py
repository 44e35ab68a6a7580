"""One bare mirror per repository, and its traffic with GitHub.

Objects are written atomically, so any number of threads and processes may work in a mirror at once. Only
a fetch writes refs, and it holds a lock that the kernel releases if its process dies. Callers work with the
commit ids that a fetch returns, never with the mirror's ref names, which the next fetch may move.
"""

import re
import shutil
import tempfile
import threading
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote, urlsplit

import structlog
from filelock import FileLock, Timeout

from bot.comments.text import block, code
from bot.git import damage
from bot.git.names import full_ref, is_object_id
from bot.git.process import LOCAL_SECONDS, Finished, GitError, run_git
from bot.git.repository import GitRepository
from bot.model.errors import DISK_FULL, DISK_FULL_SECONDS, Refusal, TryLater

log = structlog.get_logger()

Token = Callable[[], str | None]
Withhold = Callable[[str, str], None]
Renew = Callable[[str], bool]
"""Drops the rejected token of the repository with this name. True if another can be had."""

_FETCH_SECONDS = 1800.0  # The first fetch brings the whole history.
_PUSH_SECONDS = 300.0
_LOCK_SECONDS = 120.0
_WAIT_FOR_ROOM_SECONDS = 1.0
_TRANSPORT = {
    "credential.helper": "",
    "fetch.unpackLimit": "1",  # A pack arrives whole or not at all, so a commit never lacks its history.
    "gc.autoDetach": "false",  # Housekeeping stays under the lock.
    "http.followRedirects": "false",  # Git would send the token on to wherever a redirect points.
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "push.followTags": "false",
    "push.gpgSign": "false",
}
# Git's own locks, and the part of a pack that a fetch had written when it died or the disk filled.
_LEFTOVERS = ("*.lock", "refs/**/*.lock", "objects/*.lock", "objects/info/**/*.lock", "objects/pack/tmp_*")
_MISSING = re.compile(
    r"(?:couldn't find remote ref|not our ref|unadvertised object|no such remote ref) (\S+)"
)
_DENIED = re.compile(
    r"error: 40[134]|HTTP 40[134]|Authentication failed|could not read Username|Permission to .* denied"
    r"|[Rr]epository .*not found|does not appear to be a git repository"
)
_REJECTED_TOKEN = re.compile(r"error: 401|HTTP 401|Authentication failed|could not read Username")
_MOVED = re.compile(r"stale info|non-fast-forward|fetch first|already exists|cannot lock ref .* but expected")


class MissingRef(Refusal):
    """The remote has no such ref or commit."""


class PushRefused(Refusal):
    """The remote said no, and its ref is as it was: branch protection, a missing permission, a hook."""


class RefMoved(PushRefused):
    """The remote ref is not where the push expected it: someone else created or moved it."""


@dataclass(frozen=True, slots=True)
class Update:
    """Points a full ref, which must be at `lease`, at `sha`."""

    ref: str
    sha: str
    lease: str


class Mirror(GitRepository):
    def __init__(
        self, git_dir: Path, name: str, url: str, token: Token, withhold: Withhold | None, renew: Renew | None
    ) -> None:
        super().__init__(git_dir)
        self.name = name
        self._url = url
        self._token = token
        self._renew = renew
        self._withhold = withhold
        self._identity = _identity(git_dir)

    def run(
        self,
        *arguments: str,
        stdin: str = "",
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        seconds: float = LOCAL_SECONDS,
        accept: Collection[int] | None = (0,),
    ) -> Finished:
        """No answer from a damaged mirror is believed: it is discarded, and the work starts again."""
        done = super().run(*arguments, stdin=stdin, config=config, env=env, seconds=seconds, accept=None)
        if self._identity is None or self._identity != _identity(self.git_dir):
            raise TryLater(f"the mirror of {self.name} was lost, and is being fetched again")
        if done.code and damage.lacks_room(done):
            raise TryLater(DISK_FULL, DISK_FULL_SECONDS)
        if damage.is_damaged(self.git_dir, done):
            log.warning("mirror_damaged", reason=done.err[:2000])
            if self._identity == _identity(self.git_dir):
                (self.git_dir / "HEAD").unlink(missing_ok=True)  # Its next visitor clears out the rest.
            raise TryLater(f"the mirror of {self.name} was damaged, and is being fetched again")
        # Git's complaints end up in replies, which must not show where the server keeps its files.
        done = replace(done, err=_without_paths(done.err, self.git_dir))
        if accept is not None and done.code not in accept:
            raise GitError(done.err.strip() or f"git exited with {done.code}")
        return done

    def fetch(self, ref: str) -> str:
        """Fetches a full ref, such as `refs/heads/main` or `refs/pull/7/head`, and returns its commit."""
        return self.fetch_refs([ref])[ref]

    def fetch_branch(self, branch: str) -> str:
        return self.fetch(f"refs/heads/{branch}")

    def fetch_commit(self, sha: str) -> str:
        """Makes sure that the mirror has a commit, given by its full id."""
        if not is_object_id(sha):
            raise MissingRef(f"{code(sha)} is not a full commit id.")
        if self.resolve(sha) is None:
            with _exclusive(self.git_dir):
                # Git tells the remote only of what a ref reaches, and is sent everything else again.
                self._fetch(f"+{sha}:refs/fetched/commit")
        return sha

    def fetch_refs(self, refs: Sequence[str], prefixes: Sequence[str] = ()) -> dict[str, str]:
        """Fetches `refs`, and all that start with a prefix such as `refs/tags/v`. Names to commits."""
        # Stored flat, so that a deleted branch `a` is never in the way of a new `a/b`.
        local = {ref: f"refs/fetched/{sha256(full_ref(ref).encode()).hexdigest()}" for ref in refs}
        globs = [f"{full_ref(f'{prefix}x')[:-1]}*" for prefix in prefixes]
        with _exclusive(self.git_dir):
            self._fetch(*(f"+{ref}:{name}" for ref, name in local.items()), *(f"+{g}:{g}" for g in globs))
            stored = self.refs(*local.values(), *globs, *(f"{glob}/**" for glob in globs))
        named = {ref: stored.pop(name) for ref, name in local.items()}
        return stored | named

    def remote_tip(self, ref: str, *, url: str | None = None, token: Token | None = None) -> str | None:
        """Where a full ref points on the remote right now, without fetching it."""
        url = url or self._url
        listed = self._talk(url, token, "ls-remote", "--end-of-options", url, full_ref(ref))
        if listed.code:
            raise self._unreadable(listed)
        rows = (line.split("\t") for line in listed.out.split("\n") if line)
        return next((sha for sha, name in rows if name == ref), None)

    def push(
        self,
        sha: str,
        ref: str,
        *,
        create: bool = False,
        lease: str | None = None,
        url: str | None = None,
        token: Token | None = None,
    ) -> None:
        """Points a full ref at `sha`, on the origin or at `url`, as `token` if one is given.

        By default only a fast-forward is allowed. With `create` the ref must not exist; with `lease` it must
        be at that commit, and is then replaced. A ref that is already at `sha` is a success.
        """
        full_ref(ref)
        if not is_object_id(sha) or (lease is not None and not is_object_id(lease)):
            raise ValueError("a push takes full commit ids")
        if self._withhold:
            self._withhold(self.name, f"push {sha} to {ref}" + (f" of {url}" if url else ""))
            return
        url = url or self._url
        guard = [f"--force-with-lease={ref}:{lease or ''}"] if create or lease else []
        pushed = self._talk(
            url, token, "push", "--porcelain", *guard, "--end-of-options", url, f"{sha}:{ref}"
        )
        if pushed.code:
            raise _push_failure(ref, pushed)

    def push_together(self, updates: Sequence[Update]) -> None:
        """Makes all of these updates on the origin, or none."""
        if not all(is_object_id(sha) for one in updates for sha in (one.sha, one.lease)):
            raise ValueError("a push takes full commit ids")
        if self._withhold:
            for one in updates:
                self._withhold(self.name, f"push {one.sha} to {one.ref}")
        elif updates:
            leases = [f"--force-with-lease={full_ref(one.ref)}:{one.lease}" for one in updates]
            options = ("--porcelain", "--atomic", *leases, "--end-of-options", self._url)
            pushed = self._talk(
                self._url, None, "push", *options, *(f"{one.sha}:{one.ref}" for one in updates)
            )
            if pushed.code:
                blamed = (one.ref for one in updates if re.search(_own_fault(one.ref), pushed.out))
                raise _push_failure(next(blamed, updates[0].ref), pushed)

    def _fetch(self, *refspecs: str) -> None:
        options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        fetched = self._talk(
            self._url,
            None,
            "fetch",
            *options,
            "--end-of-options",
            self._url,
            *refspecs,
            seconds=_FETCH_SECONDS,
        )
        if fetched.code and (missing := _MISSING.search(fetched.err)):
            wanted = missing[1]
            kind = "branch " if wanted.startswith("refs/heads/") else ""
            raise MissingRef(f"{code(self.name)} has no {kind}{code(wanted.removeprefix('refs/heads/'))}.")
        if fetched.code:
            raise self._unreadable(fetched)

    def _unreadable(self, failed: Finished) -> Exception:
        if _DENIED.search(failed.err):
            return Refusal(f"Git may not read {code(self.name)}:\n\n{block(failed.err)}")
        return TryLater(f"git could not read {self.name}: {failed.err.strip()}")

    def _talk(
        self, url: str, token: Token | None, *arguments: str, seconds: float = _PUSH_SECONDS
    ) -> Finished:
        config = dict(_TRANSPORT)
        secrets = []
        host = _host(self._url)
        if host and _host(url) == host and (secret := (token or self._token)()):
            basic = b64encode(f"x-access-token:{secret}".encode()).decode()
            config[f"http.{host}/.extraHeader"] = f"Authorization: Basic {basic}"
            secrets = [basic, secret]
        done = self.run(*arguments, config=config, env={"GIT_ASKPASS": ""}, seconds=seconds, accept=None)
        rejected = done.code and secrets and token is None and _REJECTED_TOKEN.search(done.err)
        if rejected and self._renew and self._renew(self.name):
            raise TryLater(f"GitHub rejected git's token for {self.name}")
        out, err = done.out, done.err
        for secret in secrets if done.code else ():
            out, err = out.replace(secret, "***"), err.replace(secret, "***")
        return Finished(done.code, out, err)


class Mirrors:
    """The mirrors under `root`. In shadow mode, `withhold(name, description)` takes the place of a push.

    Git may take minutes, so only `at_once` threads may be in one mirror, and the rest stay free for commands.
    """

    def __init__(
        self,
        root: Path,
        withhold: Withhold | None = None,
        renew: Renew | None = None,
        at_once: int | None = None,
    ) -> None:
        self._at_once = at_once
        self._visitors: list[tuple[Path, int]] = []
        self._left = threading.Condition()
        self._root = root.absolute()
        self._renew = renew
        self._withhold = withhold

    @contextmanager
    def open(self, name: str, url: str, token: Token) -> Iterator[Mirror]:
        """The mirror of `owner/name`. `token` is asked before each transfer, so it may expire."""
        git_dir = self._git_dir(name)
        with self._visiting(git_dir):
            if _identity(git_dir) is None:
                self._create(git_dir)
            yield Mirror(git_dir, name, url, token, self._withhold, self._renew)

    def discard(self, name: str) -> None:
        if (git_dir := self._git_dir(name)).exists():
            with _exclusive(git_dir):
                _discard(git_dir)

    def _git_dir(self, name: str) -> Path:
        return self._root / f"{quote(name.lower(), safe='')}.git"

    @contextmanager
    def _visiting(self, git_dir: Path) -> Iterator[None]:
        visit = git_dir, threading.get_ident()

        def has_room() -> bool:
            others = {one for one in self._visitors if one[0] == git_dir and one != visit}
            return self._at_once is None or len(others) < self._at_once

        with self._left:
            if not self._left.wait_for(has_room, _WAIT_FOR_ROOM_SECONDS):
                raise TryLater("other tasks are still using git in this repository", after=5)
            self._visitors.append(visit)
        try:
            yield
        finally:
            with self._left:
                self._visitors.remove(visit)
                self._left.notify_all()

    def _create(self, git_dir: Path) -> None:
        self._root.mkdir(parents=True, exist_ok=True, mode=0o700)
        with _exclusive(git_dir):
            if _identity(git_dir):
                return
            _discard(git_dir)
            unfinished = git_dir.with_suffix(".new")
            shutil.rmtree(unfinished, ignore_errors=True)
            options = ("--bare", "--quiet", "--template=")
            made = run_git(self._root, f"--git-dir={unfinished}", "init", *options, accept=None)
            if made.code and damage.lacks_room(made):
                raise TryLater(DISK_FULL, DISK_FULL_SECONDS)
            if made.code:
                raise TryLater(f"git could not make a mirror: {_without_paths(made.err, git_dir).strip()}")
            unfinished.rename(git_dir)


def _identity(git_dir: Path) -> tuple[int, int] | None:
    """Tells a mirror from one that has taken its place. Nothing writes `HEAD` after the mirror is made."""
    try:
        head = (git_dir / "HEAD").stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return head.st_ino, head.st_mtime_ns


def _discard(git_dir: Path) -> None:
    """`HEAD` goes first, so that nobody takes what is left for a mirror."""
    if git_dir.is_dir():
        (git_dir / "HEAD").unlink(missing_ok=True)
        shutil.rmtree(git_dir.resolve(), ignore_errors=True)
    if not git_dir.is_dir():
        git_dir.unlink(missing_ok=True)


def _without_paths(said: str, git_dir: Path) -> str:
    for folder in (git_dir.parent.resolve(), git_dir.parent, Path(tempfile.gettempdir())):
        said = said.replace(f"{folder}/", "")
    return said


@contextmanager
def _exclusive(git_dir: Path) -> Iterator[None]:
    lock = FileLock(git_dir.with_suffix(".lock"))
    try:
        lock.acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise TryLater("another task is still fetching this repository", after=30) from None
    try:
        # Whoever left one of these held our lock too, so it is dead.
        for pattern in _LEFTOVERS:
            for stale in git_dir.glob(pattern):
                stale.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def _host(url: str) -> str | None:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}" if parts.scheme in ("http", "https") else None


def _own_fault(ref: str) -> str:
    """Matches git's verdict on a ref, unless it failed only because another did."""
    return rf":{re.escape(ref)}\t\[[^]]*rejected\] \((?!atomic)"


def _push_failure(ref: str, pushed: Finished) -> Exception:
    name = code(ref.removeprefix("refs/heads/"))
    verdicts = [line.rpartition("\t")[2] for line in pushed.out.split("\n") if line.startswith("!")]
    remarks = [line.rstrip() for line in pushed.err.split("\n") if line.startswith(("remote:", "fatal:"))]
    said = "\n".join(verdicts + remarks)
    if _MOVED.search(said):
        return RefMoved(f"{name} changed while I was working, so I left it alone.")
    if any("rejected]" in verdict for verdict in verdicts) or _DENIED.search(pushed.err):
        return PushRefused(f"The push to {name} was refused:\n\n{block(said)}")
    return TryLater(f"git could not push {ref}: {pushed.err.strip()}")
