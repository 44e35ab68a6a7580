"""A stack that was merged into its own base branches gets its pull requests to trunk."""

import pytest

from tests.stacking import branch_of, changed, make_ready, merge_bots_pull, subjects, submitted


def opened(world):
    world.wait(30)
    return [world.thread(pull) for pull in world.repo.pulls if pull.branch.endswith("/orig")]


def routes(world):
    return [(pull.branch, pull.base) for pull in opened(world)]


def read_all(*pulls):
    return [reply for pull in pulls for reply in pull.replies()]


@pytest.mark.parametrize(("order", "lag"), [((0, 1, 2), 0), ((2, 1, 0), 3)])
def test_each_gets_one_and_they_reach_trunk_in_order(merging, three, order, lag):
    stack = three()
    merging.wait(10)
    merging.github.lag(lag)
    for position in order:
        stack[position].merge()
    assert routes(merging) == [
        ("gh/writer/1/orig", "main"),
        ("gh/writer/2/orig", "gh/writer/1/orig"),
        ("gh/writer/3/orig", "gh/writer/2/orig"),
    ]
    for pull, orig_pull in zip(stack, opened(merging), strict=True):
        pull.expect_reply(f"#{orig_pull.number} takes it on to `main`")
        assert orig_pull.title == pull.title
        assert orig_pull.body.startswith(f"ghstack PR number: {pull.html_url} by @writer")
    for orig_pull, files in zip(opened(merging), (["a.py"], ["a.py", "b.py"], ["c.py"]), strict=True):
        assert (orig_pull.base, changed(orig_pull), len(orig_pull.commits)) == ("main", files, 1)
        orig_pull.merge()
        merging.wait(30)
    merging.sweep()
    assert subjects(merging.repo, 3) == ["Change a.py (#4)", "Change b.py (#5)", "Change c.py (#6)"]
    assert len(merging.repo.pulls) == 6


def test_one_waits_for_an_open_one_beneath_it(merging, three):
    first, second, _ = three()
    second.merge()
    second.expect_reply("**not on `main`** yet", "once #1")
    assert opened(merging) == []
    merging.repo.commit({"a.py": "1\n"}, message=f"Change a.py\n\nPull Request resolved: {first.html_url}")
    assert routes(merging) == [("gh/writer/2/orig", "main")]
    second.expect_reply("takes it on")


def test_it_carries_the_label_the_export_and_the_footer(world):
    world.configure("stacks: {open_orig_pulls: true, orig_pull_footer: '@skip-import'}")
    world.repo.create_labels("release notes: ops", "ciflow/trunk")
    exported = "Differential Revision: [D123](https://reviews.example/D123)"
    (pull,) = submitted(world, {"a.py": "1\n"}, body=f"Faster.\r\n\r\n{exported}\r\n")
    pull.label("release notes: ops", "ciflow/trunk")
    pull.merge()
    (orig_pull,) = opened(world)
    assert orig_pull.body.endswith(f"\n\n{exported}\n\n@skip-import")
    assert orig_pull.labels == ["release notes: ops"]
    pull.replies()


@pytest.mark.parametrize("config", ["{}", "merge: {enabled: true}"])
def test_it_is_off_until_configured(world, config):
    world.configure(config)
    submitted(world, {"a.py": "1\n"})[0].merge()
    world.sweep()
    assert opened(world) == []


def test_lost_webhooks_and_a_lost_answer_still_give_one_each(merging, three):
    stack = three()
    with merging.webhooks_lost():
        for pull in stack:
            pull.merge()
    merging.github.faults.fail("POST", "/pulls$", 502, after=True)
    merging.sweep()
    first, second, _ = opened(merging)
    assert len(read_all(*stack)) == 3
    with merging.webhooks_lost():
        first.merge()
    merging.sweep()
    merging.wait(30)
    assert (second.base, len(second.commits)) == ("main", 1)


def test_another_bots_or_a_closed_one_is_not_opened_again(merging, three):
    first, second, _ = three()
    with merging.paused():
        first.merge()
        theirs = merge_bots_pull(merging, first)
    theirs.close()
    second.merge()
    merging.sweep()
    second.expect_reply("could not open", "#1, which was merged into `gh/writer/1/base` but has not reached")
    assert [pull.number for pull in opened(merging)] == [theirs.number]


def test_one_whose_lower_change_has_landed_goes_straight_to_trunk(merging, three):
    first, second, _ = three()
    first.merge()
    opened(merging)[0].merge()
    second.merge()
    orig_pull = opened(merging)[1]
    assert (orig_pull.base, len(orig_pull.commits)) == ("main", 1)
    read_all(first, second)


def test_a_commit_that_orig_lacks_is_not_lost_in_silence(merging, three):
    first, *_ = three()
    first.push({"suggested.py": "1\n"})
    first.merge()
    first.expect_reply(
        "@writer", "**not on `main`**", f"`{branch_of(first, 'orig')}` differs from what was merged"
    )
    assert opened(merging) == []


def test_a_conflict_leaves_it_aimed_at_trunk_and_says_so_once(merging, three):
    stack = three()
    for pull in stack[:2]:
        pull.merge()
    first, second = opened(merging)
    merging.repo.commit({"b.py": "theirs\n"})
    first.merge()
    merging.wait(30)
    merging.sweep()
    second.expect_reply("needs a rebase by hand", "conflicts with `main` in `b.py`")
    assert second.base == "main"
    read_all(*stack)


def test_merge_lands_them_together_and_not_on_their_authors_own_approval(merging, three):
    stack = three()
    for pull in stack[:2]:
        pull.merge()
    first, second = opened(merging)
    first.finish_ci()
    first.approve(by="writer")
    make_ready(second)
    second.comment("@pytorchbot merge", by="writer")
    second.expect_reply("on #4, an approval")
    first.approve(by="reviewer")
    second.expect_reply("**Merged**")
    merging.wait(30)
    assert subjects(merging.repo, 2) == ["Change a.py (#4)", "Change b.py (#5)"]
    assert (first.state, second.state) == ("closed", "closed")
    stack[1].comment('@pytorchbot revert -m "breaks test_add" -c nosignal')
    assert "also undoes" not in "".join(read_all(first, *stack))
    assert changed(merging.repo.pulls[-1]) == ["a.py", "b.py"]
