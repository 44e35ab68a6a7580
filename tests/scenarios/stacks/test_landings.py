"""`revert`, `cherry-pick` and notes know where a pull request landed, however it got there."""

import pytest

from bot.model.errors import Refusal
from bot.model.merging import Request
from bot.policy.releases.notes import describe
from bot.store.trunk import TrunkCommits
from bot.tasks.merging.revert import propose_revert
from bot.tasks.origins import pull_behind, pulls_behind
from tests.releasing import BRANCH, PICK, Releasing
from tests.stacking import branch_of, merge_bots_pull, submitted

REVERT = '@pytorchbot revert -m "breaks test_add" -c nosignal'
EXPORTED = "Differential Revision: [D123](https://reviews.example/D123)"


def by_a_merge_bot(world, pull):
    pull.merge()
    return merge_bots_pull(world, pull).merge()


def by_a_merge_bot_that_names_nothing(world, pull):
    pull.merge()
    return merge_bots_pull(world, pull, body="").merge()


def by_a_merge_bot_with_the_orig_message(world, pull):
    pull.merge()
    message = world.repo.log(branch_of(pull, "orig"))[0].replace(pull.html_url, f"#{pull.number}")
    return merge_bots_pull(world, pull).merge(message=message.partition("\n\n")[2])


def by_ghstack_land(world, pull):
    sha = world.repo.branch("main", branch_of(pull, "orig"))
    world.repo.branch(pull.base, pull.head_sha)
    for kind in ("base", "head", "orig"):
        world.repo.move(f"refs/heads/{branch_of(pull, kind)}", None, "writer")
    return sha


def by_an_export(world, pull):
    pull.edit(body=EXPORTED)
    pull.close()
    return world.repo.commit({"a.py": "a\n"}, message="Change a.py\n\nDifferential Revision: D123")


def by_an_export_under_another_number(world, pull):
    pull.edit(body=EXPORTED)
    pull.close()
    again = world.open_pull(files={"a.py": "a\n"})
    return again.merge(message=EXPORTED.replace(": ", ":\n"))


WAYS = [
    by_a_merge_bot,
    by_a_merge_bot_that_names_nothing,
    by_a_merge_bot_with_the_orig_message,
    by_ghstack_land,
    by_an_export,
]


@pytest.mark.parametrize("land", [*WAYS, by_an_export_under_another_number])
def test_a_revert_undoes_a_stacked_change_on_trunk(world, land):
    (pull,) = submitted(world, {"a.py": "a\n"})
    sha = land(world, pull)
    world.repo.commit({"later.py": "1\n"})
    pull.comment(REVERT, by="maintainer")
    pull.expect_reply("@writer", "**reverts**")
    proposal = world.thread(world.repo.pulls[-1])
    assert proposal.base == "main"
    assert f"This reverts commit {sha}." in proposal.commits[0].message
    proposal.merge()
    pull.expect_reply("**reverted** on `main`")
    assert (world.repo.read("a.py"), world.repo.read("later.py")) == (None, "1\n")


@pytest.mark.parametrize("land", WAYS)
def test_a_trunk_commit_is_its_authors_and_not_the_merge_bots(world, land):
    (pull,) = submitted(world, {"a.py": "a\n"})
    sha, ctx = land(world, pull), world.context()
    with ctx.mirror() as mirror:
        commits = [mirror.commit(mirror.fetch_commit(sha))]
    (change,) = describe(commits, pulls_behind(ctx, commits))
    assert (change.number, change.author) == (pull.number, "writer")
    assert pull_behind(ctx, sha).number == pull.number


def test_history_and_notes_without_github_go_by_the_merge_bots_message(world):
    (pull,) = submitted(world, {"a.py": "a\n"})
    sha, ctx = by_a_merge_bot(world, pull), world.context()
    with ctx.mirror() as mirror:
        (change,) = describe([mirror.commit(mirror.fetch_commit(sha))], {})
    assert (change.number, change.author) == (pull.number, "writer")
    assert [commit.sha for commit in TrunkCommits(ctx.db, ctx.repo).landings(pull.number)] == [sha]


def test_a_description_cannot_put_a_commit_down_to_someone_else(world):
    (other,) = submitted(world, {"a.py": "a\n"})
    pull = world.open_pull(body=f"ghstack PR number: {other.html_url} by @writer")
    assert pull_behind(world.context(), pull.merge()).number == pull.number
    assert pull_behind(world.context(), world.repo.commit({"b.py": "b\n"})) is None


def test_what_is_only_in_its_stacks_base_is_not_reverted(world):
    (pull,) = submitted(world, {"a.py": "a\n"})
    pull.merge()
    pull.comment(REVERT, by="maintainer")
    pull.expect_reply("has not landed on `main`", "merged only into `gh/writer/1/base`")
    assert len(world.repo.pulls) == 1


