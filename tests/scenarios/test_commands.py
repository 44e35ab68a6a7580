from unittest.mock import Mock

import pytest
from markdown_it import MarkdownIt

from bot.commands import scanning
from bot.tasks.context import Context
from tests.scenarios.test_resilience import Died


@pytest.fixture
def pull(world):
    world.repo.create_labels("release notes: arm", "module: arm", "bug", "ciflow/trunk", "ci: sev")
    return world.open_pull()


def test_an_unquoted_label_with_spaces_is_added_and_acknowledged(pull):
    comment = pull.comment("@pytorchbot label release notes: arm")
    assert pull.labels == ["release notes: arm"]
    assert len(comment.reactions) == 1


def test_two_commands_in_one_comment_run_in_order(pull):
    pull.label("bug")
    pull.comment(
        "@pytorchbot label module: arm\r\n@pytorchmergebot unlabel module: arm, bug\r\n@pytorchbot label BUG"
    )
    assert pull.labels == ["bug"]


@pytest.mark.parametrize(
    "body",
    ["`@pytorchbot label bug`", "```\n@pytorchbot label bug\n```", "Ada wrote:\n> @pytorchbot label bug"],
)
def test_a_command_in_code_or_a_quoted_mail_does_not_run(pull, body):
    comment = pull.comment(body)
    assert (pull.labels, len(comment.reactions)) == ([], 0)


def test_an_edited_comment_does_not_run_again(world, pull):
    comment = pull.comment("@pytorchbot label bug")
    pull.unlabel("bug")
    world.wait(5)
    comment.edit("@pytorchbot label bug\nThanks!")
    pull.comment("@pytorchbot label module: arm")
    world.sweep()
    assert pull.labels == ["module: arm"]


def test_a_command_edited_into_someone_elses_comment_does_not_run(world, pull):
    comment = pull.comment("Looks good", by="maintainer")
    world.wait(5)
    comment.edit("@pytorchbot label bug")
    world.sweep()
    assert pull.labels == []


def test_a_command_in_a_review_runs_and_is_acknowledged(pull):
    review = pull.review("@pytorchbot label bug", by="maintainer")
    assert pull.labels == ["bug"]
    assert len(review.reactions) == 1


def test_labels_work_on_issues(world, pull):
    issue = world.open_issue(by="stranger")
    issue.comment("@pytorchbot label \u201cModule: Arm\u201d,\u00a0bug")
    assert issue.labels == ["module: arm", "bug"]


def test_a_typo_adds_the_clear_labels_and_creates_none(world, pull):
    pull.comment("@pytorchbot label bug release notes: amr")
    pull.expect_reply("@contributor", "I added `bug`", "Did you mean `release notes: arm`")
    assert pull.labels == ["bug"]
    assert "release notes: amr" not in world.context().github.issues.repository_labels()


def test_a_protected_label_needs_write_access_both_ways(pull):
    pull.comment("@pytorchbot label ci: sev, bug")
    pull.expect_reply("`ci: sev` is for someone with write access")
    pull.comment("@pytorchbot label ci: sev", by="maintainer")
    pull.comment("@pytorchbot unlabel ci: sev")
    pull.expect_reply("I removed no label")
    assert pull.labels == ["bug", "ci: sev"]


def test_a_stranger_cannot_start_ci_on_anothers_pull_request(pull):
    pull.comment("@pytorchbot label ciflow/trunk", by="stranger")
    pull.expect_reply("`ciflow/trunk` is for the author")
    assert pull.labels == []


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("release notes: arm", '`@pytorchbot label "release notes: arm"`'),
        ('"release notes: arm"', '`@pytorchbot label "release notes: arm"`'),
        ("release notes: new", "`@pytorchbot label release notes: new`"),
        ("lable bug", "`@pytorchbot label bug`"),
        ("dance", "`@pytorchbot help` lists them"),
    ],
)
def test_an_unknown_command_gets_one_short_reply(pull, typed, advice):
    pull.comment(f"@pytorchbot {typed}")
    assert len(pull.expect_reply("is not a command", advice)) < 200
    assert pull.labels == []


def test_misuse_is_answered_with_the_usage(pull):
    pull.comment("@pytorchbot label")
    pull.expect_reply("required: LABEL", "Usage: `@pytorchbot label LABEL...`")


def test_help_lists_what_is_turned_on(world, pull):
    world.configure("commands: {disabled: [unlabel]}")
    pull.comment("@pytorchbot --help")
    assert "unlabel" not in pull.expect_reply("| `label LABEL...` | Add existing labels. | anyone |")
    pull.comment("@pytorchbot label -h")
    pull.expect_reply('Example: `@pytorchbot label "release notes: arm"`')
    pull.comment("@pytorchbot unlabel bug")
    pull.expect_reply("turned off")


