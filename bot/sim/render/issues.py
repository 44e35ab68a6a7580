"""Issues, pull requests and what is said on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast
from urllib.parse import quote

from bot.sim.render.accounts import app, identity, repository, time, user
from bot.sim.state.base import Json
from bot.sim.state.issues import REACTIONS

if TYPE_CHECKING:
    from bot.sim.state.accounts import User
    from bot.sim.state.issues import Comment, Issue, IssueEvent, Label, Reaction
    from bot.sim.state.pulls import Pull, Review
    from bot.sim.state.repository import Repository


def label(repo: Repository, record: Label) -> Json:
    return {
        **identity("LA", record.id),
        "url": f"{repo.url}/labels/{quote(record.name)}",
        "name": record.name,
        "color": record.color,
        "description": record.description,
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def _authorship(repo: Repository, author: User) -> Json:
    return {"user": user(repo.github, author), "author_association": repo.association(author)}


def _via_app(repo: Repository, author: User) -> Json:
    return {"performed_via_github_app": app(repo.github, author.app) if author.app else None}


def _reaction_counts(url: str, given: list[str]) -> Json:
    return {
        "url": f"{url}/reactions",
        "total_count": len(given),
        **{kind: given.count(kind) for kind in REACTIONS},
    }


def _thread(thread: Issue) -> Json:
    return {
        **_authorship(thread.repository, thread.user),
        **dict.fromkeys(("active_lock_reason", "assignee", "milestone")),
        "number": thread.number,
        "title": thread.title,
        "body": thread.body or None,
        "state": thread.state,
        "locked": False,
        "assignees": [],
        "labels": [label(thread.repository, record) for record in thread.label_records],
        "html_url": thread.html_url,
        "comments_url": f"{thread.url}/comments",
        "created_at": time(thread.created_at),
        "updated_at": time(thread.updated_at),
        "closed_at": time(thread.closed_at),
    }


def _pull_links(request: Pull) -> Json:
    return {
        "url": f"{request.repository.url}/pulls/{request.number}",
        "html_url": request.html_url,
        "diff_url": f"{request.html_url}.diff",
        "patch_url": f"{request.html_url}.patch",
        "merged_at": time(request.merged_at),
    }


def issue(thread: Issue) -> Json:
    shown = {
        **identity("I", thread.id),
        **_thread(thread),
        "url": thread.url,
        "repository_url": thread.repository.url,
        "labels_url": f"{thread.url}/labels{{/name}}",
        "events_url": f"{thread.url}/events",
        "comments": len(thread.comments),
        "reactions": _reaction_counts(thread.url, []),
    }
    if thread.is_pull:
        request = cast("Pull", thread)
        shown |= {"pull_request": _pull_links(request), "draft": request.draft}
    return shown


def comment(said: Comment) -> Json:
    repo = said.issue.repository
    url = f"{repo.url}/issues/comments/{said.id}"
    return {
        **identity("IC", said.id),
        **_authorship(repo, said.user),
        **_via_app(repo, said.user),
        "url": url,
        "html_url": said.html_url,
        "issue_url": said.issue.url,
        "body": said.body,
        "created_at": time(said.created_at),
        "updated_at": time(said.updated_at),
        "reactions": _reaction_counts(url, said.reactions),
    }


def reaction(repo: Repository, given: Reaction) -> Json:
    return {
        **identity("REA", given.id),
        "user": user(repo.github, given.user),
        "content": given.content,
        "created_at": time(given.created_at),
    }


def event(repo: Repository, happened: IssueEvent) -> Json:
    about = happened.label
    return {
        **identity("IE", happened.id),
        **_via_app(repo, happened.actor),
        **({"label": {"name": about.name, "color": about.color}} if about else {}),
        **({"rename": happened.rename} if happened.rename else {}),
        "url": f"{repo.url}/issues/events/{happened.id}",
        "actor": user(repo.github, happened.actor),
        "event": happened.event,
        "commit_id": happened.commit,
        "commit_url": happened.commit and f"{repo.url}/commits/{happened.commit}",
        "created_at": time(happened.created_at),
    }


def _side(repo: Repository, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner.login}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user(repo.github, repo.owner),
        "repo": repository(repo),
    }


def pull_summary(request: Pull, *, settled: bool = False) -> Json:
    """A pull request as lists show it. Until `settled`, the test merge is yet to be made."""
    repo, links = request.repository, _pull_links(request)
    related = {
        "issue": request.url,
        "comments": f"{request.url}/comments",
        "commits": f"{links['url']}/commits",
        "review_comments": f"{links['url']}/comments",
        "review_comment": f"{repo.url}/pulls/comments{{/number}}",
        "statuses": f"{repo.url}/statuses/{request.head_sha}",
    }
    every_link = related | {"self": links["url"], "html": request.html_url}
    return {
        **identity("PR", request.id),
        **_thread(request),
        **links,
        **{f"{name}_url": url for name, url in related.items()},
        "_links": {name: {"href": url} for name, url in every_link.items()},
        "head": _side(request.head_repository, request.branch, request.head_sha),
        "base": _side(repo, request.base, request.base_sha),
        "merge_commit_sha": request.merge_commit_sha if settled or request.merged else None,
        "draft": request.draft,
        "auto_merge": None,
        **({"stack": {"base": {"ref": base, "sha": repo.sha(base)}}} if (base := request.stack_base) else {}),
        "requested_reviewers": [],
        "requested_teams": [],
    }


def pull(request: Pull, *, settled: bool = True) -> Json:
    known = settled and request.mergeability_known and request.state == "open"
    state = (request.obstacle() or ["clean"])[0] if known else "unknown"
    changes = request.changes
    return {
        **pull_summary(request, settled=settled and request.mergeability_known),
        "merged": request.merged,
        "merged_by": user(request.github, request.merged_by) if request.merged_by else None,
        "mergeable": state != "dirty" if known else None,
        "mergeable_state": state,
        "maintainer_can_modify": request.maintainer_can_modify,
        "comments": len(request.comments),
        "review_comments": 0,
        "commits": len(request.commits),
        "changed_files": len(changes),
        "additions": sum(change.count("+") for change in changes),
        "deletions": sum(change.count("-") for change in changes),
    }


def review(given: Review) -> Json:
    page = f"{given.pull.html_url}#pullrequestreview-{given.id}"
    pull_url = _pull_links(given.pull)["url"]
    return {
        **identity("PRR", given.id),
        **_authorship(given.pull.repository, given.user),
        "body": given.body,
        "state": given.state,
        "commit_id": given.commit,
        "submitted_at": time(given.created_at),
        "html_url": page,
        "pull_request_url": pull_url,
        "_links": {"html": {"href": page}, "pull_request": {"href": pull_url}},
    }