@pytest.mark.parametrize("lag", [0, 3])
@pytest.mark.parametrize("body", [None, ""])
def test_a_pick_waits_until_trunk_has_the_change(world, body, lag):
    release = Releasing(world)
    (pull,) = submitted(world, {"a.py": "a\n"})
    world.wait(10)
    world.github.lag(lag)
    pull.merge()
    world.wait(10)
    pull.comment(PICK)
    world.wait(30)
    pull.expect_reply("has not landed yet", "trunk does not have it")
    assert release.picks() == []
    second = merge_bots_pull(world, pull, body=body)
    world.wait(10)
    sha = second.merge()
    world.wait(60)
    pull.expect_reply("the pick onto")
    (pick,) = release.picks()
    assert f"cherry picked from commit {sha}" in pick.commits[0].message
    pick.merge()
    world.wait(60)
    assert world.repo.read("a.py", BRANCH) == "a\n"
    assert "landed" in release.row(pull).lower()


@pytest.mark.parametrize("asked_on", [0, 1])
def test_a_revert_of_a_shared_commit_names_the_others_and_is_never_pushed(world, asked_on):
    world.configure("revert: {push: true}")
    lower, upper = stack = submitted(world, {"a.py": "a\n"}, {"b.py": "b\n"})
    for pull in stack:
        pull.merge()
    second = merge_bots_pull(world, lower)
    merge_bots_pull(world, upper, base=second.branch).merge()
    second.merge()
    stack[asked_on].comment(REVERT, by="maintainer")
    stack[asked_on].expect_reply("**reverts**", f"also undoes #{stack[1 - asked_on].number},")
    assert world.repo.read("b.py") == "b\n"


def test_a_change_merged_into_a_branch_that_had_already_landed_is_not_on_trunk(world):
    lower, upper = submitted(world, {"a.py": "a\n"}, {"b.py": "b\n"})
    by_a_merge_bot(world, lower)
    upper.merge()
    merge_bots_pull(world, upper, base=branch_of(lower, "orig")).merge()
    upper.comment(REVERT, by="maintainer")
    upper.expect_reply("has not landed on `main`")


@pytest.mark.parametrize(
    ("config", "refused"),
    [
        ("{}", False),
        ("merge: {refuse_exported: true}", True),
        ("revert: {refuse_exported: true, push: true}", True),
        ("{merge: {refuse_exported: true}, revert: {refuse_exported: false}}", False),
    ],
)
def test_reverting_an_exported_change_warns_or_is_refused(world, config, refused):
    world.configure(config)
    pull = world.open_pull()
    pull.close()
    tip = world.repo.commit(
        {"a.py": "a\n"}, message=f"A\n\n{EXPORTED}\nPull Request resolved: {pull.html_url}"
    )
    pull.comment(REVERT, by="maintainer")
    pull.expect_reply("`D123`", "**Not reverted**" if refused else "Revert it there too")
    assert ["`D123`" in one.body for one in world.repo.pulls[1:]] == ([] if refused else [True])
    assert world.repo.sha() == tip


def test_the_bots_revert_is_ready_to_merge_without_a_label(world):
    world.repo.create_labels("release notes: ops")
    rules = "[{name: all, patterns: ['*'], approved_by: [maintainer]}]"
    world.repo.commit(
        {".github/merge_rules.yaml": rules, ".github/lamplighter.yml": "merge: {enabled: true}"}
    )
    pull = world.open_pull()
    pull.merge()
    pull.comment(REVERT, by="maintainer")
    proposal = world.thread(world.repo.pulls[-1])
    proposal.finish_ci()
    assert world.repo.checks.named(proposal.head_sha, "Lamplighter / required label").conclusion == "success"
    proposal.approve("@pytorchbot merge")
    proposal.expect_reply("**Merged**")
    pull.replies()

    lookalike = world.open_pull(by="maintainer", branch="lamplighter/revert-99")
    assert "add a `release notes:` label" in lookalike.status_comment


def test_a_proposed_revert_is_opened_once_and_never_pushed(world):
    world.configure("revert: {push: true}")
    (pull,) = submitted(world, {"a.py": "a\n"})
    tip = by_a_merge_bot(world, pull)

    def propose(url="https://example.org/incident/1"):
        ctx = world.context()
        request = Request("incident:1", world.bot_login, ctx.now(), url)
        return propose_revert(ctx, ctx.pull(pull.number), request, "autorevert", "It broke trunk.")

    first = propose()
    assert (propose().number, first.base_ref, world.repo.sha()) == (first.number, "main", tip)
    world.repo.pull(first.number).close()
    assert (propose().number, propose().is_open) == (first.number, False)
    world.repo.commit({"a.py": "changed since\n"})
    with pytest.raises(Refusal, match=r"conflicts with later changes to `a\.py`"):
        propose("https://example.org/incident/2")