def test_the_mention_and_roles_are_configurable(world, pull):
    world.configure("commands: {mentions: [lamp], roles: {label: write}}")
    pull.comment("@pytorchbot label bug", by="maintainer")
    pull.comment("@lamp label bug")
    pull.expect_reply("`label` is for someone with write access")
    pull.comment("@lamp label module: arm", by="maintainer")
    assert pull.labels == ["module: arm"]


def test_other_bots_are_obeyed_only_when_trusted(world, pull):
    helper = world.github.user("helper[bot]", "Bot")
    pull.comment("@pytorchbot label bug", by=helper)
    assert pull.labels == []
    world.configure("commands: {trusted_bots: ['helper[bot]']}")
    pull.comment("@pytorchbot label module: arm", by=helper)
    assert "module: arm" in pull.labels


def test_webhooks_out_of_order_and_twice_run_each_command_once_in_order(world, pull):
    with world.paused():
        pull.comment("@pytorchbot label bug")
        pull.comment("@pytorchbot unlabel bug\n@pytorchbot dance")
        pending = world.github.webhooks.pending
        pending[:] = [*reversed(pending), *pending]
    assert pull.labels == []
    assert len(pull.replies()) == 1


def test_the_sweep_runs_a_command_whose_webhook_was_lost(world, pull):
    with world.webhooks_lost():
        pull.comment("@pytorchbot label bug")
    assert pull.labels == []
    world.sweep()
    assert pull.labels == ["bug"]


def test_commands_from_before_the_installation_are_left_alone(world):
    world.repo.create_labels("bug", "module: arm")
    with world.github.webhooks.muted():
        earlier = world.repo.open_pull(by="contributor", files={"a": "1"})
        earlier.comment("@pytorchbot label bug")
    world.wait(60)
    world.thread(earlier).comment("@pytorchbot label module: arm")
    world.sweep()
    assert earlier.labels == ["module: arm"]


def test_a_reply_that_arrived_despite_an_error_is_not_posted_twice(world, pull):
    world.github.faults.fail("POST", r"/issues/\d+/comments$", 502, after=True)
    pull.comment("@pytorchbot dance")
    assert len(pull.replies()) == 1


def test_a_command_that_github_refuses_says_so_and_the_next_one_runs(world, pull):
    world.github.faults.fail("POST", r"/issues/\d+/labels$", 403)
    pull.comment("@pytorchbot label bug\n@pytorchbot label module: arm")
    pull.expect_reply("`label bug` failed", "403")
    assert pull.labels == ["module: arm"]


def test_too_many_commands_are_refused_once(world, pull):
    world.configure("commands: {per_user_per_hour: 2}")
    pull.comment("@pytorchbot label bug\n" * 2 + "@pytorchbot label module: arm\n" * 3)
    pull.expect_reply("2 commands within an hour")
    assert pull.labels == ["bug"]
    world.wait(3601)
    pull.comment("@pytorchbot label module: arm")
    assert pull.labels == ["bug", "module: arm"]


def test_commands_beyond_the_hourly_limit_spend_none_of_the_budget_of_writes(world, pull):
    world.configure("commands: {per_user_per_hour: 1}")
    pull.comment("@pytorchbot label bug\n" * 2)
    pull.expect_reply("within an hour")
    with world.paused():
        before = len(world.writes())
        for _ in range(3):
            pull.comment("@pytorchbot label module: arm")
    assert world.writes()[before:] == []


def test_each_person_is_told_of_the_limit_once_an_hour_whatever_the_thread(world, pull):
    world.configure("commands: {per_user_per_hour: 1}")
    issues = [world.open_issue() for _ in range(4)]
    for person in ["stranger", "maintainer", "stranger"]:
        pull.comment("@pytorchbot help", by=person)
        pull.expect_reply()
        before = len(world.writes())
        for issue in issues:
            issue.comment("@pytorchbot help", by=person)
        issues[0].expect_reply(f"@{person}", "within an hour")
        assert len(world.writes()) == before + 1
        world.wait(2000)


