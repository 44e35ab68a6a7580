"""GitHub's JSON as the bot's values. Lenient: only what the bot needs has to be there."""

from datetime import UTC, datetime
from typing import Any

from bot.model.pulls import Comment, CommitSummary, Issue, Pull, Repository, Review

Json = dict[str, Any]


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def timestamp(when: datetime) -> str:
    return when.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def login(user: Json | None) -> str:
    """GitHub shows a deleted account as `ghost`."""
    return str(user["login"]) if user else "ghost"


def parse_repository(data: Json) -> Repository:
    return Repository(
        data["full_name"],
        data["default_branch"],
        data["private"],
        data["html_url"],
        data["clone_url"],
        data["id"],
    )


def parse_comment(data: Json) -> Comment:
    return Comment(
        id=data["id"],
        author=login(data.get("user")),
        body=data.get("body") or "",
        html_url=data["html_url"],
        created_at=moment(data["created_at"]),
        updated_at=moment(data["updated_at"]),
        by_bot=_is_bot(data.get("user")),
        association=data.get("author_association", "NONE"),
    )


def parse_review(data: Json) -> Review:
    return Review(
        id=data["id"],
        author=login(data.get("user")),
        state=data["state"].lower(),
        body=data.get("body") or "",
        commit=data.get("commit_id"),
        html_url=data["html_url"],
        submitted_at=moment(data["submitted_at"]) if data.get("submitted_at") else None,
        node_id=data["node_id"],
        by_bot=_is_bot(data.get("user")),
        association=data.get("author_association", "NONE"),
    )


def parse_issue(data: Json) -> Issue:
    association = data.get("author_association", "NONE")
    return Issue(**_thread(data), is_pull="pull_request" in data, association=association)


def parse_pull(data: Json) -> Pull:
    head, base = data["head"], data["base"]
    head_repo = head.get("repo") or {}
    merged = bool(data.get("merged") or data.get("merged_at"))
    return Pull(
        **_thread(data),
        draft=bool(data.get("draft")),
        head_sha=head["sha"],
        head_ref=head["ref"],
        head_repo=head_repo.get("full_name"),
        head_clone_url=head_repo.get("clone_url"),
        base_ref=base["ref"],
        base_sha=base["sha"],
        from_fork=head_repo.get("full_name") != base["repo"]["full_name"],
        merged=merged,
        # Before the merge this field holds a test merge.
        merge_commit=data.get("merge_commit_sha") if merged else None,
        closed_at=moment(data["closed_at"]) if data.get("closed_at") else None,
        maintainer_can_modify=bool(data.get("maintainer_can_modify")),
        mergeable=data.get("mergeable"),
        mergeable_state=data.get("mergeable_state") or "unknown",
        in_github_stack=bool(data.get("stack")),
    )


def parse_commit(data: Json) -> CommitSummary:
    return CommitSummary(
        sha=data["sha"],
        message=data["commit"]["message"],
        parents=tuple(parent["sha"] for parent in data["parents"]),
        committed_at=moment(data["commit"]["committer"]["date"]),
        html_url=data["html_url"],
        author=(data.get("author") or {}).get("login"),
    )


def _thread(data: Json) -> Json:
    return {
        "number": data["number"],
        "title": data["title"],
        "body": data.get("body") or "",
        "author": login(data.get("user")),
        "is_open": data.get("state", "open") == "open",
        "labels": tuple(
            label if isinstance(label, str) else label["name"] for label in data.get("labels", ())
        ),
        "html_url": data["html_url"],
        "updated_at": moment(data["updated_at"]),
    }


def _is_bot(user: Json | None) -> bool:
    return bool(user and user.get("type") == "Bot")
