import re

import pytest

TITLE = "[skip ci] Add two, as @ada asked"
BODY = "Thanks @bo. [ci skip]\n\ncc @ada @acme/core\n\nCo-authored-by: Bo <bo@example.org>\nskip-checks: true"

pytestmark = pytest.mark.usefixtures("with_and_without_lag")


def assert_harmless(message):
    assert not re.search(r"(?<!\w)@\w|\[skip ci\]|\[ci skip\]|skip-checks|^cc ", message, re.MULTILINE)
    assert "Add two" in message


@pytest.fixture
def pull(merging):
    pull = merging.open_pull(approved_by="reviewer", title=TITLE, body=BODY)
    pull.finish_ci()
    return pull


def test_a_merge_notifies_nobody_and_skips_no_ci(merging, pull):
    pull.comment('@pytorchbot merge -f "as @cy said [skip ci]"', by="maintainer")
    merging.wait(30)
    pull.expect_reply("Merged")
    assert_harmless(merging.repo.log("main")[0])
    assert merging.repo.log("main")[0].strip().endswith("\nCo-authored-by: Bo <bo@example.org>")


def test_words_that_were_added_just_before_the_merge_land_harmless(merging):
    pull = merging.open_pull(approved_by="reviewer", title="Draft")
    pull.finish_ci()
    merging.wait(30)
    with merging.paused():
        pull.edit(title=TITLE, body=BODY)
        pull.comment("@pytorchbot merge")
    merging.wait(30)
    pull.expect_reply("Merged")
    assert_harmless(merging.repo.log("main")[0])


def test_nor_does_a_revert(merging, pull):
    pull.merge()
    pull.comment('@pytorchbot revert -m "@cy saw it break [skip ci]" -c nosignal', by="maintainer")
    merging.wait(30)
    pull.expect_reply("reverts")
    revert = merging.repo.pulls[-1]
    assert_harmless(revert.title)
    assert_harmless(merging.repo.log(revert.head_sha)[0])


def test_nor_does_a_pick(merging, pull):
    merging.repo.branch("release/1.0")
    pull.merge()
    pull.comment("@pytorchbot cherry-pick --onto release/1.0 -c docs", by="maintainer")
    merging.wait(30)
    pull.replies()
    pick = merging.repo.pulls[-1]
    assert pick.base == "release/1.0"
    assert_harmless(pick.title)
    assert_harmless(merging.repo.log(pick.head_sha)[0])
