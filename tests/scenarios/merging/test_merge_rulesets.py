"""Under "Restrict updates" GitHub calls every pull request blocked, and lets the bot through regardless."""

import pytest

MERGE = "@pytorchbot merge"


@pytest.fixture
def pull(merging):
    pull = merging.open_pull(approved_by="reviewer")
    pull.finish_ci()
    return pull


def only_the_bot_pushes(world, **rules):
    return world.repo.add_ruleset("main", restrict_updates=True, bypass=[world.bot_login], **rules)


def test_the_bot_merges_where_only_it_may_push(merging, pull):
    only_the_bot_pushes(merging)
    pull.comment(MERGE)
    pull.expect_reply("Merged")


def test_a_bot_that_is_not_on_the_bypass_list_says_so(merging, pull):
    merging.repo.add_ruleset("main", restrict_updates=True)
    pull.comment(MERGE)
    pull.expect_reply("Merge cancelled", "bypass list")


@pytest.mark.parametrize("where", ["same ruleset", "another ruleset", "branch protection"])
def test_a_bypass_skips_no_review_and_no_check(merging, pull, where):
    rules = {"reviews": 2, "checks": ["Lamplighter CI", "build", "signed-off"]}
    only_the_bot_pushes(merging, **(rules if where == "same ruleset" else {}))
    if where != "same ruleset":
        add = merging.repo.add_ruleset if where == "another ruleset" else merging.repo.protect
        add("main", bypass=[merging.bot_login], **rules)
    pull.approve(by="stranger")
    pull.comment(MERGE)
    pull.expect_reply("reviews that the branch requires", "the branch requires: `signed-off`")
    pull.approve(by="writer")
    assert "reviews" not in pull.expect_reply("`signed-off`")
    with merging.webhooks_lost():
        merging.repo.checks.set_status(pull.head_sha, "signed-off", "success")
    merging.wait(130)
    pull.expect_reply("Merged")


@pytest.mark.parametrize("known", [True, False])
def test_force_does_not_skip_the_reviews_that_the_branch_requires(merging, pull, known):
    pull.mergeability_known = known
    only_the_bot_pushes(merging, reviews=2, checks=["signed-off"])
    pull.comment(f"{MERGE} -f urgent", by="maintainer")
    assert "signed-off" not in pull.expect_reply("reviews that the branch requires")
    pull.approve(by="writer")
    pull.expect_reply("Merged", "Forced")


def test_a_required_check_is_not_excused(merging):
    only_the_bot_pushes(merging, checks=["test"])
    merging.open_issue("UNSTABLE pull / test", labels=["unstable"], by="maintainer")
    pull = merging.open_pull(approved_by="reviewer")
    run = pull.start_run()
    run.job("test").finish("failure", log="FAILED test_add\n")
    run.finish("success")
    pull.comment(MERGE)
    pull.expect_reply("the branch requires: `test`")
    run.rerun_failed()
    run.finish("success")
    merging.wait(60)
    pull.expect_reply("Merged")


def test_a_bypass_does_not_skip_being_up_to_date(merging, pull):
    merging.repo.commit({"new.py": "1"})
    only_the_bot_pushes(merging, checks=["test"], strict=True)
    pull.comment(MERGE)
    pull.expect_reply("merge -r main")


def test_a_rule_that_the_bot_cannot_check_is_never_bypassed(merging, pull):
    only_the_bot_pushes(merging, code_owners=["writer"])
    pull.comment(MERGE)
    pull.expect_reply("Merge cancelled", "`require_code_owner_review`", "a ruleset of its own")
    assert not pull.merged


def test_github_enforces_the_rulesets_that_bind_the_bot(merging, pull):
    only_the_bot_pushes(merging)
    merging.repo.add_ruleset("main", code_owners=["writer"])
    pull.comment(MERGE)
    pull.expect_reply("Waiting on code owner review")
    merging.wait(60)
    attempts = len(merging.requests("PUT"))
    merging.wait(500)
    assert len(merging.requests("PUT")) == attempts
    pull.approve(by="writer")
    pull.expect_reply("Merged")


@pytest.mark.parametrize(("restricted", "most"), [(False, 40), (True, 70)])
def test_waiting_for_the_branchs_rules_costs_few_requests(merging, pull, restricted, most):
    merging.repo.add_ruleset("main", reviews=2, restrict_updates=restricted, bypass=[merging.bot_login])
    pull.comment(MERGE)
    pull.expect_reply("Waiting")
    before = len(merging.requests())
    merging.wait(600)
    assert len(merging.requests()) - before <= most
    with merging.webhooks_lost():
        pull.approve(by="writer")
    merging.wait(130)
    pull.expect_reply("Merged")
