"""Pull requests."""

from datetime import datetime
from itertools import takewhile

from bot.github.api import Api, segment
from bot.github.issues import confirm_labels
from bot.github.lag import ABSENT, PRESENT
from bot.github.payloads import parse_commit, parse_pull, parse_review
from bot.model.pulls import ChangedFiles, CommitSummary, Pull, Review

_FILE_CAP = 3000
_TO_DRAFT = """mutation($pull: ID!) {
  convertPullRequestToDraft(input: {pullRequestId: $pull}) { clientMutationId }
}"""


class Pulls:
    def __init__(self, api: Api) -> None:
        self._api = api

    def get(self, number: int) -> Pull:
        pull = parse_pull(self._api.get(f"pulls/{number}"))
        confirm_labels(self._api, number, pull.labels)
        self._api.own_writes.confirm({f"merged/{number}": PRESENT if pull.merged else ABSENT})
        return pull

    def find(self, number: int) -> Pull | None:
        data = self._api.find(f"pulls/{number}")
        return parse_pull(data) if data else None

    def where(self, state: str = "open", *, base: str | None = None, branch: str | None = None) -> list[Pull]:
        """`state` is open, closed or all. `branch` is a head branch in this repository."""
        head = branch and f"{self._api.repo.partition('/')[0]}:{branch}"
        pulls = [parse_pull(data) for data in self._api.pages("pulls", state=state, base=base, head=head)]
        if state != "closed":
            seen = {_subject(pull.head_ref, pull.base_ref): PRESENT for pull in pulls}
            self._api.own_writes.confirm(seen, lists=_subject(branch or "*", base or "*"))
        return pulls

    def from_branch(self, owner: str, branch: str) -> list[Pull]:
        """The open ones whose head is this branch of `owner`'s repository or fork."""
        return [parse_pull(data) for data in self._api.pages("pulls", state="open", head=f"{owner}:{branch}")]

    def updated_since(self, since: datetime) -> list[Pull]:
        """Open or closed, the latest change first."""
        listed = map(parse_pull, self._api.pages("pulls", state="all", sort="updated", direction="desc"))
        return list(takewhile(lambda pull: pull.updated_at >= since, listed))

    def with_commit(self, sha: str) -> list[Pull]:
        return [parse_pull(data) for data in self._api.pages(f"commits/{segment(sha)}/pulls")]

    def files(self, number: int) -> ChangedFiles:
        files = list(self._api.pages(f"pulls/{number}/files"))
        names = (file.get(key) for file in files for key in ("filename", "previous_filename"))
        return ChangedFiles(tuple(filter(None, names)), complete=len(files) < _FILE_CAP)

    def commits(self, number: int) -> list[CommitSummary]:
        """Oldest first. GitHub lists at most 250."""
        return [parse_commit(data) for data in self._api.pages(f"pulls/{number}/commits")]

    def reviews(self, number: int) -> list[Review]:
        return [parse_review(data) for data in self._api.pages(f"pulls/{number}/reviews")]

    def create(self, title: str, body: str, *, branch: str, base: str, draft: bool = False) -> Pull | None:
        """None in shadow mode."""
        proposal = {"title": title, "body": body, "head": branch, "base": base, "draft": draft}
        with self._api.own_writes.making({_subject(branch, base): PRESENT}):
            created = self._api.write("POST", "pulls", proposal)
        return parse_pull(created) if created else None

    def retarget(self, number: int, base: str) -> None:
        self._api.write("PATCH", f"pulls/{number}", {"base": base})

    def convert_to_draft(self, number: int) -> None:
        """GitHub asks for write access to Contents too."""
        self._api.mutate(_TO_DRAFT, pull=self._api.get(f"pulls/{number}")["node_id"])

    def close(self, number: int) -> None:
        self._api.write("PATCH", f"pulls/{number}", {"state": "closed"})


def _subject(branch: str, base: str) -> str:
    return f"pulls/{branch} into {base}"