@pytest.mark.parametrize("replied", [False, True], ids=["before the reply", "after the reply"])
def test_the_limit_is_told_once_though_the_process_dies(world, pull, monkeypatch, replied):
    world.configure("commands: {per_user_per_hour: 1}")
    other = world.open_issue()
    pull.comment("@pytorchbot label bug", by="maintainer")
    reply = Context.reply

    def die(*args):
        if replied:
            reply(*args)
        raise Died

    with monkeypatch.context() as patch:
        patch.setattr(Context, "reply", die)
        with pytest.raises(Died):
            pull.comment("@pytorchbot label bug", by="maintainer")
    other.comment("@pytorchbot label bug", by="maintainer")
    world.wait(600)
    pull.expect_reply("within an hour")
    assert pull.replies() == other.replies() == []


@pytest.mark.parametrize(("before", "after"), [([], [120, 1]), ([40], [40])], ids=["later", "either side"])
def test_a_command_found_late_runs_if_no_hour_around_it_was_full(world, pull, before, after):
    world.configure("commands: {per_user_per_hour: 2}")
    other = world.open_issue()
    for minutes in before:
        other.comment("@pytorchbot label bug", by="maintainer")
        world.github.advance(minutes * 60)
    with world.webhooks_lost():
        pull.comment("@pytorchbot label bug", by="maintainer")
    for minutes in after:
        world.github.advance(minutes * 60)
        other.comment("@pytorchbot label bug", by="maintainer")
    world.sweep()
    assert pull.labels == ["bug"]


def test_a_command_found_late_is_refused_if_later_ones_filled_its_hour(world, pull):
    world.configure("commands: {per_user_per_hour: 2}")
    with world.webhooks_lost():
        pull.comment("@pytorchbot label bug", by="maintainer")
    world.github.advance(1800)
    world.open_issue().comment("@pytorchbot label bug\n" * 2, by="maintainer")
    world.sweep()
    pull.expect_reply("2 commands within an hour")
    assert pull.labels == []


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("label " + "x" * 60_000, "at most 2,000 characters"),
        ("label " + "a," * 101, "more than 100 words"),
        ("cherry-pick -c docs --onto " + ",".join("abcdefghijk"), "between 1 and 10 branches"),
    ],
    ids=["characters", "words", "branches"],
)
def test_an_oversized_command_gets_a_short_refusal_that_names_the_limit(pull, line, reason):
    pull.comment(f"@pytorchbot {line}")
    assert len(pull.expect_reply(reason)) < 500


def test_one_comment_holds_a_limited_number_of_commands(pull):
    pull.comment("@pytorchbot label bug\n" * 20 + "@pytorchbot label module: arm\n" * 5)
    pull.expect_reply("only the first 20 commands")
    assert pull.labels == ["bug"]


def test_the_bot_works_with_a_token_on_an_enterprise_address(world, pull):
    world.repo.grant("lamp-machine", "write")
    world.restart(
        app_id=None, token=world.github.token("lamp-machine"), github_url=f"{world.github.url}/api/v3"
    )
    pull.review("@pytorchbot label bug\n@pytorchbot dance", by="maintainer")
    pull.expect_reply("not a command")
    assert (pull.labels, pull.comments[-1].author) == (["bug"], "lamp-machine")


def test_repositories_are_served_apart(world, pull):
    other = world.github.create_repository(
        "acme/gadgets", {".github/lamplighter.yml": "commands: {mentions: [lamp]}"}
    )
    other.create_labels("bug")
    issue = world.thread(other.open_issue("Broken", ""))
    issue.comment("@lamp label bug")
    pull.comment("@lamp label bug")
    assert (issue.labels, pull.labels) == (["bug"], [])


def test_hiding_what_looks_like_a_token_does_not_make_a_picture_of_a_reply(pull):
    pull.comment("@pytorchbot drci !eyJaaaaaaaa.bbbbbbbb.cccccccc(//example.invalid/a.png)")
    assert "<img" not in MarkdownIt().render(pull.expect_reply("REDACTED"))


def test_a_comment_is_parsed_once_and_only_if_it_names_the_bot(world, pull, monkeypatch):
    scanning._scan.cache_clear()
    monkeypatch.setattr(scanning, "_MARKDOWN", markdown := Mock(wraps=scanning._MARKDOWN))
    named = ["Ask @pytorchbot\n" + "log\n" * 100, "@pytorchbot label bug", "@pytorchbot unlabel bug"]
    for body in ["Ask @ada\n" + "log\n" * 100, *named]:
        pull.comment(body)
    world.sweep()
    assert [call.args[0] for call in markdown.parse.call_args_list] == named


def test_a_command_at_the_end_of_the_longest_comment_runs(pull):
    pull.comment("\n\n@pytorchbot label bug".rjust(65_536, "x"))
    assert pull.labels == ["bug"]
