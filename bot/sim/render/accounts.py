"""Users, Apps and repositories."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from bot.sim.state.base import Json

if TYPE_CHECKING:
    from bot.sim.state.accounts import App, Installation, User
    from bot.sim.state.github import GitHub
    from bot.sim.state.repository import Repository

_USER_LINKS = "followers following gists starred subscriptions organizations repos events received_events"
_REPOSITORY_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags
    teams trees
"""
_REPOSITORY_COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count
    watchers watchers_count
"""


def time(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def node_id(kind: str, key: int | str) -> str:
    return f"{kind}_{key}"


def identity(kind: str, number: int) -> Json:
    return {"id": number, "node_id": node_id(kind, number)}


def user(github: GitHub, account: User) -> Json:
    name = account.login.replace("[", "%5B").replace("]", "%5D")
    url = f"{github.api_url}/users/{name}"
    return {
        **identity("U", account.id),
        **{f"{link}_url": f"{url}/{link}" for link in _USER_LINKS.split()},
        "login": account.login,
        "type": account.type,
        "site_admin": False,
        "gravatar_id": "",
        "url": url,
        "html_url": f"{github.url}/{name}",
        "avatar_url": f"{github.url}/avatars/{account.id}",
    }


def profile(github: GitHub, account: User) -> Json:
    return {
        **user(github, account),
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), time(github.app.created_at)),
        "name": account.login,
        "user_view_type": "public",
    }


def app(github: GitHub, application: App) -> Json:
    page = f"{github.url}/apps/{application.slug}"
    return {
        **identity("A", application.id),
        **dict.fromkeys(("created_at", "updated_at"), time(application.created_at)),
        "client_id": application.client_id,
        "slug": application.slug,
        "name": application.manifest.get("name", application.slug),
        "owner": user(github, application.owner),
        "description": application.manifest.get("description"),
        "external_url": application.manifest.get("url", page),
        "html_url": page,
        "permissions": dict(application.permissions),
        "events": list(application.events),
    }


def installation(github: GitHub, installed: Installation) -> Json:
    return {
        **dict.fromkeys(("created_at", "updated_at"), time(installed.app.created_at)),
        **dict.fromkeys(("single_file_name", "suspended_at", "suspended_by")),
        "id": installed.id,
        "app_id": installed.app.id,
        "app_slug": installed.app.slug,
        "account": user(github, installed.account),
        "target_id": installed.account.id,
        "target_type": installed.account.type,
        "repository_selection": "selected",
        "permissions": dict(installed.app.permissions),
        "events": list(installed.app.events),
        "access_tokens_url": f"{github.api_url}/app/installations/{installed.id}/access_tokens",
        "repositories_url": f"{github.api_url}/installation/repositories",
        "html_url": f"{github.url}/settings/installations/{installed.id}",
    }


def repository_name(repo: Repository) -> Json:
    return {**identity("R", repo.id), "name": repo.name, "full_name": repo.full_name, "private": repo.private}


def repository(repo: Repository) -> Json:
    url = repo.url
    return {
        **repository_name(repo),
        **{f"{link}_url": f"{url}/{link.replace('_', '/')}" for link in _REPOSITORY_LINKS.split()},
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), time(repo.created_at)),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("has_discussions", "has_downloads", "has_pages", "has_projects", "has_wiki"), False),
        **dict.fromkeys(("archived", "disabled", "is_template"), False),
        **dict.fromkeys(("clone_url", "git_url", "ssh_url", "svn_url"), repo.clone_url),
        "owner": user(repo.github, repo.owner),
        "url": url,
        "html_url": repo.html_url,
        "fork": repo.parent is not None,
        "default_branch": repo.default_branch,
        "visibility": "private" if repo.private else "public",
        "has_issues": True,
        "topics": [],
        "allow_merge_commit": "merge" in repo.merge_methods,
        "allow_squash_merge": "squash" in repo.merge_methods,
        "allow_rebase_merge": "rebase" in repo.merge_methods,
    }
