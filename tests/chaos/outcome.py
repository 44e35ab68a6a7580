"""GitHub's state as text, without what may differ between two right runs: ids, times, and order."""

import re
from collections import Counter

_VARYING = re.compile(
    r"https?://[^\s)>\"]+|\b[0-9a-f]{7,64}\b|<!--.*?-->"
    r"|\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?|\b\d\d:\d\d\b"
)
_BY_THE_BOT = re.compile(r"^(?:(?:Merge|Revert)-requested-by:|\(cherry picked from)", re.MULTILINE)
_HARMFUL = re.compile(r"(?<!\S)@\w|\[skip ci\]|^cc ", re.MULTILINE)


def describe(repo):
    threads = list(repo.issues.values())
    titles = {thread.number: thread.title for thread in threads}

    def plain(text):
        named = re.sub(
            r"#(\d+)\b", lambda number: f"#[{titles.get(int(number[1]))}]", _VARYING.sub("_", text)
        )
        return [line for line in named.splitlines() if line.strip("_ ")]

    # Trunk's runs are left out: two merges in quick succession rightly share one.
    dispatched = [f"dispatched for #{run.inputs['pull']}" for run in repo.dispatched if run.inputs["pull"]]
    commits = Counter(run.inputs["commit"] for run in repo.dispatched if not run.inputs["pull"])
    releases = [f"release {one.tag_name}\n{one.body}" for one in repo.releases]
    facts = [
        *_refs(repo),
        *releases,
        *dispatched,
        *(f"a trunk commit ran {n} times" for n in commits.values() if n > 1),
    ]
    lines = [line for fact in facts for line in plain(fact)]
    for thread in threads:
        lines += [f"{thread.title}: {line}" for fact in _thread(repo, thread) for line in plain(fact)]
    return sorted(lines)


def _refs(repo):
    for branch, sha in repo.branches.items():
        commits = [message.partition("\n")[0] for message in repo.log(sha)]
        # What a branch was cut from depends on which merge came first.
        shown = commits if branch in ("main", "release/1.0") else commits[:1]
        yield from (f"branch {branch} has {subject}" for subject in shown)
    yield from (message for message in repo.log("main") if "\nMerge-requested-by:" in message)
    heads = {pull.head_sha: f"the head of #{pull.number}" for pull in repo.pulls}
    yield from (f"tag {name} is at {heads.get(sha, 'an earlier commit')}" for name, sha in repo.tags.items())


def _thread(repo, thread):
    yield f"is {thread.state}, labelled {sorted(thread.labels)}"
    yield f"bug was {[event.event for event in thread.events if event.label and event.label.name == 'bug']}"
    for remark in (*thread.comments, *getattr(thread, "reviews", ())):
        yield f"has a comment by {remark.author} with reactions {remark.reactions}"
        yield remark.body
    if thread.is_pull:
        yield f"merged is {thread.merged}, attempts are {[run.attempt for run in thread.runs]}"
        for check in repo.checks.runs.values():
            if check.name == "Lamplighter CI" and check is repo.checks.named(thread.head_sha, check.name):
                yield f"the gate is {check.conclusion or check.status}"


def harmful_messages(repo):
    """The commits that the bot worded, and that would notify someone or skip CI."""
    messages = {message for sha in repo.branches.values() for message in repo.log(sha)}
    return [f"landed as {one!r}" for one in messages if _BY_THE_BOT.search(one) and _HARMFUL.search(one)]


def unapproved_tags(github, repo, approved):
    """The tags that were ever asked for on a fork's commit before its approval. `approved` says when."""
    from_forks = {run.sha for run in repo.runs if run.head_repository is not repo}
    return [
        f"{request.path} {request.body} tagged an unapproved commit"
        for index, request in enumerate(github.requests)
        if request.method in ("POST", "PATCH")
        and "/git/refs" in request.path
        and request.body["sha"] in from_forks
        and index < approved.get(request.body["sha"], float("inf"))
    ]
