"""GitHub's merge queue, which only GraphQL reaches on every kind of GitHub."""

from bot.github.api import Api
from bot.github.events import EventKind
from bot.github.payloads import Json, moment
from bot.model.merge_queue import MergeGroupEvent, QueueRemoval, QueueStanding

_STANDING = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    id isInMergeQueue
    timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) { nodes {
      ... on RemovedFromMergeQueueEvent { id createdAt reason actor { login } beforeCommit { oid } }
    } }
  } }
}"""
_ENQUEUE = """mutation($pull: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $pull, expectedHeadOid: $head}) { clientMutationId }
}"""
_DEQUEUE = "mutation($pull: ID!) { dequeuePullRequest(input: {id: $pull}) { clientMutationId } }"


class MergeQueue:
    def __init__(self, api: Api) -> None:
        self._api = api

    def standing(self, number: int) -> QueueStanding:
        data = self._api.query(_STANDING, number=number)["pullRequest"]
        removals = map(_parse_removal, data["timelineItems"]["nodes"])
        return QueueStanding(data["id"], data["isInMergeQueue"], next(removals, None))

    def enqueue(self, standing: QueueStanding, sha: str) -> None:
        """GitHub refuses unless `sha` is still the head, and the branch's rules are met."""
        self._api.mutate(_ENQUEUE, pull=standing.node_id, head=sha)

    def dequeue(self, standing: QueueStanding) -> None:
        self._api.mutate(_DEQUEUE, pull=standing.node_id)


def _parse_removal(data: Json) -> QueueRemoval:
    return QueueRemoval(
        id=data["id"],
        at=moment(data["createdAt"]),
        reason=(data.get("reason") or "").lower(),
        actor=(data.get("actor") or {}).get("login") or "",
        commit=(data.get("beforeCommit") or {}).get("oid"),
    )


def _parse_event(data: Json) -> MergeGroupEvent:
    group = data["merge_group"]
    return MergeGroupEvent(data["action"], group["head_ref"].removeprefix("refs/heads/"), group["head_sha"])


MERGE_GROUP = EventKind("merge_group", _parse_event)
