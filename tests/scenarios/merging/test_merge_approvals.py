import pytest

MERGE = "@pytorchbot merge"
RULES = ".github/merge_rules.yaml"


def green_pull(world, **details):
    pull = world.open_pull(**details)
    pull.finish_ci()
    return pull


def test_only_an_approver_of_a_rule_that_covers_every_file_counts(merging):
    pull = green_pull(merging, files={"docs/a.md": "a", "ops.py": "ADD = 2\n"}, approved_by="writer")
    pull.approve(by="stranger")
    pull.comment(f"{MERGE} -f urgent", by="writer")
    pull.expect_reply("an approval from `acme/core`")
    pull.approve(by="reviewer")
    pull.expect_reply("Merged", "Approved by `reviewer` under")


def test_a_narrow_rule_lets_its_own_approver_merge(merging):
    pull = green_pull(merging, files={"docs/a.md": "a"}, approved_by="writer")
    pull.comment(MERGE)
    pull.expect_reply("Merged", "rule `docs`")


@pytest.mark.parametrize(
    "files",
    [
        {"ops.py": None, "docs/ops.py": "ADD = 1\n"},
        {**{f"docs/{n}.md": "" for n in range(3001)}, "zz.py": "beyond GitHub's list"},
        {"docs/a.md": "a", RULES: "- {name: mine, patterns: '*', approved_by: writer}"},
    ],
    ids=["moved in", "past the cap", "its own rules"],
)
def test_no_file_slips_under_a_narrow_rule(merging, files):
    merging.configure("- {name: docs, patterns: docs, approved_by: writer}", RULES)
    pull = merging.open_pull(files=files, approved_by="writer")
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    pull.expect_reply("no one rule", "leaves out")


@pytest.mark.parametrize("rules", [None, "# to be written\n"])
def test_without_rules_nothing_merges(merging, rules):
    pull = green_pull(merging, approved_by="maintainer")
    merging.configure(rules, RULES)
    pull.comment(MERGE, by="maintainer")
    pull.expect_reply("nothing says who may approve")


def test_broken_rules_leave_the_last_good_ones_in_force(merging):
    merging.configure("- name: all\n  patterns: ['*']\n  aproved_by: [maintainer]\n", RULES)
    pull = green_pull(merging, approved_by="writer")
    pull.comment(MERGE)
    pull.expect_reply("an approval from `acme/core`")


def test_rules_that_were_just_tightened_hold_before_their_webhook_arrives(merging):
    pull = green_pull(merging, approved_by="reviewer")
    with merging.webhooks_lost():
        merging.repo.commit({RULES: "- {name: all, patterns: '*', approved_by: maintainer}"})
    pull.comment(MERGE)
    pull.expect_reply("an approval from `maintainer`")


def test_an_approval_of_an_earlier_commit_counts_only_when_its_giver_asks(merging):
    pull = merging.open_pull(approved_by="reviewer")
    pull.push({"ops.py": "ADD = 3\n"})
    pull.finish_ci()
    merging.wait(5)
    pull.comment(MERGE)
    pull.expect_reply("a new approval", "`reviewer`")
    pull.comment(MERGE, by="reviewer")
    pull.expect_reply("replaced by a later")
    pull.expect_reply("@reviewer **Merged**")


def test_a_repository_can_keep_approvals_across_pushes(merging):
    merging.configure("merge: {keep_approvals: true}")
    pull = merging.open_pull(approved_by="reviewer")
    pull.push({"ops.py": "ADD = 3\n"})
    pull.finish_ci()
    merging.wait(5)
    pull.comment(MERGE)
    pull.expect_reply("Merged")


def test_an_approval_against_another_base_is_stale(merging):
    merging.repo.branch("feature")
    merging.repo.commit({"unreviewed.py": "1"}, branch="feature")
    pull = green_pull(merging, base="feature", approved_by="reviewer")
    pull.comment(MERGE)
    pull.expect_reply("other than the default", "write access")
    pull.retarget("main")
    merging.wait(5)
    pull.comment(MERGE)
    pull.expect_reply("a new approval")


def test_an_approval_dismissed_during_the_wait_no_longer_counts(merging):
    pull = merging.open_pull()
    review = pull.approve(by="reviewer")
    pull.comment(MERGE)
    pull.expect_reply("Waiting for checks")
    pull.dismiss(review)
    pull.finish_ci()
    pull.expect_reply("an approval from")
    assert not pull.merged


def test_requested_changes_block_even_force_unless_a_stranger_asked_for_them(merging):
    pull = green_pull(merging, approved_by="reviewer")
    pull.request_changes(by="stranger")
    objection = pull.request_changes(by="writer")
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    pull.expect_reply("the changes requested by `writer`\n")
    pull.dismiss(objection)
    pull.expect_reply("Merged")


def test_branch_protection_is_heeded_even_by_an_app_that_could_bypass_it(merging):
    merging.repo.protect("main", reviews=2, bypass=[merging.bot_login])
    pull = green_pull(merging, approved_by="reviewer")
    pull.comment(MERGE)
    pull.expect_reply("branch protection")
    pull.approve(by="writer")
    pull.expect_reply("Merged")


def test_force_reports_what_branch_protection_says(merging):
    merging.repo.protect("main", reviews=2)
    pull = green_pull(merging, approved_by="reviewer")
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    pull.expect_reply("GitHub refused it", "At least 2 approving")


def test_a_branch_that_must_be_up_to_date_is_told_how(merging):
    pull = green_pull(merging, approved_by="reviewer")
    merging.repo.commit({"new.py": "1"})
    merging.repo.protect("main", strict=True)
    pull.comment(MERGE)
    pull.expect_reply("merge -r main")


def test_a_merge_waits_until_github_knows_whether_it_may(merging):
    pull = green_pull(merging, approved_by="reviewer")
    pull.mergeability_known = False
    pull.comment(MERGE)
    pull.expect_reply("GitHub to work out")
    pull.mergeability_known = True
    merging.wait(20)
    pull.expect_reply("Merged")
