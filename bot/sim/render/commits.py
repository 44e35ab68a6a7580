"""Commits, files, refs and pushes."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from bot.sim.render.accounts import node_id, time, user
from bot.sim.state.base import ZERO_SHA, Json

if TYPE_CHECKING:
    from bot.sim.state.accounts import User
    from bot.sim.state.objects import Change, Commit, Entry, Signature
    from bot.sim.state.repository import Repository

_MAX_PUSHED_COMMITS = 2048


def _person(signature: Signature) -> Json:
    return {"name": signature.name, "email": signature.email, "date": time(signature.date)}


def _account(repo: Repository, signature: Signature) -> Json | None:
    account = repo.github.users.get(signature.email.partition("@")[0].rpartition("+")[2].lower())
    return user(repo.github, account) if account else None


def pointer(repo: Repository, sha: str) -> Json:
    return {"sha": sha, "url": f"{repo.url}/commits/{sha}", "html_url": f"{repo.html_url}/commit/{sha}"}


def commit(repo: Repository, made: Commit) -> Json:
    unsigned = {
        "verified": False,
        "reason": "unsigned",
        "signature": None,
        "payload": None,
        "verified_at": None,
    }
    return {
        **pointer(repo, made.sha),
        "node_id": node_id("C", made.sha),
        "comments_url": f"{repo.url}/commits/{made.sha}/comments",
        "author": _account(repo, made.author),
        "committer": _account(repo, made.committer),
        "parents": [pointer(repo, parent) for parent in made.parents],
        "commit": {
            "url": f"{repo.url}/git/commits/{made.sha}",
            "message": made.message,
            "author": _person(made.author),
            "committer": _person(made.committer),
            "tree": {"sha": made.tree, "url": f"{repo.url}/git/trees/{made.tree}"},
            "comment_count": 0,
            "verification": unsigned,
        },
    }


def simple_commit(made: Commit) -> Json:
    return {
        "id": made.sha,
        "tree_id": made.tree,
        "message": made.message,
        "timestamp": time(made.committer.date),
        "author": {"name": made.author.name, "email": made.author.email},
        "committer": {"name": made.committer.name, "email": made.committer.email},
    }


def file(repo: Repository, sha: str, change: Change) -> Json:
    path, added, removed = quote(change.path), change.count("+"), change.count("-")
    return {
        **({"previous_filename": change.previous_path} if change.previous_path else {}),
        **({"patch": "\n".join(change.patch)} if change.patch else {}),
        "sha": change.blob,
        "filename": change.path,
        "status": change.status,
        "additions": added,
        "deletions": removed,
        "changes": added + removed,
        "blob_url": f"{repo.html_url}/blob/{sha}/{path}",
        "raw_url": f"{repo.html_url}/raw/{sha}/{path}",
        "contents_url": f"{repo.url}/contents/{path}?ref={sha}",
    }


def content(repo: Repository, sha: str, entry: Entry) -> Json:
    path = quote(entry.path)
    links = {
        "self": f"{repo.url}/contents/{path}?ref={sha}",
        "git": f"{repo.url}/git/{'trees' if entry.is_directory else 'blobs'}/{entry.sha}",
        "html": f"{repo.html_url}/blob/{sha}/{path}",
    }
    return {
        "type": "dir" if entry.is_directory else "file",
        "name": entry.path.rpartition("/")[2],
        "path": entry.path,
        "sha": entry.sha,
        "size": 0 if entry.is_directory else len(repo.objects.blob(entry.sha)),
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": None if entry.is_directory else f"{repo.html_url}/raw/{sha}/{path}",
        "_links": links,
    }


def ref(repo: Repository, name: str, sha: str | None = None) -> Json:
    sha = sha or repo.refs[name]
    kind = "commit" if repo.objects.expand(sha) == sha else "tag"
    return {
        "ref": name,
        "node_id": node_id("REF", name),
        "url": f"{repo.url}/git/{quote(name)}",
        "object": {"type": kind, "sha": sha, "url": f"{repo.url}/git/{kind}s/{sha}"},
    }


def _pushed(repo: Repository, made: Commit) -> Json:
    changes = repo.objects.own_changes(made)
    return {
        **simple_commit(made),
        "distinct": True,
        "url": f"{repo.html_url}/commit/{made.sha}",
        "added": [change.path for change in changes if change.status in ("added", "renamed")],
        "modified": [change.path for change in changes if change.status == "modified"],
        "removed": [c.previous_path or c.path for c in changes if c.status in ("removed", "renamed")],
    }


def push(repo: Repository, name: str, before: str | None, after: str | None, by: User) -> Json:
    old, new = before and repo.sha(before), after and repo.sha(after)
    commits = repo.objects.history(new, without=old or repo.sha()) if new else []
    return {
        "ref": name,
        "before": before or ZERO_SHA,
        "after": after or ZERO_SHA,
        "created": before is None,
        "deleted": after is None,
        "forced": bool(old and new and not repo.objects.contains(new, old)),
        "base_ref": None,
        "compare": f"{repo.html_url}/compare/{before or ZERO_SHA}...{after or ZERO_SHA}",
        "commits": [_pushed(repo, made) for made in commits[-_MAX_PUSHED_COMMITS:]],
        "head_commit": _pushed(repo, repo.objects.commit(new)) if new else None,
        "pusher": {"name": by.login, "email": None if by.app else by.email},
    }
